//! The one way in for facts and grains: from agents, from Foreman's uploads and from imports.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::facts::Clock;
use super::memory::{BATCH_WEIGHT, Pace};
use super::{IncomingFacts, Kernel, NodeEdit, Result, Transaction};
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::transitions::Gathering;
use crate::store::{Pool, StoredNode};
use crate::wire::events::kinds::{EventData, FactBatch, replaced};
use crate::wire::nodes::classify::ReportOutcome;
use crate::wire::transfer::Receipt;

pub(crate) enum Origin<'a> {
    /// Sent with a request for an answer, under this certname or minion id.
    Agent(Tool, &'a str),
    /// Foreman's script, which asks for the answer in a later request, if at all.
    Upload,
    /// Imported outside a run. The text names the source in the event.
    Import(Tool, Option<String>),
}

pub(crate) struct Intake<'a> {
    pub origin: Origin<'a>,
    pub by: Signature,
    /// Ages count from here, so that a wait for locks makes no facts look newer.
    pub arrived: DateTime<Utc>,
    pub dry_run: bool,
}

/// A node that has been offered facts.
pub(super) struct Offered {
    pub edit: NodeEdit,
    pub outcome: Option<ReportOutcome>,
    /// Whether its facts or its trusted data were replaced.
    pub is_updated: bool,
    /// Whether an import takes it out of the environment that it was served.
    pub moves: bool,
}

impl Intake<'_> {
    pub(super) fn tool(&self) -> Tool {
        match self.origin {
            Origin::Agent(tool, _) | Origin::Import(tool, _) => tool,
            Origin::Upload => Tool::Puppet,
        }
    }

    /// Stores facts that come without a request for an answer. An unreadable node fails alone.
    pub async fn store(
        &self,
        kernel: &Kernel,
        pool: Pool,
        facts: &BTreeMap<&NodeName, &IncomingFacts>,
    ) -> Result<BTreeMap<NodeName, Result<Receipt>>> {
        let names = Vec::from_iter(facts.keys().copied().cloned());
        let mut transaction = Transaction::for_nodes(kernel, pool, &names, self.dry_run).await?;
        let (mut receipts, mut updated) = (BTreeMap::new(), Vec::new());
        let (mut rest, mut pace) = (names.as_slice(), Pace::new());
        while !rest.is_empty() {
            let mut room = BATCH_WEIGHT * 4;
            let fitting = pace.front(rest).iter().take_while(|name| {
                let weight = facts.get(name).map_or(0, |facts| facts.weight());
                let fits = room > 0;
                room = room.saturating_sub(weight);
                fits
            });
            let rows = transaction.lock(&rest[..fitting.count()]).await?;
            let (mut nodes, mut texts, batch) = (Vec::new(), Vec::new(), rest);
            rest = &rest[rows.len()..];
            pace.took(rows.len());
            for (row, name) in rows.into_iter().zip(batch) {
                match row.decode(&transaction.rules.projection) {
                    Ok(stored) => {
                        nodes.push((stored, facts.get(name).copied()));
                        texts.push(row.record);
                    }
                    Err(error) => drop(receipts.insert(name.clone(), Err(error.into()))),
                }
            }
            // Read after the locks: facts stored during the wait would seem to be from the future, and be replaced.
            (_, transaction.now) = transaction.connection.rules_stamp().await?;
            let offered = self.offer(&mut transaction, nodes).await?;
            for (offered, text) in offered.into_iter().zip(texts) {
                let (name, moves) = (offered.edit.state.name.clone(), offered.moves);
                if offered.is_updated {
                    transaction.save(offered.edit, text.as_deref())?;
                    updated.push(name.clone());
                }
                let receipt = Receipt {
                    outcome: offered.outcome,
                    error: None,
                    moves,
                };
                receipts.insert(name, Ok(receipt));
                transaction.write_if_full().await?;
            }
        }
        if let (Origin::Import(_, origin), [first, others @ ..]) =
            (&self.origin, updated.as_slice())
        {
            let node = others.is_empty().then(|| first.clone());
            let batch = FactBatch {
                origin: origin.clone(),
                nodes: updated,
            };
            let event = EventData::FactsImported(replaced(None, Some(batch)));
            transaction.record(&event, &self.by, node)?;
        }
        transaction.commit().await?;
        Ok(receipts)
    }

    /// Stores the facts that are new enough, and opens each locked node with what follows from them.
    pub(super) async fn offer(
        &self,
        transaction: &mut Transaction<'_>,
        mut nodes: Vec<(StoredNode, Option<&IncomingFacts>)>,
    ) -> Result<Vec<Offered>> {
        let (tool, rules) = (self.tool(), transaction.rules.clone());
        let clock = Clock {
            arrived: self.arrived,
            now: transaction.now,
        };
        let judge = |(stored, facts): &(StoredNode, Option<&IncomingFacts>)| {
            Some((*facts)?.judge(stored, tool, clock))
        };
        let outcomes = Vec::from_iter(nodes.iter().map(judge));
        let accepted = (nodes.iter().zip(&outcomes))
            .filter(|(_, outcome)| **outcome == Some(ReportOutcome::Stored))
            .filter_map(|((stored, facts), _)| {
                Some((&stored.state.name, (*facts)?.values.as_ref()?.get()))
            });
        let is_rehearsed = transaction.is_dry_run();
        transaction.has_written |= outcomes.contains(&Some(ReportOutcome::Stored));
        let (connection, projection) = (&mut transaction.connection, &rules.projection);
        let mut new_values = match Vec::from_iter(accepted).as_slice() {
            // For one node, the statement that stores its facts also gives the old ones.
            [(name, json)] if nodes.len() == 1 && !is_rehearsed => {
                let run = nodes[0].1.and_then(|facts| facts.run.as_deref());
                let (old, new) = connection
                    .store_report(name, tool, (json, run), projection)
                    .await?;
                let (name, state) = (name.to_string(), &mut nodes[0].0.state);
                state.reported[tool] = state.node.contact[tool].report.as_ref().map(|_| old);
                HashMap::from([(name, new)])
            }
            accepted => {
                connection
                    .import_facts(tool, accepted, projection, is_rehearsed)
                    .await?
            }
        };
        let mut offered = Vec::with_capacity(nodes.len());
        for ((mut stored, facts), outcome) in nodes.into_iter().zip(outcomes) {
            let state = &mut stored.state;
            for tool in Tool::BOTH {
                if state.node.contact[tool].report.is_some() && state.reported[tool].is_none() {
                    state.reported[tool] =
                        Some(connection.facts(&state.name, tool, projection).await?);
                }
            }
            let values = new_values.remove(state.name.as_str());
            let mut edit = NodeEdit::open(rules.clone(), stored, clock.now)?;
            let placed = |edit: &NodeEdit| {
                let is_import = matches!(self.origin, Origin::Import(..));
                is_import.then(|| edit.decide(tool).winner.environment)?
            };
            let was = placed(&edit);
            let is_updated = match facts.zip(outcome) {
                Some(report) => self.take(&mut edit, report, values)?,
                None => false,
            };
            let (is, served) = (placed(&edit), edit.state.node.served_environment(tool));
            let moves = is != was && served.is_some() && served != is.as_ref();
            offered.push(Offered {
                edit,
                outcome,
                is_updated,
                moves,
            });
            tokio::task::consume_budget().await;
        }
        Ok(offered)
    }

    /// `values` are the wanted parts of the facts, if those were stored. Says whether they or the trusted data were.
    pub(super) fn take(
        &self,
        edit: &mut NodeEdit,
        (facts, outcome): (&IncomingFacts, ReportOutcome),
        values: Option<Value>,
    ) -> Result<bool> {
        let is_updated = self.take_trusted(edit, facts, outcome)? || values.is_some();
        values.map_or(Ok(()), |values| self.take_values(edit, facts, values))?;
        Ok(is_updated)
    }

    /// Says whether the trusted data changed.
    fn take_trusted(
        &self,
        edit: &mut NodeEdit,
        facts: &IncomingFacts,
        outcome: ReportOutcome,
    ) -> Result<bool> {
        let old = &edit.state.node.trusted;
        let counts = match outcome {
            ReportOutcome::Stored | ReportOutcome::Empty => true,
            // A duplicate may add what its first copy lacked.
            ReportOutcome::Duplicate => old.is_none(),
            // PuppetDB lags behind the facts that `enc` sends, and is the only source of trusted data for those nodes.
            ReportOutcome::Older => old.is_none() && matches!(self.origin, Origin::Import(..)),
            ReportOutcome::Forgotten => false,
        };
        let new = facts
            .trusted()
            .filter(|new| counts && old.as_ref() != Some(new));
        if new.is_none() {
            return Ok(false);
        }
        let before = edit.snapshot();
        edit.state.node.trusted = new;
        edit.reclassify(&before);
        edit.conclude(&before, "trusted", &self.by).map(|()| true)
    }

    fn take_values(&self, edit: &mut NodeEdit, facts: &IncomingFacts, values: Value) -> Result<()> {
        let (tool, before) = (self.tool(), edit.snapshot());
        let node = &before.state.node;
        // Only facts from a Puppet run can show a loop.
        let (cause, is_from_run) = match self.origin {
            Origin::Agent(Tool::Puppet, _) => ("facts", true),
            Origin::Agent(Tool::Salt, id) => {
                edit.state.node.minion_id = Some(id.to_owned());
                ("grains", false)
            }
            // An agent that was never told of the last move has not made it, so `--push-facts` alone is no loop.
            Origin::Upload => {
                let was_told =
                    node.served_environment(tool) == edit.decide(tool).winner.environment.as_ref();
                ("facts", was_told || node.contact[tool].report.is_none())
            }
            Origin::Import(..) => ("import", false),
        };
        edit.state.node.contact[tool].report = Some(facts.stamp(self.arrived));
        edit.state.reported[tool] = Some(values);
        if !is_from_run {
            edit.reclassify(&before);
            return edit.conclude(&before, cause, &self.by);
        }
        if edit.state.reported != before.state.reported {
            edit.selection = edit.rules.select(&edit.state.subject());
        }
        let gathering = Gathering {
            collected_in: facts.collected_in.clone(),
            run: facts.run.clone(),
            at: edit.now,
        };
        let earlier = (&before.state, &before.selection);
        edit.rules
            .follow_report(earlier, &mut edit.state, &edit.selection, gathering);
        edit.conclude(&before, cause, &self.by)
    }
}
