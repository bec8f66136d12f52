//! A node's last runs, as a table.

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, Utc};

use super::path::Path;
use crate::console::parts::{Env, When, printable};
use crate::engine::runs::Run;
use crate::wording::runs::turns;

struct Row {
    ended: When,
    outcome: String,
    is_failure: bool,
    served: Env,
    /// Where it differs from what was served.
    applied: Option<Env>,
    remarks: Vec<String>,
}

#[derive(Template)]
#[template(path = "runs.html", config = "src/console/askama.toml")]
pub struct Runs {
    rows: Vec<Row>,
    /// The latest run that restarted, and when it ended.
    restart: Option<(Path, When)>,
}

impl HtmlSafe for Runs {}

impl Runs {
    pub fn new(runs: &[Run], now: DateTime<Utc>) -> Self {
        let row = |run: &Run| {
            let applied = run.ended_in().filter(|it| Some(*it) != run.served.as_ref());
            let counts = [(run.changes, "changed"), (run.failures, "failed")].into_iter();
            let counts = counts.filter_map(|(count, verb)| {
                Some(format!("{} {verb}", count.filter(|it| *it > 0)?))
            });
            let path = (run.path.len() > 1).then(|| turns(run));
            Row {
                ended: When::new(run.at, now),
                outcome: run.outcome.as_str().replace('_', " "),
                is_failure: run.outcome.is_failure(),
                served: Env::of(run.served.as_ref()),
                applied: applied.map(Env::named),
                remarks: counts
                    .chain(path)
                    .chain(run.error.as_deref().map(printable))
                    .collect(),
            }
        };
        Self {
            rows: runs.iter().map(row).collect(),
            restart: runs
                .iter()
                .find_map(|run| Some((Path::of(run)?, When::new(run.at, now)))),
        }
    }
}
