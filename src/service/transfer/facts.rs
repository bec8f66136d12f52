//! Imported facts. They serve no answer and count as no check-in.

use std::collections::BTreeMap;

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::kernel::IncomingFacts;
use crate::kernel::intake::{Intake, Origin};
use crate::service::{Administer, Error, Permit, Redacted, Result, inputs};
use crate::store::Pool;
use crate::wire::nodes::classify::ReportOutcome;
use crate::wire::transfer::{FactImport, FactImportOptions, ImportedReport, Receipt};

/// A checked report, with the node that it is about.
pub struct NamedFacts {
    pub(crate) name: NodeName,
    pub(crate) report: IncomingFacts,
}

impl TryFrom<ImportedReport> for NamedFacts {
    type Error = Error;

    fn try_from(imported: ImportedReport) -> Result<Self> {
        let (name, report) = (imported.name.clone(), IncomingFacts::imported(imported)?);
        Ok(Self { name, report })
    }
}

/// A bad report gets an error as its receipt; the rest are stored.
pub(crate) async fn import(
    permit: &Permit<Administer>,
    reports: Vec<Result<NamedFacts>>,
    options: FactImportOptions,
) -> Result<Redacted<FactImport>> {
    import_for(permit, Tool::Puppet, reports, options).await
}

pub(crate) async fn import_for(
    permit: &Permit<Administer>,
    tool: Tool,
    reports: Vec<Result<NamedFacts>>,
    options: FactImportOptions,
) -> Result<Redacted<FactImport>> {
    let intake = Intake {
        by: permit.sign(options.reason)?,
        origin: Origin::Import(tool, inputs::reason(options.origin)?),
        arrived: permit.now(),
        dry_run: options.dry_run == Some(true),
    };
    let mut newest: BTreeMap<&NodeName, &IncomingFacts> = BTreeMap::new();
    let gathered_at = |report: &IncomingFacts| report.stamp(intake.by.at).gathered_at;
    for NamedFacts { name, report } in reports.iter().flatten() {
        let worth = |report: &IncomingFacts| (report.values.is_some(), gathered_at(report));
        let chosen = newest.entry(name).or_insert(report);
        if worth(report) > worth(chosen) {
            *chosen = report;
        }
    }
    let receipts = intake
        .store(&permit.kernel, Pool::Administration, &newest)
        .await?;
    let receipt = |line: &Result<NamedFacts>| {
        let outcome = line.as_ref().map(|NamedFacts { name, report }| {
            let is_chosen = newest.get(name).is_some_and(|it| std::ptr::eq(*it, report));
            receipts.get(name).filter(|_| is_chosen)
        });
        let (outcome, error) = match outcome {
            Ok(Some(Ok(receipt))) => return receipt.clone(),
            Ok(Some(Err(error))) | Err(error) => (None, Some(error.detail.clone())),
            Ok(None) => (Some(ReportOutcome::Older), None),
        };
        Receipt {
            outcome,
            error,
            moves: false,
        }
    };
    let items = reports.iter().map(receipt).collect();
    Ok(permit.reveal(FactImport { items }))
}
