//! Puts an answer on record before it is sent, if it differs from the last one served.

use serde_json::Value;

use super::credit::AnswerChange;
use super::mirror::{AnswerCache, CachedAnswer};
use super::sizes::answer_too_large;
use super::{Error, Kernel, NodeEdit, Result};
use crate::engine::answer::{MAX_ANSWER_CHARACTERS, MAX_CHANGES_WEIGHT, abridge, differences};
use crate::engine::answer_id::{AnswerId, groups_id};
use crate::engine::cause::{Cause, Signature};
use crate::engine::classify::{Decision, Rules};
use crate::engine::names::{EnvName, quoted};
use crate::engine::node::{Node, Served};
use crate::engine::policy::WithoutFacts;
use crate::engine::status::Source;
use crate::engine::transitions::NodeState;
use crate::engine::values;
use crate::store::Connection;
use crate::wire::events::kinds::{EventData, EventKind, NewAnswer};
use crate::wire::nodes::{HistoryEntry, Placement};

/// An answer that may be sent.
pub(crate) struct Prepared {
    pub cached: CachedAnswer,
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
        cache: &AnswerCache,
    ) -> Result<Self> {
        let source = decision.winner.source;
        if source == Source::Provisional && rules.policy.without_facts == WithoutFacts::Refuse {
            let what = decision.tool.root().word();
            let group = quoted(decision.winner.group.as_deref().unwrap_or_default());
            let detail = format!(
                "`{}` has no cached {what}, which the group {group} needs to decide its environment",
                state.name
            );
            return Err(Error::conflict(detail).remedy(format!(
                "send its {what}; the policy says `without_facts: refuse`"
            )));
        }
        let answer = rules.answer(&state.subject(), &decision);
        let json = answer.to_string();
        let id = AnswerId::of(&json);
        let packed = cache.pack(id, &json).map_err(Error::internal)?;
        if packed.characters() > MAX_ANSWER_CHARACTERS {
            let whose = quoted(state.name.as_str());
            return Err(answer_too_large(&whose, packed.characters()));
        }
        let groups = match source {
            Source::Freeze => Vec::new(),
            _ => rules.matched_names(&decision.selection),
        };
        Ok(Self {
            cached: CachedAnswer {
                answer: packed,
                source,
                revision: 0,
            },
            decision,
            answer,
            json,
            id,
            groups,
        })
    }

    /// Whether the node would change its groups while a fact that rules read is too large to load.
    pub fn is_guess(&self, rules: &Rules, state: &NodeState) -> bool {
        let served = state
            .node
            .served(self.decision.tool)
            .filter(|it| it.source != Source::Provisional);
        rules.oversized(&state.reported).is_some()
            && self.decision.winner.source != Source::Freeze
            && served.is_some_and(|it| it.groups != groups_id(&self.groups))
    }

    /// Whether the node's record already has this answer, for these reasons.
    pub fn was_served(&self, rules: &Rules, node: &Node) -> bool {
        let winner = &self.decision.winner;
        node.served(self.decision.tool).is_some_and(|served| {
            (served.answer, served.source) == (self.id, winner.source)
                && served.environment == winner.environment
                && served.groups == groups_id(&self.groups)
        }) && rules.has_admissions_for(node, &self.decision)
    }
}

/// Records the answer as served to `to`, and says whether it takes the node out of an environment.
pub(crate) async fn serve(
    kernel: &Kernel,
    edit: &mut NodeEdit,
    connection: &mut Connection,
    prepared: Prepared,
    to: &Signature,
) -> Result<bool> {
    let (tool, winner) = (prepared.decision.tool, &prepared.decision.winner);
    let contact = &mut edit.state.node.contact[tool];
    let moved_by = contact
        .moved_by
        .take()
        .filter(|it| it.environment == winner.environment);
    let changed_by = contact
        .changed_by
        .take()
        .filter(|it| it.answer == prepared.id);
    let [moved_by, changed_by] = [moved_by, changed_by].map(|it| Some(it?.cause));
    // A renewed pin changes no answer, but belongs in the history under its new owner and reason.
    let is_renewed = moved_by
        .as_ref()
        .is_some_and(|cause| cause.kind == EventKind::PinSet.as_str());
    if prepared.was_served(&edit.rules, &edit.state.node) && !is_renewed {
        return Ok(false);
    }
    let name = edit.state.name.clone();
    let previous = match edit.state.node.served(tool) {
        Some(_) => connection.history_entry(&name, tool, None).await?,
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
    let (mut cause, version) = match (noted, &previous) {
        (Some(cause), _) if cause.kind == EventKind::PolicyApplied.as_str() => {
            let version = connection.version_signed_at(cause.by.at).await?;
            (cause, version)
        }
        (Some(cause), _) => (cause, None),
        (None, Some(previous)) => {
            let change = AnswerChange {
                rules: &edit.rules,
                state: &edit.state,
                previous,
                decision: &prepared.decision,
                answer: &prepared.answer,
                groups: &prepared.groups,
                is_move: stays.is_none(),
            };
            change.cause(&kernel.past_policies, connection).await?
        }
        (None, None) => (first_cause(&edit.state.node, winner.source, to), None),
    };
    let mut deciding =
        edit.rules
            .deciding_values(&edit.state.subject(), winner.source, &edit.selection);
    deciding.retain(|value| {
        stays.is_none() && cause.facts.iter().all(|change| change.path != value.path)
    });
    cause.facts.extend(deciding);

    let has_moved = record_answer(edit, previous.as_ref(), &prepared, (&cause, version), to)?;
    let admissions = (edit.rules).admissions_after(&edit.state.node, &prepared.decision, edit.now);
    edit.state.node.set_admissions(tool, admissions);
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
    let answer = Some((prepared.id, prepared.json.as_str()));
    edit.batch.remember(&name, tool, answer, &placement)?;
    let (source, groups) = (winner.source, groups_id(&placement.groups));
    edit.state.node.contact[tool].served = Some(Served {
        answer: prepared.id,
        environment: placement.environment,
        source,
        groups,
    });
    Ok(has_moved)
}

fn record_answer(
    edit: &mut NodeEdit,
    previous: Option<&HistoryEntry>,
    prepared: &Prepared,
    (cause, version): (&Cause, Option<i64>),
    to: &Signature,
) -> Result<bool> {
    let old_answer = previous.and_then(|entry| entry.answer.as_ref());
    let winner = &prepared.decision.winner;
    if values::both_same(old_answer, Some(&prepared.answer)) {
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
    let mut changes = old_answer.map_or(Vec::new(), |old| differences(old, &prepared.answer));
    abridge(&mut changes, MAX_CHANGES_WEIGHT);
    let answer = NewAnswer {
        cause: cause.kind.clone(),
        caused_at: cause.by.at,
        caused_by_version: version,
        tool: prepared.decision.tool,
        source: winner.source,
        group: winner.group.clone(),
        served_to: to.actor.clone(),
        facts: cause.facts.clone(),
        changes,
    };
    let event = match is_move {
        true => EventData::NodeMoved(answer),
        false => EventData::NodeChanged(answer),
    };
    edit.record_move(&event, &cause.by, from, destination)?;
    Ok(has_moved)
}

/// A pin or an assignment made before a tool's first request is what places the node.
fn first_cause(node: &Node, source: Source, asker: &Signature) -> Cause {
    match (source, node.pin.clone(), &node.assigned_by) {
        (Source::Pin, Some(pin), _) => {
            let (actor, at, reason) = (pin.owner, pin.created_at, pin.reason);
            Cause::new(EventKind::PinSet.as_str(), Signature { actor, at, reason })
        }
        (Source::Assignment, _, Some(by)) => {
            Cause::new(EventKind::AssignmentSet.as_str(), by.clone())
        }
        _ => Cause::new("first_contact", asker.clone()),
    }
}
