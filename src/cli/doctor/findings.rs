//! What the checks found, for people or as JSON.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::formats::text::one_line;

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

    pub fn problems(&self) -> usize {
        self.items
            .iter()
            .filter(|finding| finding.level == Level::Problem)
            .count()
    }

    pub fn print(&self, json: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        if json {
            return writeln!(out, "{}", serde_json::to_string_pretty(self)?);
        }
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
            writeln!(out, "{level:8}{check:14}{}", one_line(message))?;
            if let Some(remedy) = remedy {
                writeln!(out, "{:22}remedy: {}", "", one_line(remedy))?;
            }
        }
        match self.problems() {
            0 => writeln!(out, "\nno problems found"),
            1 => writeln!(out, "\n1 problem found"),
            count => writeln!(out, "\n{count} problems found"),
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
