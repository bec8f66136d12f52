//! What a policy would do, found by running the real engine over the cached facts.

mod comparison;
mod planner;

use std::collections::HashSet;

use comparison::{Comparison, Secrecy};
use planner::Planner;

use super::environments::check_deployed;
use super::policy::{Proposal, diff};
use super::rules::Current;
use super::scan::Scan;
use super::{Caller, Deploy, Error, Permit, Read, Result, Service, compute};
use crate::engine::classify::Rules;
use crate::engine::names::quoted;
use crate::engine::policy::{Group, Policy};
use crate::wire::policy::Plan;

const MAX_LISTED: usize = 100_000;

/// A plan shows which nodes a rule matches, so a new rule on a sensitive path would give its values away.
/// A deployer must be able to plan such rules, but not `environment_from`, which shows a value outright.
fn check_probing(caller: &Caller, current: &Current, proposed: &Policy) -> Result<()> {
    let conditions = |group: &Group| {
        (
            group.written.rule.clone(),
            group.written.environment_from.clone(),
        )
    };
    let known: HashSet<_> = current
        .rules
        .policy
        .groups()
        .iter()
        .map(conditions)
        .collect();
    let reveals =
        |group: &&Group| !caller.may::<Deploy>() || group.written.environment_from.is_some();
    let new_groups = proposed
        .groups()
        .iter()
        .filter(|group| !known.contains(&conditions(group)))
        .filter(reveals);
    match new_groups
        .flat_map(|group| proposed.paths_of(group))
        .find(|path| caller.hidden(current).covers(path))
    {
        Some(path) => Err(caller.forbidden(&format!(
            "plan a new rule on the sensitive {}",
            quoted(&path.to_string())
        ))),
        None => Ok(()),
    }
}

fn document_diff(current: &Current, proposed: &str, secrecy: &Secrecy) -> Result<String> {
    let stored = &current.stored;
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

impl Service {
    pub async fn plan(
        &self,
        permit: &Permit<Read>,
        proposal: Proposal,
        list: Option<usize>,
    ) -> Result<Plan> {
        let list = list.unwrap_or(0);
        if list > MAX_LISTED {
            return Err(Error::malformed(format!(
                "`list` must be at most {MAX_LISTED}"
            )));
        }
        let mut patterns = match proposal {
            Proposal::Version(_) => self.hidden_in_records(permit).await?.patterns().to_vec(),
            Proposal::Document(_) => Vec::new(),
        };
        let (file, current) = (
            self.read_proposal(proposal).await?,
            self.current(permit).await?,
        );
        check_probing(permit, &current, &file.policy)?;
        patterns.extend_from_slice(file.policy.sensitive.patterns());
        let secrecy = Secrecy {
            hidden: permit.hidden_with(&current, &patterns),
            counts_new_values: permit.may::<Deploy>(),
        };
        let proposed = Rules {
            policy: file.policy,
            deployed: current.rules.deployed.clone(),
        };
        check_deployed(&current.rules.policy, &proposed)?;
        let scan = Scan {
            current: &current,
            projection: current.projection_with(proposed.policy.paths()),
            after: "",
            now: permit.now(),
        };
        let current = current.clone();
        let preparing = compute(move || {
            let diff = document_diff(&current, &file.text, &secrecy)?;
            let comparison = Comparison::new(current, proposed, secrecy);
            Ok::<_, Error>(Planner::new(comparison, diff, list))
        });
        Ok(self.scan(scan, preparing.await??).await?.finish())
    }
}
