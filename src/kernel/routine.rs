//! A short way for the usual report, in which no fact that rules read has changed: a read and one write, and no transaction.

use std::sync::Arc;

use super::facts::Clock;
use super::intake::Intake;
use super::{ActiveRules, IncomingFacts, Kernel, NodeEdit, Result};
use crate::store::{Connection, NodeRow, RoutineReport, StoredNode, record};
use crate::wire::nodes::classify::ReportOutcome;

/// A node that was read without a lock, and whose last answer is still right.
pub(super) struct Unlocked {
    pub connection: Connection,
    pub rules: Arc<ActiveRules>,
    pub row: NodeRow,
    pub stored: StoredNode,
}

impl Unlocked {
    /// Gives nothing, and changes nothing, if the report needs a transaction.
    pub async fn take(
        mut self,
        kernel: &Kernel,
        intake: &Intake<'_>,
        facts: &IncomingFacts,
    ) -> Result<Option<ReportOutcome>> {
        let (tool, now, node) = (intake.tool(), intake.arrived, &self.stored.state.node);
        // Only under the lock can a write that overtook this request be told from a clock that went back.
        let gathered_at = node.contact[tool].report.as_ref().map(|it| it.gathered_at);
        if gathered_at.max(node.seen_at).max(self.stored.forgotten_at) > Some(now) {
            return Ok(None);
        }
        let outcome = facts.judge(&self.stored, tool, Clock { arrived: now, now });
        let new = facts
            .values
            .as_deref()
            .filter(|_| outcome == ReportOutcome::Stored);
        let guess = new.and_then(|_| self.stored.state.reported[tool].clone());
        if new.is_some() && guess.is_none() {
            return Ok(None);
        }
        let mut edit = NodeEdit::open(self.rules.clone(), self.stored, now)?;
        intake.take(&mut edit, (facts, outcome), guess)?;
        if edit.must_be_published() {
            return Ok(None);
        }
        let Some(values) = new else {
            return Ok((!edit.is_changed()).then_some(outcome));
        };
        edit.state.node.seen_at = Some(now);
        let previous = self
            .row
            .record
            .as_deref()
            .map(|text| (text, &edit.original.state.node));
        let report = RoutineReport {
            before: &self.row,
            rules_stamp: self.rules.stamp,
            tool,
            facts: values,
            run: facts.run.as_deref(),
            record: record::encode(&edit.state.node, previous)?,
            seen_at: now,
        };
        let storing = self
            .connection
            .store_routine_report(report, &self.rules.projection);
        if storing.await? {
            return Ok(Some(outcome));
        }
        kernel.guesses.note_miss();
        Ok(None)
    }
}
