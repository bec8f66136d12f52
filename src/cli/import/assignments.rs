//! What `import csv` and `import enc` share: changing assignments, all or none.

use super::terms::Terms;
use crate::cli::change::outcome;
use crate::cli::output::{self, progress, words};
use crate::client::{self, Client, Method, Request};
use crate::wire::nodes::changes::{Action, ChangeReport, ChangeRequest, NodeAction};

/// Past this many nodes, only a dry run lists them.
const LONGEST_TABLE: usize = 50;

pub enum Origin {
    Spreadsheet,
    OldEnc,
}

pub async fn change(
    client: &Client,
    terms: &Terms,
    origin: Origin,
    each: Vec<NodeAction>,
    allow_new: bool,
) -> Result<ChangeReport, client::Error> {
    // An operator may set environments and labels, and so may import a spreadsheet.
    let (usual_reason, route) = match origin {
        Origin::Spreadsheet => ("import csv", &["changes"][..]),
        Origin::OldEnc => ("import enc", &["import", "assignments"][..]),
    };
    let request = ChangeRequest {
        each,
        reason: terms.reason_or(usual_reason),
        dry_run: terms.dry_run,
        allow_new,
        allow_unknown: terms.allow_unknown,
        max_changes: terms.max_changes,
        ..ChangeRequest::default()
    };
    let request = Request::api(Method::POST, route)?.json(&request)?;
    progress::during("changing the assignments", client.json(request)).await
}

pub fn print(mut outcome: ChangeReport, terms: &Terms) -> anyhow::Result<()> {
    if terms.json {
        return output::json(&outcome);
    }
    outcome::warn_of_unknown(&outcome.unknown);
    let total = outcome.items.len();
    outcome.items.retain(|item| item.changed);
    let changed = outcome.items.len();
    if terms.dry_run || changed <= LONGEST_TABLE {
        outcome::table(&Action::Patch(Default::default()), &outcome)?;
    }
    let nodes = words::count(changed, "node");
    let conclude = |rest| {
        terms.conclusion(
            "Changed",
            "change",
            format!("the assignment of {nodes}{rest}"),
        )
    };
    Ok(output::line(&match total - changed {
        _ if changed == 0 => format!(
            "Nothing to change: {} needed no change.",
            words::count(total, "node")
        ),
        0 => conclude(String::new()),
        others => conclude(format!("; {others} needed no change")),
    })?)
}
