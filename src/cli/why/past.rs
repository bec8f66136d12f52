//! What a node had been served at a past time.

use std::io;

use chrono::Utc;

use crate::cli::output::{say, time, words};
use crate::engine::answer::items;
use crate::engine::names::NodeName;
use crate::engine::rule::parse_time;
use crate::engine::status::Source;
use crate::wire::nodes::HistoryEntry;
use crate::wording::why;

pub fn print(name: &NodeName, at: &str, entries: &[HistoryEntry]) -> io::Result<()> {
    let at = parse_time(at, Utc::now()).map_or_else(|_| at.to_owned(), time::exact);
    if entries.is_empty() {
        return say!("There is no record of an answer for {name} by {at}.");
    }
    for (index, entry) in entries.iter().enumerate() {
        if index > 0 {
            say!()?;
        }
        print_entry(&at, entry)?;
    }
    Ok(())
}

fn print_entry(at: &str, entry: &HistoryEntry) -> io::Result<()> {
    let (name, placement, now) = (&entry.name, &entry.placement, Utc::now());
    let group = placement.group.as_deref().unwrap_or_default();
    let by = match placement.source {
        None => {
            let cause = why::cause(&placement.cause, now);
            return say!("At {at}, holdfast had no record of {name}, because {cause}.");
        }
        Some(Source::Pin) => "by a pin".to_owned(),
        Some(Source::Assignment) => "by its assignment".to_owned(),
        Some(Source::Freeze) => "by a freeze".to_owned(),
        Some(Source::Hold) => "by a hold".to_owned(),
        Some(Source::Rule) => format!("by the group \"{group}\""),
        Some(Source::Default) => "by default".to_owned(),
        Some(Source::Provisional) => "while its facts were awaited".to_owned(),
    };
    match &placement.environment {
        Some(environment) => {
            say!("At {at}, {name} was in {environment}, {by}.")?;
            say!(
                "It came there after {}.",
                why::cause(&placement.placed_by, now)
            )?;
        }
        None => say!("At {at}, {name} had no environment, {by}.")?,
    }
    if placement.cause != placement.placed_by {
        let cause = why::cause(&placement.cause, now);
        say!("Its answer had last changed after {cause}.")?;
    }
    say!(
        "{} was first served this answer at {}, under policy version {}.",
        words::tool(entry.tool),
        time::exact(entry.since),
        entry.policy_version
    )?;
    say!()?;
    if !placement.groups.is_empty() {
        say!("Its groups: {}", words::joined(&placement.groups))?;
    }
    let given = entry.answer.as_ref().map(items).unwrap_or_default();
    if given.is_empty() {
        return say!("It got no classes, parameters or states.");
    }
    say!("It got:")?;
    for (item, value) in given {
        say!("  {}", words::item_with_value(&item, value))?;
    }
    Ok(())
}
