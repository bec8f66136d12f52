//! The nodes that an export holds, and that a restore replaces.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Connection, Result, record};
use crate::engine::names::NodeName;
use crate::engine::node::Node;

impl Connection {
    /// At least every node with a pin or an assignment, as of one moment.
    pub async fn nodes_with_choices(&mut self) -> Result<ChoiceRows> {
        // Searching the text is cheaper than parsing it, and a false hit does no harm.
        let query = sqlx::query!(
            r#"SELECT name, record::text AS "record!" FROM nodes WHERE pinned OR record::text LIKE '%"assignment":%'"#
        );
        let rows = query
            .map(|row| (row.name, row.record))
            .fetch_all(self.raw());
        Ok(ChoiceRows(rows.await?))
    }
}

/// Fetched records that are not decoded yet, so that they can be decoded off the async threads.
pub struct ChoiceRows(Vec<(String, String)>);

impl ChoiceRows {
    pub fn names(self) -> Result<Vec<NodeName>> {
        let names = self.0.into_iter().map(|(name, _)| Ok(name.try_into()?));
        names.collect()
    }

    /// Only what people chose is read, so the rest of a record may be unreadable.
    pub fn decode(self) -> impl Iterator<Item = Result<(NodeName, Node)>> {
        self.0.into_iter().map(|(name, text)| {
            let mut parts: BTreeMap<String, &RawValue> = serde_json::from_str(&text)?;
            parts.retain(|part, _| matches!(part.as_str(), "pin" | "assignment" | "assigned_by"));
            let node = record::decode(&serde_json::to_string(&parts)?);
            Ok((name.parse()?, node.map_err(|error| error.about(&name))?))
        })
    }
}
