//! What a change did, or would do: a row for each node, and a closing sentence.

use std::io;

use chrono::{DateTime, Utc};

use crate::cli::exit;
use crate::cli::output::{DRY_RUN, list, say, time, words};
use crate::engine::node::Pin;
use crate::engine::status::Source;
use crate::wire::code::Unknown;
use crate::wire::nodes::changes::{Action, ChangeReport, NodeChange};
use crate::wording::{code, events};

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
    let is_pin_masked = item.pin.is_some() && item.after.source == Source::Freeze;
    let remarks = [
        is_pin_masked.then(|| "the pin has no effect until the freeze ends".to_owned()),
        (!item.known).then(|| "no record of this node before".to_owned()),
        (!item.changed).then(|| "unchanged".to_owned()),
        (!item.changes.is_empty()).then(|| words::differences(&item.changes)),
    ];
    let displaced = item.displaced.iter().map(|pin| {
        let (owner, reason) = (&pin.owner, words::reason(pin.reason.as_deref()));
        format!("ends {owner}'s pin to {}{reason}", pin.environment)
    });
    Vec::from_iter(displaced.chain(remarks.into_iter().flatten())).join("; ")
}

/// The pins of other people that the change ends.
pub fn displaced(report: &ChangeReport) -> impl Iterator<Item = &Pin> {
    report.items.iter().flat_map(|item| &item.displaced)
}

pub fn warn_of_unknown(unknown: &[Unknown]) {
    unknown.iter().map(code::unknown).for_each(exit::warn);
}

/// ` for 4h, until …`.
fn duration(start: DateTime<Utc>, end: Option<DateTime<Utc>>, until_deleted: bool) -> String {
    let span = end.map(|end| format!(" for {}", time::span(end - start)));
    match events::until(end, until_deleted) {
        Some(until) => format!("{}, {until}", span.unwrap_or_default()),
        None => ", with no expiry".to_owned(),
    }
}

/// The terms of a new pin or freeze, to follow the number of nodes.
fn terms(action: &Action, item: &NodeChange) -> Option<String> {
    let overrides = &item.overrides;
    Some(match action {
        Action::Pin(wanted) if wanted.starts_at.is_some() => {
            format!(" {}", events::schedule(overrides.scheduled_pin.as_ref()?))
        }
        Action::Pin(_) => {
            let pin = item.pin.as_ref()?;
            let duration = duration(pin.created_at, pin.expires_at, overrides.until_deleted);
            format!(" to {}{duration}", pin.environment)
        }
        Action::Freeze(_) => {
            let until = events::until(overrides.freeze.as_ref()?.expires_at, false);
            format!(" {}", until.as_deref().unwrap_or("until `holdfast thaw`"))
        }
        _ => return None,
    })
}

pub fn summary(action: &Action, report: &ChangeReport) -> String {
    if report.items.is_empty() {
        return NO_MATCH.to_owned();
    }
    let changed = report.items.iter().filter(|item| item.changed).count();
    let (done, would, untouched) = match action {
        Action::Pin(pin) if pin.starts_at.is_some() => (
            "Scheduled a pin of",
            "schedule a pin of",
            "already had this pin",
        ),
        Action::Freeze(_) => ("Froze", "freeze", "had this freeze, or no answer to keep"),
        Action::Thaw => ("Thawed", "thaw", "had no freeze"),
        Action::Pin(_) => ("Pinned", "pin", "already had this pin"),
        Action::Unpin => ("Unpinned", "unpin", "had no pin"),
        Action::Assign(_) | Action::Patch(_) | Action::Adopt(_) | Action::AdoptMinion(_) => (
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
    object.extend(changes.find_map(|item| terms(action, item)));
    if others > 0 {
        object += &format!("; {untouched}");
    }
    if report.dry_run {
        format!("Would {would} {object}. {DRY_RUN}")
    } else {
        format!("{done} {object}.")
    }
}
