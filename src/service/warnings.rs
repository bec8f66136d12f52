//! What about a node needs attention.

use super::{Ask, Error, Permit, Result, Service};
use crate::engine::classify::{Decision, Rules, Source};
use crate::engine::holds::Hold;
use crate::engine::names::quoted;
use crate::engine::node::{SILENT_AFTER, Tool};
use crate::engine::transitions::NodeState;
use crate::wire::nodes::Warning;
use crate::wire::reports::Checks;

/// A returned name stays flagged for a week.
const RETURN_DAYS: i32 = 7;

fn describe_hold(hold: &Hold) -> String {
    let list = |names: Vec<String>| names.join(", ");
    let refused = list(
        hold.refused
            .iter()
            .map(|name| format!("`{name}`"))
            .collect(),
    );
    let facts = list(hold.facts.keys().map(|path| quoted(path)).collect());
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
    now: chrono::DateTime<chrono::Utc>,
) -> Vec<Warning> {
    let (node, tool) = (&state.node, decision.tool);
    let mut found = Vec::new();
    let mut warn = |kind: &str, message: String| {
        found.push(Warning {
            kind: kind.to_owned(),
            message,
        })
    };
    if let Some(hold) = node.hold() {
        warn("held", describe_hold(hold));
    }
    if let Some(name) = rules
        .tools_environment(decision)
        .filter(|name| rules.deployed.lacks(tool, name))
    {
        warn(
            "undeployed",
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
            "no_facts",
            format!(
                "it has never reported {0}, so rules on {0} do not match",
                tool.root().word()
            ),
        );
    }
    if rules.misses_trusted(&state.subject()) {
        warn("no_trusted", "rules read `trusted`, which this node lacks; only the native terminus and PuppetDB supply it".to_owned());
    }
    if let Some(at) = node
        .machine
        .as_ref()
        .and_then(|machine| machine.returned_at)
        .filter(|at| now - *at < SILENT_AFTER * RETURN_DAYS)
    {
        let when = at.format("%Y-%m-%d %H:%M UTC");
        warn(
            "returned",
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
        let mut environments: std::collections::BTreeSet<_> = self
            .read()
            .await?
            .chosen_environments()
            .await?
            .into_iter()
            .collect();
        environments.extend(
            rules
                .policy
                .group_environments()
                .into_iter()
                .chain([&rules.policy.default_environment])
                .cloned(),
        );
        environments.extend(decision.winner.environment.clone());
        Ok(Checks {
            warnings: warnings(rules, &stored.state, &decision, permit.now()),
            environments: environments.into_iter().collect(),
        })
    }
}
