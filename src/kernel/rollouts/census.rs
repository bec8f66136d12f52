//! What the fleet shows of each roll-out.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::engine::classify::Rules;
use crate::engine::node::{SILENT_AFTER, Tool};
use crate::engine::rollouts::decision::{Evidence, Standing, Steps};
use crate::engine::rollouts::progress::Progress;
use crate::kernel::code::effect::Effect;
use crate::kernel::scan::{Cohorts, Likeness, Scan, Scanned, Seat};
use crate::kernel::{ActiveRules, Kernel, Result};
use crate::store::NodeView;

/// By the index of each group. `view` needs its runs.
pub(crate) fn standings(
    rules: &Rules,
    view: &NodeView,
    now: DateTime<Utc>,
    steps: Steps,
) -> Vec<(usize, Standing)> {
    // Imported facts show a node to be alive before it has ever asked.
    let reports = Tool::BOTH.map(|tool| view.state.node.contact[tool].report.as_ref());
    let signs = reports.into_iter().flatten().map(|it| it.gathered_at);
    let is_alive = signs
        .chain(view.last_seen())
        .any(|at| now - at <= SILENT_AFTER);
    rules.standings(&view.state.subject(), &view.runs, is_alive, steps)
}

/// The evidence on every roll-out, by its group's name.
pub(crate) async fn take(
    kernel: &Kernel,
    rules: &Arc<ActiveRules>,
    now: DateTime<Utc>,
) -> Result<BTreeMap<String, Evidence>> {
    let mut scan = Scan::new(rules, rules.projection.clone().with_runs(), now);
    scan.likeness = Some(Likeness::Verdicts(kernel.code().await?));
    let (judge, mut cohorts) = (rules.clone(), Cohorts::<Vec<(usize, Standing)>>::default());
    let count = move |counts: &mut BTreeMap<usize, Evidence>, seat: Seat<'_>| {
        let examine = |node: Scanned| {
            Ok(node.map_or(Vec::new(), |view| {
                standings(&judge, &view, now, Steps::Present)
            }))
        };
        // Only the nodes of a present step are looked at one by one.
        let is_outside = |all: &Vec<(_, _)>| all.iter().all(|it| it.1 == Standing::Elsewhere);
        cohorts.with_if(seat, examine, is_outside, |all| {
            for (index, standing) in all {
                counts.entry(*index).or_default().count(*standing);
            }
            true
        })
    };
    let counts = scan.run_lazily(kernel, BTreeMap::new(), count).await?;
    let failures = kernel.read().await?.rollout_failures().await?;
    let evidence = rules.policy.rollouts().map(|(index, group, _)| {
        let evidence = Evidence {
            failed: failures.get(group.name()).map_or(0, |it| it.count),
            ..counts.get(&index).copied().unwrap_or_default()
        };
        (group.name().to_owned(), evidence)
    });
    Ok(evidence.collect())
}

/// Refuses a step that would give nodes an environment, or a class, that is not deployed.
pub(crate) async fn check_step(
    kernel: &Kernel,
    rules: &Arc<ActiveRules>,
    (group, next): (&str, &Progress),
    now: DateTime<Utc>,
) -> Result<()> {
    let mut after = rules.rules.clone();
    after.policy.update_progress(group, next.clone());
    let effect = Effect::of_fleet(kernel, (rules, &after), now, |_| {}).await?;
    effect.judge(next.allows_unknown)
}
