//! Sends imported facts in batches.

use std::time::Instant;

use super::terms::Terms;
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::wire::nodes::classify::MAX_REPORT_BYTES;
use crate::wire::transfer::{FactImport, ImportedReport, MAX_REPORTS_A_BATCH, Receipt};

/// Small enough that the nodes of a batch are locked for only a moment.
pub const BATCH_BYTES: usize = 3 << 20;
pub const BATCH_REPORTS: usize = MAX_REPORTS_A_BATCH / 2;
/// More than a report's name, time stamp and trusted data can take up.
const ENVELOPE_BYTES: usize = 128 << 10;

/// A report that was read, or why it could not be.
pub struct Found {
    /// The file or the node, for messages.
    pub place: String,
    pub report: Result<ImportedReport, String>,
    /// When the report's `age` was measured.
    pub read_at: Instant,
}

/// What became of one report.
pub struct Outcome {
    pub place: String,
    pub name: Option<NodeName>,
    pub receipt: Receipt,
}

pub async fn send(
    client: &Client,
    terms: &Terms,
    (route, origin): (&str, &str),
    all: Vec<Found>,
) -> anyhow::Result<Vec<Outcome>> {
    let (mut outcomes, mut all) = (Vec::new(), all.into_iter().peekable());
    while all.peek().is_some() {
        let (mut body, mut sent) = (Vec::with_capacity(BATCH_BYTES + ENVELOPE_BYTES), Vec::new());
        while let Some(found) =
            all.next_if(|_| body.len() < 2 * BATCH_BYTES && sent.len() < BATCH_REPORTS)
        {
            let (place, waited) = (found.place, found.read_at.elapsed());
            match found.report.and_then(within_limit) {
                Ok(mut report) => {
                    report.age += waited.as_secs_f64();
                    add_line(&mut body, &report)?;
                    sent.push((place, Some(report.name)));
                }
                Err(error) => outcomes.push(Outcome {
                    place,
                    name: None,
                    receipt: Receipt {
                        error: Some(error),
                        ..Receipt::default()
                    },
                }),
            }
        }
        if sent.is_empty() {
            continue;
        }
        let request = Request::api(Method::POST, &["import", route])?
            .query("origin", origin)
            .query("dry_run", terms.dry_run)
            .optional_query("reason", terms.reason.as_ref())
            .body("application/x-ndjson", body);
        let FactImport { items } = client.json(request).await?;
        let answered = sent.into_iter().zip(items);
        outcomes.extend(answered.map(|((place, name), receipt)| Outcome {
            place,
            name,
            receipt,
        }));
    }
    Ok(outcomes)
}

fn within_limit(report: ImportedReport) -> Result<ImportedReport, String> {
    match report.facts.get().len() {
        ..=MAX_REPORT_BYTES => Ok(report),
        _ => Err("the facts are larger than the limit of 32 MiB".to_owned()),
    }
}

fn add_line(body: &mut Vec<u8>, report: &ImportedReport) -> serde_json::Result<()> {
    let start = body.len();
    serde_json::to_writer(&mut *body, report)?;
    // In JSON a line break can only be white space.
    for byte in &mut body[start..] {
        *byte = if *byte == b'\n' { b' ' } else { *byte };
    }
    body.push(b'\n');
    Ok(())
}
