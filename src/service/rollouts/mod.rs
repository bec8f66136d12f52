//! Showing and steering roll-outs.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::engine::names::{closest, quoted};
use crate::engine::rollouts::decision::{Verdict, decide};
use crate::engine::rollouts::progress::{Progress, RolloutCommand, RolloutState};
use crate::engine::rollouts::terms::Rollout;
use crate::kernel::rollouts::steps::Grounds;
use crate::kernel::rollouts::{census, steps};
use crate::kernel::{ActiveRules, Transaction};
use crate::service::{
    Caller, DeployPart, Error, ErrorKind, NoSecrets, Permit, Read, Redacted, Result, inputs,
};
use crate::wire::code::WriteOptions;
use crate::wire::policy::Tally;
use crate::wire::rollouts::RolloutSummary;
use crate::wire::{Page, Paging};
use crate::wording::rollouts::{standing, waiting_for};

impl NoSecrets for RolloutSummary {}

fn find<'a>(rules: &'a ActiveRules, group: &str) -> Result<(&'a Rollout, &'a Progress)> {
    rules.policy.rollout(group).ok_or_else(|| {
        let names = rules.policy.rollouts().map(|(_, group, _)| group.name());
        let guess = closest(group, names).map(|name| format!("; did you mean {}?", quoted(name)));
        let detail = format!(
            "no group named {} has a roll-out{}",
            quoted(group),
            guess.unwrap_or_default()
        );
        Error::not_found(detail).remedy("`holdfast rollout list` shows those that do")
    })
}

fn summary(
    group: &str,
    (terms, progress): (&Rollout, &Progress),
    failures: &BTreeMap<String, Tally>,
) -> RolloutSummary {
    RolloutSummary {
        group: group.to_owned(),
        state: progress.state,
        percent: progress.percent,
        next: terms.step_after(progress.percent),
        terms: terms.clone(),
        soaks_from: progress.soaks_from,
        changed_by: progress.by.clone(),
        failed: failures.get(group).cloned().unwrap_or_default(),
        evidence: None,
        waiting_for: Vec::new(),
    }
}

pub(crate) async fn list(
    permit: &Permit<Read>,
    paging: &Paging,
) -> Result<Redacted<Page<RolloutSummary>>> {
    let rules = permit.rules().await?;
    let failures = permit.read().await?.rollout_failures().await?;
    let names = rules.policy.progress_by_name().into_keys();
    let all =
        names.filter_map(|name| Some(summary(&name, rules.policy.rollout(&name)?, &failures)));
    inputs::page_by_name(all, paging, |it| &it.group).map(Redacted::from)
}

pub(crate) async fn status(permit: &Permit<Read>, group: &str) -> Result<Redacted<RolloutSummary>> {
    let (kernel, rules, now) = (&permit.kernel, permit.rules().await?, permit.now());
    let (terms, progress) = find(&rules, group)?;
    let evidence = census::take(kernel, &rules, now)
        .await?
        .remove(group)
        .unwrap_or_default();
    let failures = permit.read().await?.rollout_failures().await?;
    let mut summary = summary(group, (terms, progress), &failures);
    summary.evidence = Some(evidence);
    let verdict = decide(terms, progress, &evidence, now);
    summary.waiting_for = waiting_for(&summary, &evidence, verdict, now);
    if progress.state == RolloutState::Running && verdict != Verdict::Stop {
        let next = progress.advanced(terms, &progress.by);
        match census::check_step(kernel, &rules, (group, &next), now).await {
            Err(refusal) if refusal.kind == ErrorKind::Invalid => {
                let lines = refusal.detail.lines();
                summary
                    .waiting_for
                    .extend(lines.map(|it| format!("a deployment: {it}")));
            }
            checked => checked?,
        }
    }
    Ok(summary.into())
}

/// A part's groups have its name in theirs, so this holds for as long as the group does.
pub(crate) async fn check_steering(caller: &Caller, group: &str) -> Result<()> {
    let rules = caller.rules().await?;
    let found = rules.policy.groups().iter().find(|it| it.name() == group);
    caller.check_part(found.and_then(|it| it.part()))
}

/// With `seen_change`, any command but a pause fails if the roll-out has changed since that time.
pub(crate) async fn steer(
    permit: &Permit<DeployPart>,
    (group, command): (&str, RolloutCommand),
    options: WriteOptions,
    seen_change: Option<DateTime<Utc>>,
) -> Result<Redacted<RolloutSummary>> {
    let (kernel, mut by) = (&permit.kernel, permit.sign(options.reason)?);
    let next = |rules: &ActiveRules, by: &_| {
        let (terms, progress) = find(rules, group)?;
        let mut next = progress
            .obey(command, terms, by)
            .ok_or_else(|| refusal(group, command, progress))?;
        next.allows_unknown |= options.allow_unknown && next != *progress;
        Ok::<_, Error>(next)
    };
    // Nothing may keep a person from stopping a roll-out, nor make them wait for a census.
    let widens = !matches!(command, RolloutCommand::Pause | RolloutCommand::Abort);
    let judge = async |rules: &Arc<ActiveRules>, by: &_| match widens {
        true => census::check_step(kernel, rules, (group, &next(rules, by)?), permit.now()).await,
        false => Ok(()),
    };
    check_steering(permit, group).await?;
    let judged = permit.rules().await?;
    judge(&judged, &by).await?;
    let evidence = match command {
        RolloutCommand::Advance => census::take(kernel, &judged, permit.now())
            .await?
            .remove(group),
        _ => None,
    };

    let mut transaction = Transaction::bulk(kernel, false).await?;
    let rules = transaction.rules.clone();
    by.at = transaction.now;
    let ((terms, present), (_, seen)) = (find(&rules, group)?, find(&judged, group)?);
    if command != RolloutCommand::Pause && seen_change.is_some_and(|at| at != present.by.at) {
        let (standing, actor) = (
            standing(present.state, present.percent),
            quoted(&present.by.actor),
        );
        let detail =
            format!("{actor} has changed the roll-out meanwhile, and it is now {standing}");
        return Err(
            Error::new(ErrorKind::PolicyChanged, detail).remedy("nothing was changed; look again")
        );
    }
    if command == RolloutCommand::Advance && present.percent != seen.percent {
        let detail = format!(
            "the roll-out went to {}% meanwhile, and was not advanced further",
            present.percent
        );
        return Err(Error::conflict(detail));
    }
    if rules.stamp != judged.stamp {
        judge(&rules, &by).await?;
    }
    let next = next(&rules, &by)?;
    if next != *present {
        let grounds = Grounds {
            evidence,
            failed: None,
        };
        steps::take(&mut transaction, group, next.clone(), grounds).await?;
    }
    let failures = transaction.connection.rollout_failures().await?;
    transaction.commit().await?;
    Ok(summary(group, (terms, &next), &failures).into())
}

fn refusal(group: &str, command: RolloutCommand, progress: &Progress) -> Error {
    let (group, command, state) = (quoted(group), command.as_str(), progress.state);
    let detail = format!(
        "cannot {command} the roll-out {group}, whose state is `{}`",
        state.as_str()
    );
    Error::conflict(detail).remedy(match state {
        RolloutState::Complete => "`holdfast rollout restart` begins it again",
        _ => "`holdfast rollout resume` lets it go on",
    })
}
