//! `holdfast compare`: where holdfast and the old ENC disagree.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::exit::{Exit, ignore_closed_pipe};
use super::old_enc::{self, Pair};
use super::output::{self, Json, say, words};
use crate::client::Client;
use crate::engine::answer::{Difference, ItemKind, differences, respell_floats};
use crate::engine::names::{ClassName, NodeName, StateName};
use crate::engine::redact::Sensitive;
use crate::engine::status::Source;

const EXAMPLES: &str = "Exits with 3 if any node differs, or if the old ENC fails for one. It changes nothing, and counts as no check-in.

Examples:
  holdfast compare /etc/puppet/enc.sh
  holdfast compare --salt -- reclass --nodeinfo
  holdfast compare --query 'name ~ \"^web\"' -- /opt/enc/bin/classify --site north";

/// How much is shown without `--list`.
const GROUPS_SHOWN: usize = 50;
const NODES_SHOWN: usize = 5;
const CHANGES_SHOWN: usize = 20;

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
    match args.json.wanted {
        true => ignore_closed_pipe(output::json(&comparison))?,
        false => ignore_closed_pipe(print(&comparison, args.list))?,
    }
    Ok(Exit::findings_if(!comparison.groups.is_empty()))
}

/// Takes the node's name out of a message, so that equal failures are listed together.
fn without_name(failure: &str, name: &NodeName) -> String {
    let name = name.as_str();
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let (mut general, mut copied) = (String::new(), 0);
    for (start, _) in failure.match_indices(name) {
        let end = start + name.len();
        if !failure[..start].ends_with(is_part) && !failure[end..].starts_with(is_part) {
            general.extend([&failure[copied..start], "NODE"]);
            copied = end;
        }
    }
    general + &failure[copied..]
}

fn compare(Pair { mut ours, theirs }: Pair, sensitive: &Sensitive) -> Finding {
    let mut theirs = match theirs {
        Ok(answer) => answer,
        Err(failure) => {
            return Finding {
                failure: Some(without_name(&failure, &ours.name)),
                ..Finding::default()
            };
        }
    };
    respell_floats(&mut theirs);
    respell_floats(&mut ours.answer);
    let named = theirs["environment"].as_str();
    let new = ours.answer["environment"].as_str();
    let old = named.unwrap_or(ours.unclassified_environment());
    let mut changes = differences(&theirs, &ours.answer);
    // Variables and pillar's top level are found by name, so their order has no effect.
    changes.retain(|Difference { item, .. }| {
        item.name != ClassName::awaiting_facts().as_str()
            && !item.name.ends_with(StateName::awaiting_grains().as_str())
            && !(item.kind == ItemKind::Parameter && item.is_order())
    });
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

fn print(comparison: &Comparison, lists_all: bool) -> io::Result<()> {
    let most = |few| if lists_all { usize::MAX } else { few };
    let Comparison {
        compared,
        same,
        groups,
    } = comparison;
    for Group { finding, nodes } in groups.iter().take(most(GROUPS_SHOWN)) {
        let names = words::first_few(nodes, most(NODES_SHOWN), nodes.len() as u64);
        say!("{}: {names}", words::count(nodes.len(), "node"))?;
        print_finding(finding, most(CHANGES_SHOWN))?;
        say!()?;
    }
    if let more @ 1.. = groups.len().saturating_sub(most(GROUPS_SHOWN)) {
        say!("And {more} more kinds of difference; see `--list`.")?;
    }
    let all = words::count(*compared, "node");
    match compared - same {
        0 => say!("No differences: holdfast and the old ENC agree on {all}."),
        differing => say!(
            "Differences on {differing} of {all}. With holdfast, `+` is added and `-` is lost."
        ),
    }
}

fn print_finding(finding: &Finding, most_changes: usize) -> io::Result<()> {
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
    for change in finding.changes.iter().take(most_changes) {
        say!("  {}", words::difference(change))?;
    }
    if let more @ 1.. = finding.changes.len().saturating_sub(most_changes) {
        say!("  and {more} more; see `--list`")?;
    }
    Ok(())
}
