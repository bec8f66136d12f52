//! Stops and advances roll-outs. Each step is taken under the lock of the rules, and only if nothing has overtaken it.

use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, TimeDelta, Utc};

use super::census;
use super::steps::{self, Grounds};
use crate::engine::rollouts::decision::{Evidence, Verdict, Wait, decide};
use crate::engine::rollouts::progress::RolloutState;
use crate::kernel::{ActiveRules, ErrorKind, Kernel, Result, Transaction, system_signature};
use crate::wire::policy::Tally;
use crate::wording::words;

pub(crate) const JOB: &str = "rollouts";
/// A census takes longer on a larger fleet, so the pause after one is this many times as long as it took.
const REST_FACTOR: u32 = 10;
/// Besides, the longer a step has waited for runs, the less often it is checked, up to this.
const LONGEST_PAUSE: TimeDelta = TimeDelta::seconds(30);

pub(crate) async fn run(kernel: &Kernel) -> Result<()> {
    loop {
        stop_failed(kernel).await?;
        let due = kernel.read().await?.due_rollouts().await?;
        if due.is_empty() {
            return Ok(());
        }
        let ((rules, now), began) = (kernel.present_rules().await?, Instant::now());
        let is_running = |name: &str| {
            (rules.policy.rollout(name)).is_some_and(|(_, it)| it.state == RolloutState::Running)
        };
        let census = match due.iter().any(|(name, _)| is_running(name)) {
            true => census::take(kernel, &rules, now).await?,
            false => Default::default(),
        };
        let mut next_checks = Vec::new();
        for (name, due_at) in &due {
            let evidence = census.get(name).copied().unwrap_or_default();
            let next_check = check(kernel, &rules, (name, evidence), now).await?;
            next_checks.push(((name.as_str(), *due_at), next_check));
        }
        let rest = TimeDelta::from_std(began.elapsed() * REST_FACTOR).unwrap_or_default();
        for (rollout, at) in next_checks {
            let at = at.map(|at| at.max(now + rest));
            kernel
                .write(async move |it| it.put_off_rollout(rollout, at).await)
                .await?;
        }
    }
}

/// Takes the next step if it is due, and says when to look again otherwise.
async fn check(
    kernel: &Kernel,
    rules: &Arc<ActiveRules>,
    (group, evidence): (&str, Evidence),
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    let Some((terms, progress)) = rules.policy.rollout(group) else {
        return Ok(None);
    };
    let waited = now - (progress.soaks_from + terms.soak_time());
    let soon = now + (waited / 20).clamp(TimeDelta::seconds(1), LONGEST_PAUSE);
    Ok(match decide(terms, progress, &evidence, now) {
        Verdict::Wait(Wait::Person) => None,
        Verdict::Wait(Wait::Soak(end)) => Some(end),
        Verdict::Wait(Wait::Nodes) => {
            Some(soon.max(now + LONGEST_PAUSE.min(now - progress.soaks_from)))
        }
        Verdict::Wait(Wait::Runs) | Verdict::Stop => Some(soon),
        Verdict::Advance => {
            advance(kernel, rules, (group, evidence), now).await?;
            Some(soon)
        }
    })
}

async fn advance(
    kernel: &Kernel,
    judged: &Arc<ActiveRules>,
    (group, evidence): (&str, Evidence),
    now: DateTime<Utc>,
) -> Result<()> {
    let Some((terms, progress)) = judged.policy.rollout(group) else {
        return Ok(());
    };
    let reason = match evidence.nodes {
        0 => format!("the step of {}% has no nodes", progress.percent),
        _ => format!(
            "{} of {} ran well",
            evidence.passed,
            words::count(evidence.live, "live node")
        ),
    };
    let step = |at| progress.advanced(terms, &system_signature(at, Some(&reason)));
    match census::check_step(kernel, judged, (group, &step(now)), now).await {
        // It waits for the deployment, as its status says.
        Err(refusal) if refusal.kind == ErrorKind::Invalid => return Ok(()),
        checked => checked?,
    }
    let mut transaction = Transaction::bulk(kernel, false).await?;
    let present = &transaction.rules;
    let is_as_judged = present.stored.version == judged.stored.version
        && present.deployed == judged.deployed
        && present.policy.rollout(group) == Some((terms, progress));
    if !is_as_judged {
        return Ok(());
    }
    let grounds = Grounds {
        evidence: Some(evidence),
        failed: None,
    };
    let next = step(transaction.now);
    steps::take(&mut transaction, group, next, grounds).await?;
    // No result is being filed now, so no failure can slip in between this look and the commit.
    transaction.exclude_nodes().await?;
    let failed = transaction
        .connection
        .rollout_failures()
        .await?
        .remove(group);
    if !terms.is_stopped_by(failed.map_or(0, |it| it.count)) {
        transaction.commit().await?;
    }
    Ok(())
}

/// Stops each roll-out that has too many failures. It reads no node, so it is quick however large the fleet is.
pub(crate) async fn stop_failed(kernel: &Kernel) -> Result<()> {
    let has_failed = |rules: &ActiveRules, group: &str, failed: &Tally| {
        let found = rules.policy.rollout(group);
        found.is_some_and(|(terms, it)| it.state.is_watching() && terms.is_stopped_by(failed.count))
    };
    let (rules, _) = kernel.present_rules().await?;
    let failures = kernel.read().await?.rollout_failures().await?;
    for (group, _) in failures
        .iter()
        .filter(|(group, failed)| has_failed(&rules, group, failed))
    {
        let mut transaction = Transaction::bulk(kernel, false).await?;
        let (rules, mut failures) = (
            transaction.rules.clone(),
            transaction.connection.rollout_failures().await?,
        );
        let failed = failures
            .remove(group)
            .filter(|it| has_failed(&rules, group, it));
        let Some((failed, (terms, progress))) = failed.zip(rules.policy.rollout(group)) else {
            continue;
        };
        let reason = format!(
            "{} failed",
            words::first_few(&failed.examples, 3, failed.count)
        );
        let by = system_signature(transaction.now, Some(&reason));
        let grounds = Grounds {
            evidence: None,
            failed: Some(failed),
        };
        steps::take(
            &mut transaction,
            group,
            progress.stopped(terms.on_failure, &by),
            grounds,
        )
        .await?;
        transaction.commit().await?;
    }
    Ok(())
}
