//! `holdfast import enc`: assigns each node the difference between the policy and the old ENC.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;

use super::assignments::{self, Origin};
use super::terms::{Terms, refuse, warn_of_secrets};
use crate::cli::exit::warn;
use crate::cli::old_enc::{self, Pair};
use crate::cli::output::words;
use crate::client::Client;
use crate::engine::names::NodeName;
use crate::engine::redact::{REDACTED, Sensitive};
use crate::engine::secrets;
use crate::engine::status::Source;
use crate::wire::nodes::changes::{Action, ChangeReport, NodeAction, NodeChange};

const EXAMPLES: &str = "It replaces each assignment's environment, classes and parameters, or with `--salt` its states in place of
classes. What only the policy gives is taken away. Labels and pins stay.
Once the policy gives more, `holdfast assign --prune` drops that from the assignments.

Examples:
  holdfast import enc /etc/puppet/enc.sh --dry-run
  holdfast import enc --salt -- reclass --nodeinfo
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

pub async fn run(args: Args, terms: &Terms, client: &Client) -> anyhow::Result<()> {
    let sensitive = old_enc::sensitive(client).await?;
    let (mut each, mut failures, mut own_choices) = (Vec::new(), Vec::new(), BTreeMap::new());
    let mut with_both = BTreeSet::new();
    let visit = |pair: Pair| match adoption(&pair, args.enc.salt) {
        Ok(action) => {
            if matches!(&action, Action::Adopt(theirs) if theirs.environment.is_none()) {
                let own = pair.ours.unclassified_environment().to_owned();
                own_choices.insert(pair.ours.name.clone(), own);
            }
            let name = pair.ours.name;
            if pair.ours.runs_puppet && pair.ours.runs_salt {
                with_both.insert(name.clone());
            }
            each.push(NodeAction { name, action });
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
    warn_of_lost_choices(&outcome, &own_choices);
    warn_of_the_other_tool(&outcome, &with_both);
    warn_of_secrets(&hide_secrets(&mut outcome, &sensitive));
    assignments::print(outcome, terms)?;
    Ok(())
}

fn adoption(pair: &Pair, is_salt: bool) -> Result<Action, String> {
    let theirs = pair
        .theirs
        .as_ref()
        .map_err(|failure| format!("the old ENC failed: {failure}"))?;
    let action = match is_salt {
        true => {
            let (environment, pillar) = (&theirs["environment"], &theirs["pillar"]);
            let states = theirs["states"].get(environment.as_str().unwrap_or_default());
            let states = states.cloned().unwrap_or(json!([]));
            json!({"adopt_minion": {"environment": environment, "states": states, "pillar": pillar}})
        }
        false => json!({"adopt": theirs}),
    };
    Action::deserialize(action).map_err(|error| error.to_string())
}

/// `own_choices` has the agent's environment for each node where the old ENC names none.
fn warn_of_lost_choices(outcome: &ChangeReport, own_choices: &BTreeMap<NodeName, String>) {
    let is_lost = |node: &&NodeChange| {
        let placed = node.after.environment.as_ref().map(|name| name.as_str());
        let own = own_choices.get(&node.name);
        node.after.source != Source::Pin && own.is_some_and(|own| Some(own.as_str()) != placed)
    };
    let nodes = Vec::from_iter(outcome.items.iter().filter(is_lost).map(|it| &it.name));
    if !nodes.is_empty() {
        warn(format!(
            "{}: the old ENC lets the agent choose, and the policy chooses otherwise; a group with `environment_from: facts.agent_specified_environment` lets it again",
            words::first_few(&nodes, 3, nodes.len() as u64)
        ));
    }
}

/// `with_both` has the hosts that run both Puppet and Salt.
fn warn_of_the_other_tool(outcome: &ChangeReport, with_both: &BTreeSet<NodeName>) {
    let changed = outcome.items.iter().filter(|it| it.changed);
    let nodes = Vec::from_iter(
        changed
            .map(|it| &it.name)
            .filter(|it| with_both.contains(*it)),
    );
    if !nodes.is_empty() {
        warn(format!(
            "{}: Puppet and Salt share this host's environment and parameters; run `holdfast compare` for the other tool too",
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
