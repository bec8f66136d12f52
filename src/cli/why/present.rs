//! What a node would get now.

use std::io;

use super::reasoning::Reasoning;
use crate::cli::output::{self, list, say, time, words};
use crate::engine::classify::Candidate;
use crate::engine::holds::Hold;
use crate::engine::names::NodeName;
use crate::engine::status::Source;
use crate::wire::nodes::{ContactSummary, Explanation};
use crate::wording::{events, rollouts, why};

pub fn print(
    explanation: &Explanation,
    probably_meant: Option<&NodeName>,
    every_group: bool,
) -> io::Result<()> {
    let node = &explanation.node.summary;
    let winner = Candidate {
        source: node.source,
        environment: node.environment.clone(),
        group: node.group.clone(),
    };
    let reasoning = Reasoning {
        winner: &winner,
        overridden: &explanation.overridden,
        groups: &explanation.rules,
        origins: &explanation.origins,
        removed: &explanation.removed,
    };
    if !explanation.known {
        let guess = probably_meant.map(|name| format!(" Did you mean {name}?"));
        let guess = guess.unwrap_or_default();
        say!("holdfast has no record of {}.{guess}", node.name)?;
        say!()?;
    }
    print_decision(explanation, &reasoning)?;
    reasoning.print_overridden()?;
    if every_group {
        reasoning.print_every_group()?;
    } else {
        reasoning.print_near_misses()?;
    }
    let places = explanation
        .rules
        .iter()
        .filter_map(|it| rollouts::place(it, explanation.now));
    for (index, place) in places.enumerate() {
        if index == 0 {
            say!()?;
        }
        say!("{place}")?;
    }
    if explanation.known {
        print_dealings(explanation)?;
    }
    reasoning.print_content()?;

    let further = why::further_warnings(node).filter(|found| !why::is_about_runs(found));
    output::warnings(further.map(|found| &found.message))
}

fn print_decision(explanation: &Explanation, reasoning: &Reasoning<'_>) -> io::Result<()> {
    let (detail, now) = (&explanation.node, explanation.now);
    let node = &detail.summary;
    let gets = if explanation.known {
        "gets"
    } else {
        "would get"
    };
    let because = why::because(explanation, |at| time::both(at, now));
    let opening = match &node.environment {
        Some(name) => format!(
            "{} {gets} the environment {name}, because {because}",
            node.name
        ),
        None => format!("{} {gets} no environment yet, because {because}", node.name),
    };
    let print_end = |what: &str, end: Option<String>| {
        let next = explanation.overridden.first();
        let next = next.map(words::candidate).unwrap_or_default();
        match end {
            Some(end) => say!("The {what} ends {end}; then it gets {next}."),
            None => say!("The {what} has no expiry; without it, the node would get {next}."),
        }
    };
    let when = |end| time::both(end, now);
    match (node.source, &node.pin, &detail.hold) {
        (Source::Freeze, ..) if let Some(freeze) = &node.overrides.freeze => {
            say!("{opening}{}.", words::reason(freeze.reason.as_deref()))?;
            print_end("freeze", freeze.expires_at.map(when))?;
        }
        (Source::Pin, Some(pin), _) => {
            say!("{opening}{}.", words::reason(pin.reason.as_deref()))?;
            let deletion = format!("when {} is deleted", pin.environment);
            let deletion = node.overrides.until_deleted.then_some(deletion);
            let ends = pin.expires_at.map(when).into_iter().chain(deletion);
            print_end(
                "pin",
                ends.reduce(|one, other| format!("{one}, or {other}")),
            )?;
        }
        (Source::Assignment, ..) => {
            say!("{opening}.")?;
            if let Some(by) = &detail.assigned_by {
                let (when, reason) = (time::both(by.at, now), words::reason(by.reason.as_deref()));
                say!("{} last changed that {when}{reason}.", by.actor)?;
            }
        }
        (Source::Hold, _, Some(hold)) => {
            say!("{opening}.")?;
            print_hold(&node.name, hold)?;
        }
        _ => {
            say!("{opening} (policy version {}).", explanation.policy_version)?;
            reasoning.print_evidence()?;
        }
    }
    if let Some(pin) = &node.overrides.scheduled_pin {
        let (schedule, reason) = (events::schedule(pin), words::reason(pin.reason.as_deref()));
        say!("{} has scheduled a pin {schedule}{reason}.", pin.owner)?;
    }
    why::saltenv(explanation).map_or(Ok(()), |name| {
        say!("Salt knows that environment as {name}.")
    })
}

fn print_hold(name: &NodeName, hold: &Hold) -> io::Result<()> {
    say!(
        "Its facts differ by environment, so its rules would send it to {} and back.",
        words::joined(&hold.refused)
    )?;
    let rows = hold.facts.iter().map(|(path, by_environment)| {
        let values = by_environment
            .iter()
            .map(|(environment, value)| format!("{} in {environment}", words::fact(value)));
        vec![path.clone(), format!("is {}", words::joined(values))]
    });
    list::table("  ", rows)?;
    say!(
        "Make the facts agree and run `holdfast release {name}`, or change the groups behind the loop: {}.",
        words::joined(&hold.groups)
    )
}

/// When the node was last served, how old its facts are, and what else is on its record.
fn print_dealings(explanation: &Explanation) -> io::Result<()> {
    let (detail, now) = (&explanation.node, explanation.now);
    say!()?;
    if detail.contacts.is_empty() {
        match detail.summary.last_seen {
            Some(_) => say!("It has never asked holdfast, so another classifier may serve it.")?,
            None => say!("It has not checked in yet.")?,
        }
    }
    for contact in &detail.contacts {
        print_contact(explanation, contact)?;
    }
    let labels = detail.assignment.iter().flat_map(|own| &own.labels);
    let labels = labels.map(|(key, data)| format!("{key} = {}", words::value(&data.0)));
    let labels = words::joined(labels);
    if !labels.is_empty() {
        say!("Its labels: {labels}")?;
    }
    let machine = detail.machine.as_ref();
    if let Some(at) = machine.and_then(|machine| machine.destroyed_at) {
        say!("Its machine was destroyed {}.", time::both(at, now))?;
    }
    Ok(())
}

fn print_contact(explanation: &Explanation, contact: &ContactSummary) -> io::Result<()> {
    let (node, now) = (&explanation.node.summary, explanation.now);
    let tool = words::tool(contact.tool);
    let is_explained = contact.tool == explanation.tool;
    if contact.served_source.is_some() {
        let served = contact.served.as_ref();
        let served = served.map_or("a provisional answer", |name| name.as_str());
        let mut sentence = format!("{tool} last asked");
        let when = contact.last_served_at.map(|at| time::both(at, now));
        sentence.extend(when.map(|when| format!(" {when}")));
        sentence.extend(
            contact
                .last_served_to
                .iter()
                .map(|caller| format!(", as {caller},")),
        );
        sentence += &format!(" and got {served}");
        match &node.environment {
            Some(next) if is_explained && contact.served.as_ref() != Some(next) => {
                say!("{sentence}.")?;
                say!("The node moves to {next} at its next run.")?;
            }
            _ => say!("{sentence}.")?,
        }
    }
    let is_told = |at| node.pin.as_ref().is_some_and(|pin| pin.created_at == at);
    if let (true, Some(cause), Some(served)) =
        (is_explained, &explanation.placed_by, &contact.served)
        && !is_told(cause.by.at)
    {
        say!("It came to {served} after {}.", why::cause(cause, now))?;
    }
    let reports = contact.tool.root().word();
    match contact.gathered_at {
        Some(at) => say!("Its {reports} were gathered {}.", time::relative(at, now)),
        None if node.warnings.iter().any(|found| found.kind == "no_facts") && is_explained => {
            Ok(())
        }
        None => say!("It has not reported any {reports}."),
    }
}
