//! What a change did, or would do: a row for each node, and a closing sentence.

use std::io;

use crate::cli::output::{DRY_RUN, list, say, time, words};
use crate::wire::nodes::changes::{Action, ChangeReport, NodeChange};

pub const NO_MATCH: &str = "No node matches the rule, so nothing changed.";

pub fn table(action: &Action, report: &ChangeReport) -> io::Result<()> {
    if report.items.is_empty() {
        return Ok(());
    }
    let after = if *action == Action::Forget {
        "IF IT RETURNS"
    } else {
        "AFTER"
    };
    type Column = (&'static str, fn(&NodeChange) -> String);
    let columns: [Column; 5] = [
        ("NODE", |item| item.name.to_string()),
        ("BEFORE", |item| words::candidate(&item.before)),
        (after, |item| words::candidate(&item.after)),
        ("WHEN THE PIN ENDS", |item| {
            let fallback = item.fallback.as_ref().filter(|_| item.pin.is_some());
            fallback.map(words::candidate).unwrap_or_default()
        }),
        ("NOTE", remarks),
    ];
    let used: Vec<Column> = columns
        .into_iter()
        .filter(|(_, cell)| report.items.iter().any(|item| !cell(item).is_empty()))
        .collect();
    let headings = used.iter().map(|(text, _)| (*text).to_owned()).collect();
    let rows = report
        .items
        .iter()
        .map(|item| used.iter().map(|(_, cell)| cell(item)).collect());
    list::table("", std::iter::once(headings).chain(rows))?;
    say!()
}

fn remarks(item: &NodeChange) -> String {
    let remarks = [
        (!item.known).then(|| "no record of this node before".to_owned()),
        (!item.changed).then(|| "unchanged".to_owned()),
        (!item.changes.is_empty()).then(|| words::differences(&item.changes)),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub fn summary(action: &Action, report: &ChangeReport) -> String {
    if report.items.is_empty() {
        return NO_MATCH.to_owned();
    }
    let changed = report.items.iter().filter(|item| item.changed).count();
    let (done, would, untouched) = match action {
        Action::Pin(_) => ("Pinned", "pin", "already had this pin"),
        Action::Unpin => ("Unpinned", "unpin", "had no pin"),
        Action::Assign(_) | Action::Patch(_) | Action::Adopt(_) => (
            "Changed the assignment of",
            "change the assignment of",
            "needed no change",
        ),
        Action::Unassign => (
            "Removed the assignment of",
            "remove the assignment of",
            "had no assignment",
        ),
        Action::Prune => (
            "Pruned the assignment of",
            "prune the assignment of",
            "had nothing to prune",
        ),
        Action::Release => ("Released", "release", "had no hold"),
        Action::Forget => ("Forgot", "forget", "had no record"),
    };
    let others = report.items.len() - changed;
    let untouched = format!("{} {untouched}", words::count(others, "node"));
    if changed == 0 {
        return format!("Nothing to change: {untouched}.");
    }
    let mut object = words::count(changed, "node");
    let mut changes = report.items.iter().filter(|item| item.changed);
    let new_pin = changes.find_map(|item| item.pin.as_ref());
    if let (Action::Pin(_), Some(pin)) = (action, new_pin) {
        object += &format!(" to {}", pin.environment);
        object += &match pin.expires_at {
            Some(end) => format!(
                " for {}, until {}",
                time::span(end - pin.created_at),
                time::exact(end)
            ),
            None => ", with no expiry".to_owned(),
        };
    }
    if others > 0 {
        object += &format!("; {untouched}");
    }
    if report.dry_run {
        format!("Would {would} {object}. {DRY_RUN}")
    } else {
        format!("{done} {object}.")
    }
}
