//! What a policy would do, found by running the real engine over the cached facts.

mod changes;
mod comparison;
mod doubts;
mod planner;
mod rollouts;

use comparison::{Comparison, Secrecy};
use planner::Planner;

use super::apply::{is_in_force, successor};
use super::diff::{diff, without_secrets};
use super::proposal::{Draft, check_probing};
use super::versions::label;
use crate::engine::names::{PartName, quoted};
use crate::engine::policy::{Edition, Policy};
use crate::engine::redact::Sensitive;
use crate::formats::policy::is_large;
use crate::kernel::ActiveRules;
use crate::kernel::code::effect::Effect;
use crate::kernel::scan::Scan;
use crate::service::{Caller, Deploy, Error, Permit, Proposal, Read, Redacted, Result, compute_in};
use crate::wire::MAX_PAGE_SIZE;
use crate::wire::policy::Plan;
use crate::wording::words;

const MAX_LISTED: usize = 100_000;

fn document_diff(
    rules: &ActiveRules,
    part: Option<&PartName>,
    proposed: &str,
    secrecy: &Secrecy,
    may_apply: bool,
) -> Result<String> {
    let current = rules.text_of(part);
    if may_apply && current == proposed {
        return Ok(String::new());
    }
    let label = label(part, rules.stored.version);
    diff(current, proposed, [&label, "proposed"], &secrecy.hidden)
}

/// Values are compared only for a caller whose plan would confirm a guess at a secret anyway.
fn exposure(
    current: &Policy,
    proposed: &Policy,
    ever_hidden: &Sensitive,
    by_value: bool,
) -> Option<String> {
    let listed = |names: Vec<&String>| {
        words::first_few(names.iter().map(|it| quoted(it)), 10, names.len() as u64)
    };
    let patterns = proposed.patterns_dropped_from(current);
    let items = proposed.items_uncovered(current, ever_hidden, by_value);
    let causes = [
        (!patterns.is_empty()).then(|| {
            format!(
                "whatever {} hid in facts, assignments and the policy",
                listed(patterns)
            )
        }),
        (!items.is_empty()).then(|| format!("the policy's {}", listed(items.iter().collect()))),
    ];
    let causes = Vec::from_iter(causes.into_iter().flatten()).join(", and ");
    (!causes.is_empty())
        .then(|| format!("this uncovers sensitive values, so that every viewer can read {causes}"))
}

/// What the proposal gives up, although no answer may show it.
fn dropped_terms(current: &Policy, proposed: &Policy) -> Vec<String> {
    let labels = current
        .label_guards()
        .filter(|it| !proposed.protects_label(it));
    let labels = labels.map(|it| format!("operators could then set the labels {}", quoted(&it)));
    let parts = current
        .delegations()
        .filter(|(_, it)| !proposed.delegates(&it.part));
    let parts = parts.map(|(_, it)| format!("the part `{}` would no longer be in force", it.part));
    labels.chain(parts).collect()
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
    plan_in(permit, (None, proposal), list).await
}

/// As [`plan`], for a part's document or the main one.
pub(crate) async fn plan_in(
    permit: &Permit<Read>,
    (part, proposal): (Option<PartName>, Proposal),
    list: Option<usize>,
) -> Result<Redacted<Plan>> {
    let list = list.unwrap_or(0);
    if list > MAX_LISTED {
        return Err(Error::malformed(format!(
            "`list` must be at most {MAX_LISTED}"
        )));
    }
    let is_stored = matches!(proposal, Proposal::Version(_));
    let ever_hidden = Sensitive::new(permit.read().await?.sensitive_patterns().await?);
    let mut patterns = if is_stored {
        ever_hidden.patterns().to_vec()
    } else {
        Vec::new()
    };
    let relapse = match proposal {
        Proposal::Version(version) if part.is_none() => relapse_warning(permit, version).await?,
        _ => None,
    };
    let (rules, may_apply) = (
        permit.rules().await?,
        permit.check_part(part.as_ref()).is_ok(),
    );
    let draft = Draft::read(&permit.kernel, part.clone(), proposal).await?;
    let (mut file, turn) = draft.compile(&permit.kernel, &rules).await?;
    let version = rules.stored.version;
    let since = permit
        .read()
        .await?
        .last_change(part.as_ref(), version)
        .await?;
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
    if !may_apply && !is_stored {
        file.policy
            .keep_hidden_rules(&rules.policy)
            .map_err(Error::invalid)?;
    }
    let is_unchanged = is_in_force(&rules, &file);
    if is_unchanged && file.policy.edition != rules.policy.edition {
        file.policy = rules.policy.clone();
    }
    let stays_sorted = !is_stored && !is_unchanged && file.policy.edition < Edition::LATEST;
    let stays_sorted = stays_sorted.then(|| "a replica of the first release is connected, so this version sorts classes and maps, as that release does; apply it again after the upgrade".to_owned());
    check_probing(permit, &rules, (part.as_ref(), &file.policy))?;
    patterns.extend_from_slice(file.policy.sensitive.patterns());
    let hidden = rules.policy.sensitive.with(&patterns);
    if !permit.may::<Deploy>() {
        file.policy.keep_hidden_values(&rules.policy, &hidden);
    }
    let dropped = dropped_terms(&rules.policy, &file.policy);
    let text = file.text_of(part.as_ref()).to_owned();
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
    let scan = Scan::new(
        &rules,
        rules.projection_with(&[proposed.policy.paths(), &hideable].concat()),
        permit.now(),
    );
    let (active, counts_new_values) = (rules.clone(), permit.may::<Deploy>());
    let prefix = part
        .as_ref()
        .map(|part| format!("{part}/"))
        .unwrap_or_default();
    let work = async |hidden| {
        let preparing = compute_in(&turn, move || {
            let has_secrets = |text| without_secrets(text, &hidden).map(|it| it.is_some());
            let secrecy = Secrecy {
                concerns_secrets: part.is_none()
                    || has_secrets(&text)?
                    || has_secrets(active.text_of(part.as_ref()))?,
                hidden,
                counts_new_values,
            };
            let mut diff = document_diff(&active, part.as_ref(), &text, &secrecy, may_apply)?;
            if diff.is_empty() && !is_unchanged {
                diff = "(the same document, in another edition of the language)\n".to_owned();
            }
            let exposure = exposure(
                &active.policy,
                &proposed.policy,
                &ever_hidden,
                counts_new_values,
            );
            let comparison = Comparison::new(active, proposed, secrecy);
            Ok::<_, Error>((Planner::new(comparison, effect, diff, list), exposure))
        });
        let (planner, exposure) = preparing.await??;
        let mut plan = scan
            .run(&permit.kernel, planner, Planner::visit)
            .await?
            .finish()?;
        plan.unmatched_groups
            .retain(|name| name.starts_with(&prefix));
        plan.warnings.splice(..0, exposure.clone());
        (plan.exposure, plan.unchanged_since) = (exposure, (since < version).then_some(since));
        plan.warnings.extend(
            relapse
                .into_iter()
                .chain(stays_sorted)
                .chain(lifted)
                .chain(dropped),
        );
        Ok(plan)
    };
    permit.redact_while(hidden, work).await
}
