//! `holdfast import enc`: what the old ENC gives each node, less what the policy gives too.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::assignments::{self, Origin};
use super::terms::{Terms, refuse, warn_of_secrets};
use crate::cli::exit::warn;
use crate::cli::old_enc::{self, Pair};
use crate::cli::output::words;
use crate::client::Client;
use crate::engine::answer::{Item, differences};
use crate::engine::names::{ClassName, NodeName};
use crate::engine::redact::{REDACTED, Sensitive};
use crate::engine::secrets;
use crate::engine::status::Source;
use crate::wire::nodes::changes::{Action, Adopted, ChangeReport, NodeAction};

const EXAMPLES: &str = "It replaces each assignment's environment, classes and parameters; labels, states and pins stay.
Once the policy gives more, `holdfast assign --prune` drops that from the assignments.

Examples:
  holdfast import enc /etc/puppet/enc.sh --dry-run
  holdfast import enc --file nodes.txt -- /opt/enc/bin/classify --site north";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    enc: old_enc::Options,
    /// Import the other nodes even if the old ENC fails for some
    #[arg(long)]
    skip_failures: bool,
    /// Accept a new name that looks like the short form of a known node
    #[arg(long)]
    allow_new: bool,
}

/// The differences that an assignment cannot remove, by node.
#[derive(Default)]
struct Leftover {
    /// What holdfast gave before the import, and the old ENC does not.
    surplus: Vec<Item>,
    /// The environment that the agent chose, where the old ENC names none.
    agents_own: Option<String>,
}

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<()> {
    let sensitive = old_enc::sensitive(client).await?;
    let (mut each, mut failures, mut leftovers) = (Vec::new(), Vec::new(), BTreeMap::new());
    let visit = |pair: Pair| match adopt(&pair) {
        Ok((answer, leftover)) => {
            leftovers.insert(pair.ours.name.clone(), leftover);
            each.push(NodeAction {
                name: pair.ours.name,
                action: Action::Adopt(answer),
            });
        }
        Err(failure) => failures.push(format!("`{}`: {failure}", pair.ours.name)),
    };
    args.enc.each(client, visit).await?;
    if !failures.is_empty() && (!args.skip_failures || each.is_empty()) {
        let advice = (!each.is_empty()).then_some("; `--skip-failures` imports the other nodes");
        anyhow::bail!("{}{}", refuse(&failures), advice.unwrap_or_default());
    }
    failures
        .iter()
        .for_each(|failure| warn(format!("skipped {failure}")));
    let mut outcome =
        assignments::change(client, terms, Origin::OldEnc, each, args.allow_new).await?;
    warn_of_leftovers(&outcome, &leftovers);
    warn_of_secrets(&hide_secrets(&mut outcome, &sensitive));
    assignments::print(outcome, terms)?;
    Ok(())
}

fn adopt(Pair { ours, theirs }: &Pair) -> Result<(Adopted, Leftover), String> {
    let theirs = theirs
        .as_ref()
        .map_err(|failure| format!("the old ENC failed: {failure}"))?;
    let answer = Adopted::deserialize(theirs).map_err(|error| error.to_string())?;
    let surplus = differences(theirs, &ours.answer)
        .into_iter()
        .filter(|change| {
            change.old.is_none() && change.item.name != ClassName::awaiting_facts().as_str()
        });
    let leftover = Leftover {
        surplus: surplus.map(|change| change.item).collect(),
        agents_own: answer
            .environment
            .is_none()
            .then(|| ours.unclassified_environment().to_owned()),
    };
    Ok((answer, leftover))
}

fn warn_of_leftovers(outcome: &ChangeReport, leftovers: &BTreeMap<NodeName, Leftover>) {
    let mut warnings: BTreeMap<String, Vec<&NodeName>> = BTreeMap::new();
    for node in &outcome.items {
        let Some(leftover) = leftovers.get(&node.name) else {
            continue;
        };
        let mut note = |warning| warnings.entry(warning).or_default().push(&node.name);
        for item in &leftover.surplus {
            if !node
                .changes
                .iter()
                .any(|change| change.item == *item && change.new.is_none())
            {
                note(format!(
                    "the policy gives the {}, which the old ENC does not, and an assignment cannot take it away",
                    words::item(item)
                ));
            }
        }
        let placed = node.after.environment.as_ref().map(|name| name.as_str());
        if node.after.source != Source::Pin
            && leftover
                .agents_own
                .as_deref()
                .is_some_and(|own| Some(own) != placed)
        {
            note("the old ENC lets the agent choose, and the policy chooses otherwise; a group with `environment_from: facts.agent_specified_environment` lets it again".to_owned());
        }
    }
    for (warning, nodes) in warnings {
        warn(format!(
            "{}: {warning}",
            words::first_few(&nodes, 3, nodes.len() as u64)
        ));
    }
}

/// Keeps secrets off the screen, and returns the names of those that the policy does not mark.
fn hide_secrets(outcome: &mut ChangeReport, sensitive: &Sensitive) -> BTreeSet<String> {
    let mut exposed = BTreeSet::new();
    for change in outcome.items.iter_mut().flat_map(|node| &mut node.changes) {
        let is_exposed = |value: &_| secrets::is_exposed(&change.item, value, sensitive);
        if change.new.as_ref().is_some_and(is_exposed) {
            exposed.insert(change.item.name.clone());
        }
        for value in change
            .old
            .iter_mut()
            .chain(&mut change.new)
            .filter(|value| is_exposed(value))
        {
            *value = REDACTED.into();
        }
        change.redact(sensitive);
    }
    exposed
}
