//! Looking at one node. Looking never counts as a check-in.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::warnings::warnings;
use crate::engine::classify::{Decision, Rules};
use crate::engine::code::Code;
use crate::engine::doubts::facts_named;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::transitions::NodeState;
use crate::formats::policy::is_large;
use crate::kernel::ActiveRules;
use crate::kernel::memory::Turn;
use crate::service::environments::code::unknown_classes;
use crate::service::{Ask, Caller, Error, Permit, Read, Redacted, Result};
use crate::store::{NodeView, Projection, StoredNode};
use crate::wire::nodes::classify::Checks;
use crate::wire::nodes::{ContactSummary, Explanation, NodeDetail, NodeSummary, Warning};
use crate::wording::doubts;

pub(crate) fn summary(
    rules: (&Rules, &Code),
    view: &NodeView,
    decision: &Decision,
    now: DateTime<Utc>,
) -> NodeSummary {
    let (node, last_seen) = (&view.state.node, view.last_seen());
    NodeSummary {
        name: view.state.name.clone(),
        environment: decision.winner.environment.clone(),
        source: decision.winner.source,
        group: decision.winner.group.clone(),
        served: node.served_environment(decision.tool).cloned(),
        status: view.status(now),
        last_seen,
        pin: node.pin.clone(),
        overrides: node.overrides.clone(),
        warnings: warnings(rules, view, decision, now),
        values: Default::default(),
        placed_by: None,
    }
}

fn detail(
    (rules, code): (&Rules, &Code),
    view: NodeView,
    decision: &Decision,
    now: DateTime<Utc>,
) -> NodeDetail {
    let node = &view.state.node;
    let contact = |tool: Tool| ContactSummary {
        tool,
        gathered_at: node.contact[tool]
            .report
            .as_ref()
            .map(|report| report.gathered_at),
        served: node.served_environment(tool).cloned(),
        served_source: node.served(tool).map(|served| served.source),
        last_served_at: view.check_ins[tool]
            .as_ref()
            .map(|check_in| check_in.at)
            .or(node.served(tool).and(node.seen_at)),
        last_served_to: view.check_ins[tool]
            .as_ref()
            .map(|check_in| check_in.caller.to_string()),
    };
    NodeDetail {
        summary: summary((rules, code), &view, decision, now),
        groups: rules.matched_names(&decision.selection),
        contacts: Tool::BOTH
            .into_iter()
            .filter(|tool| node.contact[*tool].exists())
            .map(contact)
            .collect(),
        hold: node.hold().cloned(),
        assignment: view.stored.state.node.assignment,
        assigned_by: view.stored.state.node.assigned_by,
        machine: view.stored.state.node.machine,
    }
}

pub(crate) fn existing(stored: StoredNode) -> Result<StoredNode> {
    if stored.exists {
        Ok(stored)
    } else {
        Err(Error::unknown_node(&stored.state.name))
    }
}

pub(crate) async fn read(
    caller: &Caller,
    name: &str,
    projection: &Projection,
) -> Result<StoredNode> {
    let name = name.parse()?;
    Ok(caller.read().await?.node(&name, projection).await?)
}

/// The rules, and the node with what they read of it. An unknown node is blank.
pub(crate) async fn look_up(caller: &Caller, name: &str) -> Result<(Arc<ActiveRules>, NodeView)> {
    let rules = caller.rules().await?;
    let (name, projection) = (name.parse()?, rules.projection.clone().with_runs());
    let mut view = caller.read().await?.view(&name, &projection).await?;
    caller
        .kernel
        .freshen(&rules, &mut view.stored, caller.now());
    Ok((rules, view))
}

pub(crate) async fn node(permit: &Permit<Read>, name: &str) -> Result<Redacted<NodeDetail>> {
    let (rules, view) = look_up(permit, name).await?;
    let decision = rules.decide(&view.state.subject(), view.state.node.main_tool());
    if !view.exists {
        return Err(Error::unknown_node(&view.state.name));
    }
    let code = permit.kernel.code().await?;
    let detail = detail((&rules, &code), view, &decision, permit.now());
    Ok(permit.redact(&rules, detail))
}

/// These take a further look at the facts, so only an explanation has them.
async fn doubts_of(
    caller: &Caller,
    rules: &ActiveRules,
    state: &NodeState,
    decision: &Decision,
) -> Result<Vec<Warning>> {
    let subject = state.subject();
    let mut found = rules.misread_versions(&subject, caller.hidden(rules));
    let paths = facts_named(rules.parameter_names(&subject, decision).into_iter());
    if decision.tool == Tool::Puppet && state.reported.puppet.is_some() && !paths.is_empty() {
        let mut connection = caller.read().await?;
        let facts = connection
            .facts(&state.name, Tool::Puppet, &Projection::of(&paths))
            .await?;
        found.extend(rules.hidden_facts(&subject, decision, Some(&facts)));
    }
    let warning = |doubt| Warning {
        kind: doubts::kind(doubt).to_owned(),
        message: doubts::sentence(doubt),
    };
    Ok(found.iter().map(warning).collect())
}

pub(crate) async fn explain(
    permit: &Permit<Read>,
    name: &str,
    tool: Option<Tool>,
) -> Result<Redacted<Explanation>> {
    let _turn = permit.kernel.memory.read().await;
    let (rules, view) = look_up(permit, name).await?;
    let (state, mut placed_by) = (&view.state, None);
    let tool = tool.unwrap_or_else(|| state.node.main_tool());
    let last = permit
        .read()
        .await?
        .history_entry(&state.name, tool, None)
        .await?;
    if let Some(last) = last.filter(|_| state.node.served(tool).is_some()) {
        let last = permit.redact_records(last).await?.into_inner();
        placed_by = Some(last.placement.placed_by);
    }
    let code = permit.kernel.code().await?;
    let explained = rules.explain(&state.subject(), tool, permit.hidden(&rules));
    let doubts = doubts_of(permit, &rules, state, &explained.decision).await?;
    let mut explanation = Explanation {
        removed: rules.removed(&state.subject(), &explained.decision),
        answer: rules.answer(&state.subject(), &explained.decision),
        known: view.exists,
        node: detail((&rules, &code), view, &explained.decision, permit.now()),
        tool,
        policy_version: rules.stored.version,
        overridden: explained.decision.overridden,
        rules: explained.groups,
        origins: explained.origins,
        placed_by,
        now: permit.now(),
    };
    explanation.node.summary.warnings.extend(doubts);
    Ok(permit.redact(&rules, explanation))
}

/// What a compiler may know in order to check its own set-up. It holds no fact's value.
pub(crate) async fn checks(permit: &Permit<Ask>, name: &str) -> Result<Checks> {
    if !permit.view.is_up {
        return Err(Error::outage());
    }
    let (rules, view) = look_up(permit, name).await?;
    let decision = rules.decide(&view.state.subject(), Tool::Puppet);
    let chosen = permit.read().await?.chosen_environments().await?;
    let mut environments = BTreeSet::from_iter(chosen);
    environments.extend(rules.policy.group_environments().into_iter().cloned());
    environments.insert(rules.policy.default_environment.clone());
    environments.extend(decision.winner.environment.clone());
    let code = permit.kernel.code().await?;
    environments.retain(EnvName::suits_puppet);
    let mut groups = rules.policy.groups().iter();
    Ok(Checks {
        has_data: groups.any(|it| !it.written.data.is_empty())
            || view
                .state
                .node
                .assignment
                .iter()
                .any(|it| !it.data.is_empty()),
        unknown: unknown_classes(permit).await?,
        warnings: warnings((&rules, &code), &view, &decision, permit.now()),
        environments: environments.into_iter().collect(),
    })
}

/// For a page that holds several copies of a node's answer, which a large policy can make large.
pub(crate) async fn turn_for_page(permit: &Permit<Read>) -> Result<Turn> {
    let is_heavy = is_large(&permit.rules().await?.stored.document);
    Ok(permit.kernel.memory.heavy_if(is_heavy).await)
}
