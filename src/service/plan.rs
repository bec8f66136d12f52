//! What a policy would do, found by running the real engine over the cached facts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::policy::{Proposal, check_deployed, content_size, diff};
use super::rules::Current;
use super::scan::{Scan, Visitor};
use super::{Caller, Deploy, Error, Permit, Read, Result, Service, compute};
use crate::engine::answer::{Difference, Item, MAX_ANSWER_CHARACTERS, differences};
use crate::engine::classify::{Candidate, Decision, Rules, Selection, Source};
use crate::engine::names::{EnvName, NodeName, quoted};
use crate::engine::node::Tool;
use crate::engine::policy::{Group, Policy};
use crate::engine::redact::Sensitive;
use crate::engine::transitions::NodeState;
use crate::formats::yaml;
use crate::store::{Projection, StoredNode};
use crate::wire::policy::{
    Effect, GroupCount, Plan, PlannedChange, PlannedMove, PlannedNode, Tally,
};

const EXAMPLES: usize = 5;
const MAX_LISTED: usize = 100_000;

type Route = (Option<EnvName>, Option<EnvName>, Source, Option<String>);

fn tally(tally: &mut Tally, name: &NodeName) {
    tally.count += 1;
    if tally.examples.len() < EXAMPLES && tally.examples.last() != Some(name) {
        tally.examples.push(name.clone());
    }
}

/// Where rules alone would put the node.
fn by_rules(decision: &Decision) -> &Candidate {
    let is_choice = |candidate: &&Candidate| {
        matches!(
            candidate.source,
            Source::Pin | Source::Assignment | Source::Hold
        )
    };
    std::iter::once(&decision.winner)
        .chain(&decision.overridden)
        .find(|candidate| !is_choice(candidate))
        .unwrap_or(&decision.winner)
}

struct Planner {
    current: Arc<Current>,
    proposed: Rules,
    hidden: Sensitive,
    /// Whether a secret's new value counts as a change. That confirms a guess, so only those who may apply it learn it.
    compares_secrets: bool,
    list: usize,
    /// For each proposed group, the current group that has the same name and content.
    twins: Vec<Option<usize>>,
    /// For each proposed group, the characters that it adds to an answer at most.
    sizes: Vec<usize>,
    plan: Plan,
    moves: BTreeMap<Route, Tally>,
    masks: BTreeMap<Route, Tally>,
    changes: BTreeMap<(Item, Effect), Tally>,
    without_trusted: Tally,
    without_facts: Tally,
    too_large: Tally,
}

impl Planner {
    fn new(current: Arc<Current>, proposed: Rules, hidden: Sensitive, list: usize) -> Self {
        let old: HashMap<&str, (usize, &Group)> = current
            .rules
            .policy
            .groups()
            .iter()
            .enumerate()
            .map(|it| (it.1.name(), it))
            .collect();
        let twin = |group: &Group| {
            old.get(group.name())
                .filter(|(_, old)| old.written.content() == group.written.content())
                .map(|(index, _)| *index)
        };
        let sizes = proposed
            .policy
            .groups()
            .iter()
            .map(|group| content_size(group.written.content()))
            .collect();
        let twins = proposed.policy.groups().iter().map(twin).collect();
        let groups = proposed
            .policy
            .groups()
            .iter()
            .map(|group| GroupCount {
                name: group.name().to_owned(),
                depth: group.depth,
                count: 0,
            })
            .collect();
        let plan = Plan {
            base_version: current.stored.version,
            groups,
            ..Plan::default()
        };
        let (moves, masks, changes, without_trusted, without_facts, too_large) = Default::default();
        Self {
            current,
            proposed,
            hidden,
            compares_secrets: false,
            list,
            twins,
            sizes,
            plan,
            moves,
            masks,
            changes,
            without_trusted,
            without_facts,
            too_large,
        }
    }

    /// Whether the same content reaches the node in the same order, which spares building its answers.
    fn has_same_content(&self, old: &Selection, new: &Selection) -> bool {
        let gives = |policy: &Policy, index: usize| {
            policy
                .groups()
                .get(index)
                .is_some_and(|group| !group.written.content().is_empty())
        };
        let old = old
            .matched
            .iter()
            .filter(|index| gives(&self.current.rules.policy, **index))
            .map(|index| Some(*index));
        let new = new
            .matched
            .iter()
            .filter(|index| gives(&self.proposed.policy, **index))
            .map(|index| self.twins.get(*index).copied().flatten());
        old.eq(new)
    }

    /// What happens to the node's answer for one tool, if anything does.
    fn compare(
        &self,
        states: [&NodeState; 2],
        selections: [&Selection; 2],
        tool: Tool,
    ) -> Option<(PlannedNode, Option<Route>)> {
        let (old_rules, new_rules) = (&self.current.rules, &self.proposed);
        let (old_subject, new_subject) = (states[0].subject(), states[1].subject());
        let old = old_rules.decide_with(&old_subject, tool, selections[0].clone());
        let new = new_rules.decide_with(&new_subject, tool, selections[1].clone());
        let ours = (
            old.winner.environment.as_ref(),
            new.winner.environment.as_ref(),
        );
        let (from, to) = if ours.0 == ours.1 {
            (
                old_rules.tools_environment(&old),
                new_rules.tools_environment(&new),
            )
        } else {
            ours
        };
        let route = (from != to).then(|| {
            (
                from.cloned(),
                to.cloned(),
                new.winner.source,
                new.winner.group.clone(),
            )
        });
        let ruled = by_rules(&new);
        let is_masked = route.is_none()
            && ruled.environment != by_rules(&old).environment
            && ruled.environment != new.winner.environment;
        let mut changes = Vec::new();
        if !self.has_same_content(&old.selection, &new.selection)
            || (route.is_some() && tool == Tool::Salt)
        {
            changes = differences(
                &old_rules.answer(&old_subject, &old),
                &new_rules.answer(&new_subject, &new),
            );
            changes.retain_mut(|change| {
                change.redact(&self.hidden);
                self.compares_secrets || change.old != change.new
            });
        }
        if route.is_none() && !is_masked && changes.is_empty() {
            return None;
        }
        let is_listed = self.plan.items.len() < self.list && (route.is_some() || is_masked);
        let facts = if is_listed {
            new_rules.deciding_values(&new_subject, ruled.source, &new.selection)
        } else {
            Vec::new()
        };
        let masked = is_masked.then(|| ruled.clone());
        Some((
            PlannedNode {
                name: states[1].name.clone(),
                tool,
                before: old.winner,
                after: new.winner,
                masked,
                facts,
                changes,
            },
            route,
        ))
    }

    /// The sum of the parts is an upper bound, which spares building nearly every answer.
    fn is_too_large(&self, state: &NodeState, selection: &Selection, tool: Tool) -> bool {
        let own = state
            .node
            .assignment
            .as_ref()
            .map_or(0, |assignment| content_size(assignment.content()));
        let groups: usize = selection
            .matched
            .iter()
            .filter_map(|index| self.sizes.get(*index))
            .sum();
        own + groups > MAX_ANSWER_CHARACTERS && {
            let subject = state.subject();
            let answer = self
                .proposed
                .answer(&subject, &self.proposed.decide(&subject, tool));
            yaml::to_ruby(&answer).chars().count() > MAX_ANSWER_CHARACTERS
        }
    }

    fn add(&mut self, mut node: PlannedNode) {
        for Difference { item, old, new } in &node.changes {
            let effect = match (old, new) {
                (None, _) => Effect::Added,
                (_, None) => Effect::Removed,
                _ => Effect::Changed,
            };
            tally(
                self.changes.entry((item.clone(), effect)).or_default(),
                &node.name,
            );
        }
        if self.plan.items.len() < self.list {
            self.hidden.hide_changes(&mut node.facts);
            self.plan.items.push(node);
        }
    }

    fn finish(mut self) -> Plan {
        let routes = |routes: BTreeMap<Route, Tally>| {
            let mut all: Vec<_> = routes
                .into_iter()
                .map(|((from, to, source, group), nodes)| PlannedMove {
                    from,
                    to,
                    source,
                    group,
                    nodes,
                })
                .collect();
            all.sort_by_key(|route| std::cmp::Reverse(route.nodes.count));
            all
        };
        if !self.compares_secrets && !self.hidden.is_empty() {
            let warning =
                "new values of sensitive parameters are not counted; a deployer's plan counts them";
            self.plan.warnings.push(warning.to_owned());
        }
        for (nodes, lack) in [
            (
                &self.too_large,
                "requests will fail, since an answer may have at most 3,000,000 characters; nodes with more",
            ),
            (
                &self.without_trusted,
                "rules read `trusted`, which only the native terminus and PuppetDB supply; nodes without it",
            ),
            (
                &self.without_facts,
                "the plan cannot tell what rules on facts will do to nodes that have not reported; nodes without facts",
            ),
        ] {
            self.plan.warnings.extend(
                nodes
                    .examples
                    .first()
                    .map(|name| format!("{lack}: {}, such as `{name}`", nodes.count)),
            );
        }
        Plan {
            moves: routes(self.moves),
            masks: routes(self.masks),
            changes: self
                .changes
                .into_iter()
                .map(|((item, effect), nodes)| PlannedChange {
                    item,
                    effect,
                    nodes,
                })
                .collect(),
            unmatched_groups: self
                .plan
                .groups
                .iter()
                .filter(|group| group.count == 0)
                .map(|group| group.name.clone())
                .collect(),
            ..self.plan
        }
    }
}

impl Visitor for Planner {
    fn visit(&mut self, stored: StoredNode) -> Result<ControlFlow<()>> {
        let state = &stored.state;
        let released = state
            .node
            .hold()
            .map(|_| state.clone())
            .and_then(|mut next| {
                self.proposed
                    .review_hold(&self.current.rules, &mut next)
                    .map(|_| next)
            });
        let (old, new) = (
            self.current.rules.select(&state.subject()),
            self.proposed.select(&state.subject()),
        );
        self.plan.nodes += 1;
        for index in &new.matched {
            self.plan
                .groups
                .get_mut(*index)
                .into_iter()
                .for_each(|group| group.count += 1);
        }
        if self.proposed.misses_trusted(&state.subject()) {
            tally(&mut self.without_trusted, &state.name);
        }
        let main = state.node.main_tool();
        if state.reported[main].is_none() && self.proposed.policy.reads(main.root()) {
            tally(&mut self.without_facts, &state.name);
        }
        // A host that runs both tools counts once.
        let (mut route, mut mask, mut changes) = (None, None, false);
        for tool in state.node.tools() {
            let Some((node, moved)) = self.compare(
                [state, released.as_ref().unwrap_or(state)],
                [&old, &new],
                tool,
            ) else {
                continue;
            };
            route = route.or(moved);
            mask = mask.or(node.masked.clone().map(|masked| {
                (
                    node.after.environment.clone(),
                    masked.environment,
                    node.after.source,
                    masked.group,
                )
            }));
            changes |= !node.changes.is_empty();
            if self.is_too_large(state, &new, tool) {
                tally(&mut self.too_large, &state.name);
            }
            self.add(node);
        }
        self.plan.changed += u64::from(changes && route.is_none());
        for (found, routes, total) in [
            (route, &mut self.moves, &mut self.plan.moved),
            (mask, &mut self.masks, &mut self.plan.masked),
        ] {
            if let Some(found) = found {
                tally(routes.entry(found).or_default(), &state.name);
                *total += 1;
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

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

impl Service {
    pub async fn plan(
        &self,
        permit: &Permit<Read>,
        proposal: Proposal,
        list: Option<usize>,
    ) -> Result<Plan> {
        let list = Some(list.unwrap_or(0)).filter(|list| *list <= MAX_LISTED);
        let list =
            list.ok_or_else(|| Error::malformed(format!("`list` must be at most {MAX_LISTED}")))?;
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
        let hidden = permit.hidden_with(&current, &patterns);
        let proposed = Rules {
            policy: file.policy,
            deployed: current.rules.deployed.clone(),
        };
        check_deployed(&current.rules.policy, &proposed)?;
        let projection = Projection::of(
            current
                .rules
                .policy
                .paths()
                .iter()
                .chain(proposed.policy.paths()),
        );
        let mut planner = Planner::new(current.clone(), proposed, hidden, list);
        planner.compares_secrets = permit.may::<Deploy>();
        let planner = compute(move || {
            let stored = &planner.current.stored;
            if !(planner.compares_secrets && stored.document == file.text) {
                planner.plan.diff = diff(
                    &stored.document,
                    &file.text,
                    [&format!("version {}", stored.version), "proposed"],
                    &planner.hidden,
                )?;
            }
            Ok::<_, Error>(planner)
        })
        .await??;
        Ok(self
            .scan(
                Scan {
                    current: &current,
                    projection,
                    after: "",
                    now: permit.now(),
                },
                planner,
            )
            .await?
            .finish())
    }
}
