//! Imported facts. They serve no answer and count as no check-in.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::{Node, Tool};
use crate::service::changes::lock_for;
use crate::service::edit::NodeEdit;
use crate::service::events::general_event;
use crate::service::reports::Clock;
use crate::service::{Administer, Error, Permit, Report, Result, Service, inputs};
use crate::store::{Batch, Lane, NewEvent};
use crate::wire::events::EventDetail;
use crate::wire::migration::{FactImport, FactImportOptions, ImportedReport, Receipt};
use crate::wire::reports::{FactReport, ReportOutcome};

/// A checked report, with the node that it is about.
pub struct NamedReport {
    pub(super) name: NodeName,
    pub(super) report: Report,
}

impl TryFrom<ImportedReport> for NamedReport {
    type Error = Error;

    fn try_from(imported: ImportedReport) -> Result<Self> {
        let report = FactReport {
            facts: Some(imported.facts),
            trusted: imported.trusted,
            age: Some(imported.age),
            timestamp: imported.timestamp,
            ..FactReport::default()
        };
        Ok(Self {
            name: imported.name,
            report: report.try_into()?,
        })
    }
}

/// How a set of reports is taken in.
pub(super) struct Intake {
    pub lane: Lane,
    /// Ages count from its time, when the reports arrived, so that a wait for locks makes none look newer.
    pub by: Signature,
    pub origin: Option<String>,
    pub dry_run: bool,
}

impl Service {
    /// A report that could not be read gets its error back, and keeps no other out.
    pub async fn import_facts(
        &self,
        permit: &Permit<Administer>,
        reports: Vec<Result<NamedReport>>,
        options: FactImportOptions,
    ) -> Result<FactImport> {
        let intake = Intake {
            lane: Lane::Administration,
            by: permit.sign(options.reason)?,
            origin: inputs::reason(options.origin)?,
            dry_run: options.dry_run == Some(true),
        };
        let mut newest: BTreeMap<&NodeName, &Report> = BTreeMap::new();
        let gathered_at = |report: &Report| report.stamp(intake.by.at).gathered_at;
        for NamedReport { name, report } in reports.iter().flatten() {
            let worth = |report: &Report| (report.values.is_some(), gathered_at(report));
            let chosen = newest.entry(name).or_insert(report);
            if worth(report) > worth(chosen) {
                *chosen = report;
            }
        }
        let receipts = self.take_in(&newest, &intake).await?;
        let receipt = |line: &Result<NamedReport>| match line {
            Err(error) => Receipt {
                error: Some(error.detail.clone()),
                ..Receipt::default()
            },
            Ok(NamedReport { name, report }) => {
                let is_chosen = newest.get(name).is_some_and(|it| std::ptr::eq(*it, report));
                let own = receipts.get(name).filter(|_| is_chosen);
                own.cloned().unwrap_or(Receipt {
                    outcome: Some(ReportOutcome::Older),
                    ..Receipt::default()
                })
            }
        };
        Ok(FactImport {
            items: reports.iter().map(receipt).collect(),
        })
    }

    pub(super) async fn take_in(
        &self,
        reports: &BTreeMap<&NodeName, &Report>,
        intake: &Intake,
    ) -> Result<BTreeMap<NodeName, Receipt>> {
        let mut session = self
            .store
            .begin(intake.lane, lock_for(reports.len()))
            .await?;
        let (current, _) = self.locked_rules(&mut session).await?;
        let names: Vec<NodeName> = reports.keys().copied().cloned().collect();
        let locked = session.lock_nodes(&names, &current.projection).await?;
        // Read after the locks: a report stored during the wait would seem to be from the future, and be replaced.
        let (_, now) = session.rules_stamp().await?;
        let arrived = intake.by.at;
        let judged: Vec<_> = locked
            .into_iter()
            .filter_map(|stored| {
                let report = *reports.get(&stored.state.name)?;
                let outcome = report.judge(&stored, Tool::Puppet, Clock { arrived, now });
                Some((stored.state, report, outcome))
            })
            .collect();
        let accepted: Vec<_> = judged
            .iter()
            .filter(|(.., outcome)| *outcome == ReportOutcome::Stored)
            .filter_map(|(state, report, _)| Some((&state.name, report.values.as_ref()?.get())))
            .collect();
        let mut new_values = session
            .import_facts(&accepted, &current.projection, intake.dry_run)
            .await?;

        let (mut batch, mut receipts, mut changed) = (Batch::default(), BTreeMap::new(), vec![]);
        for (state, report, outcome) in judged {
            let name = state.name.clone();
            let values = new_values.remove(name.as_str());
            let trusted = new_trusted(report, &state.node, outcome);
            let mut moves = false;
            if values.is_some() || trusted.is_some() {
                let mut edit = NodeEdit::open(&current.rules, state, now, &mut batch)?;
                moves = edit.import(report, values, trusted, &intake.by)?;
                edit.save()?;
                changed.push(name.clone());
            }
            let receipt = Receipt {
                outcome: Some(outcome),
                error: None,
                moves,
            };
            receipts.insert(name, receipt);
            tokio::task::consume_budget().await;
        }
        if !changed.is_empty() && !intake.dry_run {
            batch.record(imported_event(intake, changed))?;
            self.publish(session, &batch).await?;
        }
        Ok(receipts)
    }
}

/// As for a live report, except that an older one may fill a gap too: PuppetDB always lags behind the facts
/// that `enc` sends, and is the only source of trusted data for those nodes.
fn new_trusted(report: &Report, node: &Node, outcome: ReportOutcome) -> Option<Value> {
    let trusted = match outcome {
        ReportOutcome::Older if node.trusted.is_none() => report.trusted.clone(),
        _ => report.trusted_for(node, outcome),
    };
    trusted.filter(|trusted| node.trusted.as_ref() != Some(trusted))
}

impl NodeEdit<'_> {
    /// Says whether the import takes the node out of the environment that it was served.
    fn import(
        &mut self,
        report: &Report,
        values: Option<Value>,
        trusted: Option<Value>,
        by: &Signature,
    ) -> Result<bool> {
        let tool = Tool::Puppet;
        let before = self.decide(tool).winner.environment;
        if let Some(trusted) = trusted {
            self.take_trusted(trusted, by)?;
        }
        if let Some(values) = values {
            self.take_report(tool, values, report.stamp(by.at), None, "import", by)?;
        }
        let after = self.decide(tool).winner.environment;
        let served = self.state.node.served_environment(tool);
        Ok(after != before && served.is_some() && served != after.as_ref())
    }
}

fn imported_event(intake: &Intake, nodes: Vec<NodeName>) -> NewEvent {
    let detail = EventDetail {
        after: Some(json!({"origin": intake.origin, "nodes": nodes})),
        ..EventDetail::default()
    };
    NewEvent {
        node: nodes.first().filter(|_| nodes.len() == 1).cloned(),
        ..general_event("facts.imported", &intake.by, detail)
    }
}
