//! Looking at one node. Looking never counts as a check-in.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::rules::Current;
use super::warnings::warnings;
use super::{Caller, Error, Permit, Read, Result, Service};
use crate::engine::classify::{Decision, Rules};
use crate::engine::holds::Hold;
use crate::engine::node::{Assignment, Tool};
use crate::engine::redact::Sensitive;
use crate::engine::rule::Root;
use crate::store::{Projection, StoredNode};
use crate::wire::nodes::{ContactSummary, Explanation, Facts, NodeDetail, NodeSummary};

pub(super) fn summary(
    rules: &Rules,
    stored: &StoredNode,
    decision: &Decision,
    now: DateTime<Utc>,
) -> NodeSummary {
    let (node, last_seen) = (&stored.state.node, stored.last_seen());
    NodeSummary {
        name: stored.state.name.clone(),
        environment: decision.winner.environment.clone(),
        source: decision.winner.source,
        group: decision.winner.group.clone(),
        served: node.served_environment(decision.tool).cloned(),
        status: node.status(last_seen, now),
        last_seen,
        pin: node.pin.clone(),
        warnings: warnings(rules, &stored.state, decision, now),
        values: Default::default(),
        placed_by: None,
    }
}

fn redacted_assignment(mut assignment: Assignment, hidden: &Sensitive) -> Assignment {
    assignment
        .labels
        .iter_mut()
        .for_each(|(name, data)| hidden.hide_label(name.as_str(), &mut data.0));
    assignment
        .parameters
        .iter_mut()
        .for_each(|(name, data)| hidden.hide_parameter(name.as_str(), &mut data.0));
    for (class, parameters) in &mut assignment.classes.0 {
        parameters.iter_mut().for_each(|(name, data)| {
            hidden.hide_class_parameter(class.as_str(), name.as_str(), &mut data.0)
        });
    }
    assignment
}

fn redacted_hold(mut hold: Hold, hidden: &Sensitive) -> Hold {
    for (path, values) in &mut hold.facts {
        values
            .values_mut()
            .for_each(|value| hidden.hide_at_text(path, value));
    }
    hold
}

fn detail(
    rules: &Rules,
    stored: StoredNode,
    decision: &Decision,
    hidden: &Sensitive,
    now: DateTime<Utc>,
) -> NodeDetail {
    let node = &stored.state.node;
    let contact = |tool: Tool| ContactSummary {
        tool,
        gathered_at: node.contact[tool]
            .report
            .as_ref()
            .map(|report| report.gathered_at),
        served: node.served_environment(tool).cloned(),
        served_source: node.served(tool).map(|served| served.source),
        last_served_at: stored.check_ins[tool]
            .as_ref()
            .map(|check_in| check_in.at)
            .or(node.served(tool).and(node.seen_at)),
        last_served_to: stored.check_ins[tool]
            .as_ref()
            .map(|check_in| check_in.caller.to_string()),
    };
    NodeDetail {
        summary: summary(rules, &stored, decision, now),
        groups: rules.matched_names(&decision.selection),
        contacts: Tool::BOTH
            .into_iter()
            .filter(|tool| node.contact[*tool].exists())
            .map(contact)
            .collect(),
        hold: node.hold().cloned().map(|hold| redacted_hold(hold, hidden)),
        assignment: stored
            .state
            .node
            .assignment
            .map(|assignment| redacted_assignment(assignment, hidden)),
        assigned_by: stored.state.node.assigned_by,
        machine: stored.state.node.machine,
    }
}

fn existing(stored: StoredNode) -> Result<StoredNode> {
    if stored.exists {
        Ok(stored)
    } else {
        Err(Error::unknown_node(&stored.state.name))
    }
}

impl Service {
    /// The rules, and the node with what they read of it. An unknown node is blank.
    pub(super) async fn look_up(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<(Arc<Current>, StoredNode)> {
        let current = self.current(caller).await?;
        let mut stored = self
            .read()
            .await?
            .node(&name.parse()?, &current.projection)
            .await?;
        self.freshen(&current, &mut stored, caller.now());
        Ok((current, stored))
    }

    pub async fn node(&self, permit: &Permit<Read>, name: &str) -> Result<NodeDetail> {
        let (current, stored) = self.look_up(permit, name).await?;
        let decision = current
            .rules
            .decide(&stored.state.subject(), stored.state.node.main_tool());
        Ok(detail(
            &current.rules,
            existing(stored)?,
            &decision,
            permit.hidden(&current),
            permit.now(),
        ))
    }

    pub async fn facts(&self, permit: &Permit<Read>, name: &str) -> Result<Facts> {
        let current = self.current(permit).await?;
        let state = existing(
            self.read()
                .await?
                .node(&name.parse()?, &Projection::everything())
                .await?,
        )?
        .state;
        let gathered_at = |tool: Tool| {
            state.node.contact[tool]
                .report
                .as_ref()
                .map(|report| report.gathered_at)
        };
        let shown = |root, mut tree: Option<Value>| {
            tree.iter_mut()
                .for_each(|tree| permit.hidden(&current).hide_tree(root, tree));
            tree
        };
        Ok(Facts {
            facts_gathered_at: gathered_at(Tool::Puppet),
            grains_gathered_at: gathered_at(Tool::Salt),
            name: state.name,
            facts: shown(Root::Facts, state.reported.puppet),
            grains: shown(Root::Grains, state.reported.salt),
            trusted: shown(Root::Trusted, state.node.trusted),
        })
    }

    pub async fn explain(
        &self,
        permit: &Permit<Read>,
        name: &str,
        tool: Option<Tool>,
    ) -> Result<Explanation> {
        let (current, stored) = self.look_up(permit, name).await?;
        let (rules, hidden) = (&current.rules, permit.hidden(&current));
        let tool = tool.unwrap_or_else(|| stored.state.node.main_tool());
        let last = self
            .read()
            .await?
            .history_entry(&stored.state.name, tool, None)
            .await?;
        let mut last = Vec::from_iter(last.filter(|_| stored.state.node.served(tool).is_some()));
        self.redact_history(permit, &mut last).await?;
        let explained = rules.explain(&stored.state.subject(), tool, hidden);
        let mut answer = rules.answer(&stored.state.subject(), &explained.decision);
        hidden.hide_content(&mut answer);
        Ok(Explanation {
            known: stored.exists,
            node: detail(rules, stored, &explained.decision, hidden, permit.now()),
            tool,
            policy_version: current.stored.version,
            overridden: explained.decision.overridden,
            rules: explained.groups,
            origins: explained.origins,
            answer,
            placed_by: last.pop().map(|entry| entry.placement.placed_by),
            now: permit.now(),
        })
    }
}
