//! The nodes that match a rule, as targets for Prometheus.

use super::query::Query;
use crate::engine::status::Status;
use crate::formats::inventory::prometheus;
use crate::kernel::scan::Scanned;
use crate::service::{Error, Permit, Read, Redacted, Result};
use crate::wire::inventory::{Discovery, InventoryFormat};

const NODE_EXPORTER_PORT: u16 = 9100;
const MAX_REPLY_BYTES: usize = 64 << 20;

/// The JSON of the whole list, since Prometheus knows no pages.
pub(crate) async fn discover(
    permit: &Permit<Read>,
    wanted: &Discovery,
) -> Result<Redacted<Vec<u8>>> {
    let InventoryFormat::Prometheus = wanted.format;
    let rules = permit.rules().await?;
    let port = wanted.port.map_or(NODE_EXPORTER_PORT, Into::into);
    let list = async |hidden| {
        let (rule, further) = (wanted.query.as_deref(), wanted.columns.as_deref());
        // So that an error points into the caller's own text.
        Query::parse(permit, &rules, Default::default(), None, further).await?;
        let columns = format!("{},{}", prometheus::COLUMNS, further.unwrap_or_default());
        let query = Query::parse(permit, &rules, hidden, rule, Some(&columns)).await?;
        let _turn = permit.kernel.memory.heavy().await;
        let wants = query.clone();
        let add = move |json: &mut Vec<u8>, node: Scanned| {
            let found = wants.examine(&node);
            if !wants.matches(&found) {
                return Ok(true);
            }
            let values = wants.columns(&found);
            if values["status"] == Status::Destroyed.as_str() {
                return Ok(true);
            }
            let address = format!("{}:{port}", values["name"].as_str().unwrap_or_default());
            json.extend((json.len() > 1).then_some(b','));
            let target = prometheus::target(address, values);
            serde_json::to_writer(&mut *json, &target).map_err(Error::internal)?;
            match json.len() {
                ..MAX_REPLY_BYTES => Ok(true),
                _ => Err(
                    Error::invalid("the list would be larger than the limit of 64 MiB")
                        .remedy("split the fleet by `query`, or ask for fewer `columns`"),
                ),
            }
        };
        let mut json = query.scan("").run(&permit.kernel, vec![b'['], add).await?;
        json.push(b']');
        Ok(json)
    };
    permit
        .redact_while(permit.hidden(&rules).clone(), list)
        .await
}
