//! What the checks found, for people or as JSON.

use std::fmt::Display;
use std::io;

use serde::Serialize;

use crate::cli::output::{say, words};

#[derive(Default, Serialize)]
pub struct Findings {
    items: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    message: String,
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Note,
    Problem,
}

impl Findings {
    pub fn ok(&mut self, check: &'static str, message: impl Display) {
        self.add(check, Level::Ok, &message, None);
    }

    /// Worth knowing, but no reason to fail.
    pub fn note(&mut self, check: &'static str, message: impl Display, remedy: impl Display) {
        self.add(check, Level::Note, &message, Some(remedy.to_string()));
    }

    pub fn problem(&mut self, check: &'static str, message: impl Display, remedy: impl Display) {
        self.add(check, Level::Problem, &message, Some(remedy.to_string()));
    }

    /// Takes over other findings. Their problems become notes unless they matter now.
    pub fn extend(&mut self, others: Self, matter_now: bool) {
        for mut finding in others.items {
            if finding.level == Level::Problem && !matter_now {
                finding.level = Level::Note;
            }
            self.items.push(finding);
        }
    }

    pub fn problems(&self) -> usize {
        self.items
            .iter()
            .filter(|finding| finding.level == Level::Problem)
            .count()
    }

    pub fn print(&self) -> io::Result<()> {
        for Finding {
            check,
            level,
            message,
            remedy,
        } in &self.items
        {
            let level = match level {
                Level::Ok => "ok",
                Level::Note => "note",
                Level::Problem => "PROBLEM",
            };
            say!("{level:8}{check:14}{message}")?;
            if let Some(remedy) = remedy {
                say!("{:22}remedy: {remedy}", "")?;
            }
        }
        say!()?;
        match self.problems() {
            0 => say!("no problems found"),
            count => say!("{} found", words::count(count, "problem")),
        }
    }

    fn add(
        &mut self,
        check: &'static str,
        level: Level,
        message: &dyn Display,
        remedy: Option<String>,
    ) {
        self.items.push(Finding {
            check,
            level,
            message: format!("{message:#}"),
            remedy,
        });
    }
}
