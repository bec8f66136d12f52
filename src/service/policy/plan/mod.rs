//! What a policy would do, found by running the real engine over the cached facts.

mod changes;
mod comparison;
mod doubts;
mod planner;
mod rollouts;

use std::collections::HashSet;

use comparison::{Comparison, Secrecy};
use planner::Planner;

use super::apply::{is_in_force, read_proposal, successor};
use super::diff::diff;
use crate::engine::names::quoted;
use crate::engine::policy::{Edition, Group, Policy};
use crate::formats::policy::is_large;
use crate::kernel::ActiveRules;
use crate::kernel::code::effect::Effect;
use crate::kernel::scan::Scan;
use crate::service::{Caller, Deploy, Error, Permit, Proposal, Read, Redacted, Result, compute_in};
use crate::wire::MAX_PAGE_SIZE;
use crate::wire::policy::Plan;
use crate::wording::words;

const MAX_LISTED: usize = 100_000;

/// A plan shows which nodes a rule matches, so a new rule on a sensitive path would give its values away.
/// A deployer must be able to plan such rules, but not `environment_from`, which shows a value outright.
fn check_probing(caller: &Caller, rules: &ActiveRules, proposed: &Policy) -> Result<()> {
    let conditions = |group: &Group| {
        (
            group.written.rule.clone(),
            group.written.environment_from.clone(),
        )
    };
    let known: HashSet<_> = rules.policy.groups().iter().map(conditions).collect();
    let reveals =
        |group: &&Group| !caller.may::<Deploy>() || group.written.environment_from.is_some();
    let new_groups = proposed
        .groups()
        .iter()
        .filter(|group| !known.contains(&conditions(group)))
        .filter(reveals);
    match new_groups
        .flat_map(|group| proposed.paths_of(group))
        .find(|path| caller.hidden(rules).covers(path))
    {
        Some(path) => Err(caller.forbidden(&format!(
            "plan a new rule on the sensitive {}",
            quoted(&path.to_string())
        ))),
        None => Ok(()),
    }
}

fn document_diff(rules: &ActiveRules, proposed: &str, secrecy: &Secrecy) -> Result<String> {
    let stored = &rules.stored;
    if secrecy.counts_new_values && stored.document == proposed {
        return Ok(String::new());
    }
    let label = format!("version {}", stored.version);
    diff(
        &stored.document,
        proposed,
        [&label, "proposed"],
        &secrecy.hidden,
    )
}

async fn relapse_warning(caller: &Caller, version: i64) -> Result<Option<String>> {
    let undone = caller.read().await?.rollback_of(version).await?;
    Ok(undone.map(|(later, by)| {
        let (actor, reason) = (quoted(&by.actor), words::reason(by.reason.as_deref()));
        format!("version {version} was itself rolled back, in version {later} by {actor}{reason}")
    }))
}

pub(crate) async fn plan(
    permit: &Permit<Read>,
    proposal: Proposal,
    list: Option<usize>,
) -> Result<Redacted<Plan>> {
    let list = list.unwrap_or(0);
    if list > MAX_LISTED {
        return Err(Error::malformed(format!(
            "`list` must be at most {MAX_LISTED}"
        )));
    }
    let mut patterns = match proposal {
        Proposal::Version(_) => permit.hidden_in_records().await?.patterns().to_vec(),
        Proposal::Document(_) => Vec::new(),
    };
    let is_stored = matches!(proposal, Proposal::Version(_));
    let relapse = match proposal {
        Proposal::Version(version) => relapse_warning(permit, version).await?,
        Proposal::Document(_) => None,
    };
    let (mut file, turn) = read_proposal(&permit.kernel, proposal).await?;
    let rules = permit.rules().await?;
    let turn = match turn {
        None => {
            permit
                .kernel
                .memory
                .heavy_if(is_large(&rules.stored.document) || list > MAX_PAGE_SIZE)
                .await
        }
        held => held,
    };
    if !permit.may::<Deploy>() && !is_stored {
        file.policy
            .keep_hidden_rules(&rules.policy)
            .map_err(Error::invalid)?;
    }
    let is_unchanged = is_in_force(&rules, &file.text, &file.policy);
    if is_unchanged && file.policy.edition != rules.policy.edition {
        file.policy = rules.policy.clone();
    }
    let stays_sorted = !is_stored && !is_unchanged && file.policy.edition < Edition::LATEST;
    let stays_sorted = stays_sorted.then(|| "a replica of the first release is connected, so this version sorts classes and maps, as that release does; apply it again after the upgrade".to_owned());
    check_probing(permit, &rules, &file.policy)?;
    patterns.extend_from_slice(file.policy.sensitive.patterns());
    let proposed = successor(&rules, file.policy, &permit.sign(None)?, false);
    let lifted = rules.policy.stops_lifted_by(&proposed.policy);
    let lifted = Vec::from_iter(lifted.map(|(group, state)| {
        let (group, state) = (quoted(group), state.as_str().replace('_', " "));
        format!(
            "the roll-out of {group} is {state}; without it, the group reaches its nodes unjudged"
        )
    }));
    let effect = Effect::new(rules.clone(), proposed.clone(), permit.kernel.code().await?);
    let hideable = doubts::hideable_facts(&rules.policy, &proposed.policy);
    let scan = Scan {
        rules: &rules,
        projection: rules.projection_with(&[proposed.policy.paths(), &hideable].concat()),
        after: "",
        now: permit.now(),
    };
    let (active, counts_new_values) = (rules.clone(), permit.may::<Deploy>());
    let work = async |hidden| {
        let preparing = compute_in(&turn, move || {
            let secrecy = Secrecy {
                hidden,
                counts_new_values,
            };
            let mut diff = document_diff(&active, &file.text, &secrecy)?;
            if diff.is_empty() && !is_unchanged {
                diff = "(the same document, in another edition of the language)\n".to_owned();
            }
            let comparison = Comparison::new(active, proposed, secrecy);
            Ok::<_, Error>(Planner::new(comparison, effect, diff, list))
        });
        let planning = scan.run(&permit.kernel, preparing.await??, Planner::visit);
        let mut plan = planning.await?.finish()?;
        plan.warnings
            .extend(relapse.into_iter().chain(stays_sorted).chain(lifted));
        Ok(plan)
    };
    permit
        .redact_while(rules.policy.sensitive.with(&patterns), work)
        .await
}
