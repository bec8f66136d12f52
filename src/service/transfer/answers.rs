//! What nodes would be told now, to hold against another classifier. Looking never counts as a check-in.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::rule::{Path, Root};
use crate::engine::weight;
use crate::kernel::scan::{self, Scanned};
use crate::service::{Administer, Error, Permit, Redacted, Result};
use crate::wire::transfer::{Answers, MAX_ANSWERS_A_REQUEST, WouldGet};

const MAX_ANSWERS_WEIGHT: usize = 96 << 20;

pub(crate) async fn answers(
    permit: &Permit<Administer>,
    names: Vec<NodeName>,
) -> Result<Redacted<Answers>> {
    answers_for(permit, names, Tool::Puppet).await
}

pub(crate) async fn answers_for(
    permit: &Permit<Administer>,
    names: Vec<NodeName>,
    tool: Tool,
) -> Result<Redacted<Answers>> {
    if names.len() > MAX_ANSWERS_A_REQUEST {
        let detail = format!("there are more names than the limit of {MAX_ANSWERS_A_REQUEST}");
        return Err(Error::too_large(detail));
    }
    let rules = permit.rules().await?;
    let agents_choice = Path::keyed(Root::Facts, "agent_specified_environment");
    let projection = rules.projection_with(std::slice::from_ref(&agents_choice));
    let names = Vec::from_iter(BTreeSet::from_iter(names));
    let (mut items, mut total) = (Vec::new(), 0);
    let add = |node: Scanned| {
        let mut stored = node
            .map_err(|name| {
                let detail = format!("a stored record is unreadable: that of the node `{name}`");
                Error::internal(detail).remedy("leave it out, forget it, or upgrade this replica")
            })?
            .stored;
        permit.kernel.freshen(&rules, &mut stored, permit.now());
        let (state, subject) = (&stored.state, stored.state.subject());
        let decision = rules.decide(&subject, tool);
        let answer = rules.answer(&subject, &decision);
        total += weight::of(&answer);
        if total > MAX_ANSWERS_WEIGHT && !items.is_empty() {
            return Err(Error::too_large(
                "the answers together are larger than the limit of 96 MiB",
            )
            .remedy("ask about fewer nodes at a time"));
        }
        items.push(WouldGet {
            name: state.name.clone(),
            source: decision.winner.source,
            answer,
            agent_environment: subject
                .value(&agents_choice)
                .and_then(Value::as_str)
                .map(str::to_owned),
            runs_puppet: state.node.main_tool() == Tool::Puppet && !state.node.is_destroyed(),
            runs_salt: state.node.tools().any(|it| it == Tool::Salt) && !state.node.is_destroyed(),
        });
        Ok(true)
    };
    let _turn = permit.kernel.memory.heavy().await;
    scan::named(&permit.kernel, &names, &projection, add).await?;
    Ok(permit.reveal(Answers { items }))
}
