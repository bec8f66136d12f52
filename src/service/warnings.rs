//! What about a node needs attention.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Ask, Error, Permit, Result, Service};
use crate::engine::classify::{Decision, Rules};
use crate::engine::holds::Hold;
use crate::engine::names::quoted;
use crate::engine::node::Tool;
use crate::engine::status::{Source, WarningKind};
use crate::engine::transitions::NodeState;
use crate::wire::nodes::Warning;
use crate::wire::reports::Checks;
use crate::wording::words;

/// How long a returned name stays flagged.
const RETURN_IS_RECENT: TimeDelta = TimeDelta::days(7);

fn describe_hold(hold: &Hold) -> String {
    let refused = words::joined(hold.refused.iter().map(|name| format!("`{name}`")));
    let facts = words::joined(hold.facts.keys().map(|path| quoted(path)));
    let because = if facts.is_empty() {
        String::new()
    } else {
        format!(", because these differ by environment: {facts}")
    };
    format!(
        "held in `{}`: its rules loop through {refused}{because}",
        hold.environment
    )
}

pub(super) fn warnings(
    rules: &Rules,
    state: &NodeState,
    decision: &Decision,
    now: DateTime<Utc>,
) -> Vec<Warning> {
    let (node, tool) = (&state.node, decision.tool);
    let mut found = Vec::new();
    let mut warn = |kind: WarningKind, message: String| {
        found.push(Warning {
            kind: kind.as_str().to_owned(),
            message,
        })
    };
    if let Some(hold) = node.hold() {
        warn(WarningKind::Held, describe_hold(hold));
    }
    if let Some(name) = rules
        .tools_environment(decision)
        .filter(|name| rules.deployed.lacks(tool, name))
    {
        warn(
            WarningKind::Undeployed,
            format!(
                "the environment `{name}` is not on the list of those deployed for {}",
                tool.as_str()
            ),
        );
    }
    if node.contact[tool].report.is_none()
        && (node.served(tool).is_some() || decision.winner.source == Source::Provisional)
    {
        warn(
            WarningKind::NoFacts,
            format!(
                "it has never reported {0}, so rules on {0} do not match",
                tool.root().word()
            ),
        );
    }
    if rules.misses_trusted(&state.subject()) {
        warn(WarningKind::NoTrusted, "rules read `trusted`, which this node lacks; only the native terminus and PuppetDB supply it".to_owned());
    }
    if let Some(at) = node
        .machine
        .as_ref()
        .and_then(|machine| machine.returned_at)
        .filter(|at| now - *at < RETURN_IS_RECENT)
    {
        let when = at.format("%Y-%m-%d %H:%M UTC");
        warn(
            WarningKind::Returned,
            format!(
                "this name came back at {when} after its machine was destroyed; any pin or assignment still applies"
            ),
        );
    }
    found
}

impl Service {
    /// What a compiler may know in order to check its own set-up. It holds no fact's value.
    pub async fn checks(&self, permit: &Permit<Ask>, name: &str) -> Result<Checks> {
        if !permit.view.is_up {
            return Err(Error::outage());
        }
        let (current, stored) = self.look_up(permit, name).await?;
        let rules = &current.rules;
        let decision = rules.decide(&stored.state.subject(), Tool::Puppet);
        let chosen = self.read().await?.chosen_environments().await?;
        let mut environments = BTreeSet::from_iter(chosen);
        environments.extend(rules.policy.group_environments().into_iter().cloned());
        environments.insert(rules.policy.default_environment.clone());
        environments.extend(decision.winner.environment.clone());
        Ok(Checks {
            warnings: warnings(rules, &stored.state, &decision, permit.now()),
            environments: environments.into_iter().collect(),
        })
    }
}
