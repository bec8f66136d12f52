//! What nodes would be told now, to hold against another classifier. Looking never counts as a check-in.

use std::collections::BTreeMap;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::rule::{Path, Root};
use crate::service::{Administer, Error, Permit, Redacted, Result, compute};
use crate::store;
use crate::store::StoredNode;
use crate::wire::transfer::{Answers, MAX_ANSWERS_A_REQUEST, WouldGet};

pub(crate) async fn answers(
    permit: &Permit<Administer>,
    names: Vec<NodeName>,
) -> Result<Redacted<Answers>> {
    if names.len() > MAX_ANSWERS_A_REQUEST {
        let detail = format!("there are more names than the limit of {MAX_ANSWERS_A_REQUEST}");
        return Err(Error::too_large(detail));
    }
    let rules = permit.rules().await?;
    let agents_choice = Path::keyed(Root::Facts, "agent_specified_environment");
    let projection = rules.projection_with(std::slice::from_ref(&agents_choice));
    let rows = permit.read().await?.rows_named(&names, &projection).await?;
    let known: Vec<_> = rows
        .iter()
        .map(|row| row.decode(&projection))
        .collect::<store::Result<_>>()?;
    let blank = names.into_iter().map(StoredNode::unknown);
    let mut nodes = BTreeMap::new();
    for mut stored in blank.chain(known) {
        permit.kernel.freshen(&rules, &mut stored, permit.now());
        nodes.insert(stored.state.name.clone(), stored.state);
    }
    compute(move || {
        let items = nodes.into_iter().map(|(name, state)| {
            let subject = state.subject();
            let decision = rules.decide(&subject, Tool::Puppet);
            let chosen = subject.value(&agents_choice);
            WouldGet {
                name,
                source: decision.winner.source,
                answer: rules.answer(&subject, &decision),
                agent_environment: chosen.and_then(|it| it.as_str()).map(str::to_owned),
                runs_puppet: state.node.main_tool() == Tool::Puppet && !state.node.is_destroyed(),
            }
        });
        Answers {
            items: items.collect(),
        }
    })
    .await
    .map(|answers| permit.reveal(answers))
}
