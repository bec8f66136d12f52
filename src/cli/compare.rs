//! `holdfast compare`: where holdfast and the old ENC disagree.

use std::collections::BTreeMap;

use serde::Serialize;

use super::exit::Exit;
use super::old_enc::{self, Pair};
use super::output::{self, Json, say, words};
use crate::client::Client;
use crate::engine::answer::{Difference, differences, respell_floats};
use crate::engine::classify::Source;
use crate::engine::names::{ClassName, NodeName};
use crate::engine::redact::Sensitive;

const EXAMPLES: &str = "Exits with 3 if any node differs, or if the old ENC fails for one. It changes nothing, and counts as no check-in.

Examples:
  holdfast compare /etc/puppet/enc.sh
  holdfast compare --query 'name ~ \"^web\"' -- /opt/enc/bin/classify --site north";

const FEW: usize = 5;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    enc: old_enc::Options,
    /// Name every node and every difference
    #[arg(long, short)]
    list: bool,
    #[command(flatten)]
    json: Json,
}

#[derive(Default, Serialize)]
struct Comparison {
    compared: usize,
    same: usize,
    /// The largest first.
    groups: Vec<Group>,
}

/// The nodes that differ in the same way.
#[derive(Serialize)]
struct Group {
    #[serde(flatten)]
    finding: Finding,
    nodes: Vec<NodeName>,
}

#[derive(Default, PartialEq, Serialize)]
struct Finding {
    /// Why the old ENC gave no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<Move>,
    /// `old` is the old ENC's value, and `new` is holdfast's.
    changes: Vec<Difference>,
}

#[derive(PartialEq, Serialize)]
struct Move {
    old: String,
    /// The old ENC names no environment, so `old` is the agent's own.
    chosen_by_agent: bool,
    new: Option<String>,
    source: Source,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<Exit> {
    let sensitive = old_enc::sensitive(client).await?;
    let (mut comparison, mut groups) = (Comparison::default(), BTreeMap::<String, Group>::new());
    let visit = |pair: Pair| {
        let name = pair.ours.name.clone();
        let finding = compare(pair, &sensitive);
        comparison.compared += 1;
        if finding == Finding::default() {
            comparison.same += 1;
        } else {
            let key = serde_json::json!(finding).to_string();
            let nodes = Vec::new();
            groups
                .entry(key)
                .or_insert(Group { finding, nodes })
                .nodes
                .push(name);
        }
    };
    args.enc.each(client, visit).await?;
    comparison.groups = groups.into_values().collect();
    comparison
        .groups
        .sort_by_key(|group| std::cmp::Reverse(group.nodes.len()));
    let printed = match args.json.wanted {
        true => output::json(&comparison),
        false => print(&comparison, args.list).map_err(Into::into),
    };
    // A reader that has left, such as `head`, must not turn differences into a success.
    match comparison.groups.is_empty() {
        true => printed.map(|()| Exit::Success),
        false => Ok(Exit::Findings),
    }
}

fn compare(Pair { mut ours, theirs }: Pair, sensitive: &Sensitive) -> Finding {
    let mut theirs = match theirs {
        Ok(answer) => answer,
        Err(failure) => {
            return Finding {
                failure: Some(failure.replace(ours.name.as_str(), "NODE")),
                ..Finding::default()
            };
        }
    };
    respell_floats(&mut theirs);
    respell_floats(&mut ours.answer);
    let (named, new) = (
        theirs["environment"].as_str(),
        ours.answer["environment"].as_str(),
    );
    let old = named.unwrap_or(ours.unclassified_environment());
    let mut changes = differences(&theirs, &ours.answer);
    changes.retain(|change| change.item.name != ClassName::awaiting_facts().as_str());
    changes
        .iter_mut()
        .for_each(|change| change.redact(sensitive));
    Finding {
        failure: None,
        environment: (Some(old) != new).then(|| Move {
            old: old.to_owned(),
            chosen_by_agent: named.is_none(),
            new: new.map(str::to_owned),
            source: ours.source,
        }),
        changes,
    }
}

fn print(comparison: &Comparison, lists_all: bool) -> std::io::Result<()> {
    let most = |few| if lists_all { usize::MAX } else { few };
    let Comparison {
        compared,
        same,
        groups,
    } = comparison;
    for Group { finding, nodes } in groups.iter().take(most(10 * FEW)) {
        let names = words::first_few(nodes, most(FEW), nodes.len() as u64);
        say!("{}: {names}", words::count(nodes.len(), "node"))?;
        if let Some(failure) = &finding.failure {
            say!("  the old ENC failed: {failure}")?;
        }
        if let Some(moved) = &finding.environment {
            let whose = if moved.chosen_by_agent {
                " (the agent's choice)"
            } else {
                ""
            };
            let new = match &moved.new {
                Some(name) => format!("{name} ({})", moved.source.as_str()),
                None => "undecided (awaits facts)".to_owned(),
            };
            say!("  ~ environment: {}{whose} -> {new}", moved.old)?;
        }
        for change in finding.changes.iter().take(most(4 * FEW)) {
            say!("  {}", words::difference(change))?;
        }
        if finding.changes.len() > most(4 * FEW) {
            say!(
                "  and {} more; see `--list`",
                finding.changes.len() - 4 * FEW
            )?;
        }
        say!()?;
    }
    if groups.len() > most(10 * FEW) {
        say!(
            "And {} more kinds of difference; see `--list`.",
            groups.len() - 10 * FEW
        )?;
    }
    let all = words::count(*compared, "node");
    match compared - same {
        0 => say!("No differences: holdfast and the old ENC agree on {all}."),
        differing => say!(
            "Differences on {differing} of {all}. With holdfast, `+` is added and `-` is lost."
        ),
    }
}
