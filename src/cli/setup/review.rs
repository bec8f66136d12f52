//! Shows the changes to a compiler, and asks before they are made.

use std::fmt::Write as _;
use std::path::Path;

use similar::{ChangeTag, TextDiff};

use crate::cli::exit;
use crate::cli::output::{self, prompt, say};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Consent {
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show the changes
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default)]
pub struct Review {
    /// Each with the lines that it changes, if those are worth reading.
    steps: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Review {
    pub fn add(&mut self, steps: impl IntoIterator<Item = String>) {
        let steps = steps.into_iter().map(|step| (step, String::new()));
        self.steps.extend(steps);
    }

    pub fn edit(&mut self, path: &Path, old: &str, new: &str) {
        let (mut lines, mut section) = (String::new(), None);
        // Unchanged lines are left out, since some hold passwords.
        for line in TextDiff::from_lines(old, new).iter_all_changes() {
            let text = line.value().trim_end();
            if line.tag() != ChangeTag::Equal {
                lines.extend(section.take().map(|it| format!("  {it}\n")));
                let is_secret = text.split('=').next().map(str::trim) == Some("token");
                let _ = writeln!(
                    lines,
                    "{} {}",
                    line.tag(),
                    if is_secret { "token = …" } else { text }
                );
            } else if text.ends_with(']') && !text.contains(['=', ':']) {
                section = Some(text.to_owned());
            }
        }
        if old != new {
            let verb = if old.is_empty() { "Write" } else { "Edit" };
            self.steps
                .push((format!("{verb} {}", path.display()), lines));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Says whether to go on.
    pub fn ask(&self, consent: &Consent) -> anyhow::Result<bool> {
        // A closed pipe would otherwise end the command with success, and nothing done.
        exit::ignore_closed_pipe(self.print())?;
        if consent.dry_run {
            say!("{}", output::DRY_RUN)?;
        } else if !consent.yes {
            if !prompt::is_possible() {
                let message = "there is no terminal to ask on, so nothing was changed; add `--yes`";
                return Err(exit::usage(message));
            }
            prompt::confirm("Make these changes?")?;
        }
        Ok(!consent.dry_run)
    }

    pub fn print(&self) -> std::io::Result<()> {
        for (step, lines) in &self.steps {
            say!("{step}")?;
            output::block("    ", lines)?;
        }
        output::warnings(&self.warnings)?;
        say!()
    }
}
