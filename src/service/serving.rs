//! Puts an answer on record before it is sent, if it differs from the last one served.

use std::collections::BTreeSet;

use serde_json::Value;

use super::edit::NodeEdit;
use super::replica::{Known, Mirror};
use super::rules::Current;
use super::sizes::answer_too_large;
use super::{Error, ErrorKind, Result};
use crate::engine::answer::{MAX_ANSWER_CHARACTERS, differences};
use crate::engine::answer_id::{AnswerId, groups_id};
use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::{Decision, Rules};
use crate::engine::names::{EnvName, quoted};
use crate::engine::node::{Node, Served};
use crate::engine::policy::{DEFAULTS, Group, WithoutFacts};
use crate::engine::status::Source;
use crate::engine::transitions::NodeState;
use crate::store::Session;
use crate::wire::events::EventDetail;
use crate::wire::nodes::{HistoryEntry, Placement};

/// An answer that may be sent.
pub(super) struct Prepared {
    pub known: Known,
    decision: Decision,
    answer: Value,
    json: String,
    id: AnswerId,
    groups: Vec<String>,
}

impl Prepared {
    pub fn new(
        rules: &Rules,
        state: &NodeState,
        decision: Decision,
        mirror: &Mirror,
    ) -> Result<Self> {
        let source = decision.winner.source;
        if source == Source::Provisional && rules.policy.without_facts == WithoutFacts::Refuse {
            let (what, group) = (
                decision.tool.root().word(),
                quoted(decision.winner.group.as_deref().unwrap_or_default()),
            );
            let detail = format!(
                "`{}` has no cached {what}, which the group {group} needs to decide its environment",
                state.name
            );
            return Err(Error::new(ErrorKind::Conflict, detail).remedy(format!(
                "send its {what}; the policy says `without_facts: refuse`"
            )));
        }
        let answer = rules.answer(&state.subject(), &decision);
        let json = answer.to_string();
        let id = AnswerId::of(&json);
        let packed = mirror.pack(id, &json).map_err(Error::internal)?;
        if packed.characters() > MAX_ANSWER_CHARACTERS {
            return Err(answer_too_large(
                &quoted(state.name.as_str()),
                packed.characters(),
            ));
        }
        let groups = rules.matched_names(&decision.selection);
        Ok(Self {
            known: Known {
                answer: packed,
                source,
            },
            decision,
            answer,
            json,
            id,
            groups,
        })
    }

    /// Whether the node's record already has this answer, for these reasons.
    pub fn was_served(&self, node: &Node) -> bool {
        let winner = &self.decision.winner;
        node.served(self.decision.tool).is_some_and(|served| {
            (
                served.answer,
                served.source,
                &served.environment,
                served.groups,
            ) == (
                self.id,
                winner.source,
                &winner.environment,
                groups_id(&self.groups),
            )
        })
    }
}

impl NodeEdit<'_> {
    /// Records the answer as served to `to`, and says whether it takes the node out of an environment.
    pub async fn serve(
        &mut self,
        session: &mut Session,
        current: &Current,
        prepared: Prepared,
        to: &Signature,
    ) -> Result<bool> {
        let (tool, winner) = (prepared.decision.tool, &prepared.decision.winner);
        let contact = &mut self.state.node.contact[tool];
        let moved_by = contact
            .moved_by
            .take()
            .filter(|pending| pending.environment == winner.environment)
            .map(|pending| pending.cause);
        let changed_by = contact
            .changed_by
            .take()
            .filter(|pending| pending.answer == prepared.id)
            .map(|pending| pending.cause);
        // A renewed pin changes no answer, but belongs in the history under its new owner and reason.
        let is_renewed = moved_by
            .as_ref()
            .is_some_and(|cause| cause.kind == "pin.set");
        if prepared.was_served(&self.state.node) && !is_renewed {
            return Ok(false);
        }
        let previous = match self.state.node.served(tool) {
            Some(_) => session.history_entry(&self.state.name, tool, None).await?,
            None => None,
        };
        let stays = previous.as_ref().filter(|entry| {
            (&entry.placement.environment, entry.placement.source)
                == (&winner.environment, Some(winner.source))
                && !is_renewed
        });
        let noted = if stays.is_some() {
            changed_by.or(moved_by)
        } else {
            moved_by
        };
        let mut cause = match (noted, &previous) {
            (Some(cause), _) => cause,
            (None, Some(previous)) => {
                policy_cause(session, current, previous, &prepared, stays.is_none()).await?
            }
            (None, None) => first_cause(&self.state.node, winner.source, to),
        };
        let mut deciding =
            self.rules
                .deciding_values(&self.state.subject(), winner.source, &self.selection);
        deciding.retain(|value| {
            stays.is_none() && cause.facts.iter().all(|change| change.path != value.path)
        });
        cause.facts.extend(deciding);

        let has_moved = self.record_answer(previous.as_ref(), &prepared, &cause, to)?;
        let placement = Placement {
            environment: winner.environment.clone(),
            source: Some(winner.source),
            group: winner.group.clone(),
            groups: prepared.groups,
            placed_by: stays
                .map_or(&cause, |entry| &entry.placement.placed_by)
                .clone(),
            cause,
        };
        self.batch.remember(
            &self.state.name,
            tool,
            Some((prepared.id, &prepared.json)),
            &placement,
        )?;
        let (source, groups) = (winner.source, groups_id(&placement.groups));
        self.state.node.contact[tool].served = Some(Served {
            answer: prepared.id,
            environment: placement.environment,
            source,
            groups,
        });
        self.concerns_replicas = true;
        Ok(has_moved)
    }

    fn record_answer(
        &mut self,
        previous: Option<&HistoryEntry>,
        prepared: &Prepared,
        cause: &Cause,
        to: &Signature,
    ) -> Result<bool> {
        let (old_answer, winner) = (
            previous.and_then(|entry| entry.answer.as_ref()),
            &prepared.decision.winner,
        );
        if old_answer == Some(&prepared.answer) {
            return Ok(false);
        }
        let sent = |answer: &Value| answer.get("environment")?.as_str()?.parse::<EnvName>().ok();
        let (old_sent, new_sent) = (old_answer.and_then(sent), sent(&prepared.answer));
        let is_move = new_sent.is_some() && old_sent != new_sent;
        let has_moved = is_move && old_sent.is_some();
        let ours = (
            previous.and_then(|entry| entry.placement.environment.clone()),
            winner.environment.clone(),
        );
        // When only `saltenvs` changed, holdfast's names would show no move.
        let (from, destination) = if is_move && ours.0 == ours.1 {
            (old_sent, new_sent)
        } else {
            ours
        };
        let detail = EventDetail {
            from,
            to: destination,
            cause: Some(cause.kind.clone()),
            caused_at: Some(cause.by.at),
            tool: Some(prepared.decision.tool),
            source: Some(winner.source),
            group: winner.group.clone(),
            served_to: Some(to.actor.clone()),
            facts: cause.facts.clone(),
            changes: old_answer
                .map(|old| differences(old, &prepared.answer))
                .unwrap_or_default(),
            ..EventDetail::default()
        };
        self.record(
            if is_move {
                "node.moved"
            } else {
                "node.changed"
            },
            &cause.by,
            detail,
        )?;
        Ok(has_moved)
    }
}

/// A pin or an assignment made before a tool's first request is what places the node.
fn first_cause(node: &Node, source: Source, asker: &Signature) -> Cause {
    let (kind, by) = match (source, &node.pin, &node.assigned_by) {
        (Source::Pin, Some(pin), _) => (
            "pin.set",
            Signature {
                actor: pin.owner.clone(),
                at: pin.created_at,
                reason: pin.reason.clone(),
            },
        ),
        (Source::Assignment, _, Some(by)) => ("assignment.set", by.clone()),
        _ => ("first_contact", asker.clone()),
    };
    Cause {
        kind: kind.to_owned(),
        by,
        facts: Vec::new(),
    }
}

/// Nothing about the node explains the change, so the rules do: the latest version that touched a group
/// concerned, or else a list of environments.
async fn policy_cause(
    session: &mut Session,
    current: &Current,
    previous: &HistoryEntry,
    prepared: &Prepared,
    is_move: bool,
) -> Result<Cause> {
    let (old, winner) = (&previous.placement, &prepared.decision.winner);
    let groups: BTreeSet<&str> = if is_move {
        let named = [&old.group, &winner.group]
            .into_iter()
            .flatten()
            .map(String::as_str);
        named
            .chain((old.group.is_none() || winner.group.is_none()).then_some(DEFAULTS))
            .collect()
    } else {
        old.groups
            .iter()
            .chain(&prepared.groups)
            .map(String::as_str)
            .chain([DEFAULTS])
            .collect()
    };
    let touched = session
        .version_that_touched(previous.policy_version, &Vec::from_iter(groups), is_move)
        .await?;
    let finds_its_environment = |group: &Group| {
        winner.group.as_deref() == Some(group.name()) && group.written.environment_from.is_some()
    };
    let synced = if is_move
        && (touched.is_none()
            || current
                .rules
                .policy
                .groups()
                .iter()
                .any(finds_its_environment))
    {
        session
            .last_sync_after(touched.as_ref().map_or(previous.since, |by| by.at))
            .await?
    } else {
        None
    };
    let (kind, by) = match synced {
        Some(by) => ("environments.synced", by),
        None => (
            "policy.applied",
            touched.unwrap_or_else(|| current.stored.signature.clone()),
        ),
    };
    Ok(Cause {
        kind: kind.to_owned(),
        by,
        facts: Vec::new(),
    })
}
