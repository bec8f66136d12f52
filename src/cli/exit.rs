//! Exit codes, and the last line on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::client;
use crate::engine::names::EnvName;
use crate::wording::text::one_line;

pub const HELP: &str = "Exit codes:
  0  success
  1  a failure, or the server refused
  2  wrong usage or settings
  3  differences or findings
  4  the server could not be reached";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Findings = 3,
    Unreachable = 4,
}

impl From<()> for Exit {
    fn from((): ()) -> Self {
        Self::Success
    }
}

impl Exit {
    pub(super) fn findings_if(has_findings: bool) -> Self {
        if has_findings {
            Self::Findings
        } else {
            Self::Success
        }
    }
}

/// A fault in a rule, with the two lines that show the spot.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Pointed {
    pub message: String,
    pub pointer: Option<String>,
    pub exit: Exit,
}

/// An error that exits with [`Exit::Usage`].
pub fn usage(message: impl Display) -> anyhow::Error {
    client::Error::Invalid(message.to_string()).into()
}

/// Ignores a closed pipe, as after `| head`, so that the command still finishes.
pub fn ignore_closed_pipe(printed: Result<(), impl Into<anyhow::Error>>) -> anyhow::Result<()> {
    match printed.map_err(Into::into) {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        other => other,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn finish(outcome: anyhow::Result<Exit>) -> ExitCode {
    let exit = match outcome {
        Ok(exit) => exit,
        Err(error) if is_closed_pipe(&error) => Exit::Success,
        Err(error) => report(&error),
    };
    ExitCode::from(exit as u8)
}

fn report(error: &anyhow::Error) -> Exit {
    let cause = error.chain().find_map(|cause| cause.downcast_ref());
    let pointed = error.downcast_ref::<Pointed>();
    let message = format!("{error:#}");
    if let Some(client::Error::Refused(problem)) = cause {
        message.lines().for_each(complain);
        point(problem.pointer.as_deref());
    } else {
        complain(message);
        point(pointed.and_then(|pointed| pointed.pointer.as_deref()));
    }
    match cause {
        Some(client::Error::Invalid(_)) => Exit::Usage,
        Some(client::Error::Unreachable(_) | client::Error::Unconfirmed(_)) => Exit::Unreachable,
        _ if error.is::<crate::config::Error>() => Exit::Usage,
        _ => pointed.map_or(Exit::Failure, |pointed| pointed.exit),
    }
}

pub fn warn(message: impl Display) {
    say("warning", &message.to_string());
}

/// One of several errors, before the last line.
pub fn complain(message: impl Display) {
    say("error", &message.to_string());
}

fn point(pointer: Option<&str>) {
    for line in pointer.unwrap_or_default().lines() {
        let _ = writeln!(io::stderr(), "  {}", one_line(line));
    }
}

fn say(level: &str, message: &str) {
    // There is nowhere left to report a closed standard error.
    let _ = writeln!(io::stderr(), "holdfast: {level}: {}", one_line(message));
}

/// Only the server knows whether a name with `-` or `.` is meant for Puppet, but if so it is wrong usage.
pub(super) fn blame_name(environment: Option<EnvName>, error: anyhow::Error) -> anyhow::Error {
    let fault = environment.and_then(|it| it.for_puppet().err());
    match fault.filter(|it| error.to_string().contains(&it.0)) {
        Some(_) => usage(error),
        None => error,
    }
}
