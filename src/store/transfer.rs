//! The nodes that an export holds, and that a restore replaces.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::{query, query_scalar};

use super::connection::legal;
use super::{Connection, Result, record};
use crate::engine::names::NodeName;
use crate::engine::node::Node;

// Both queries search the record's text. That is cheaper than parsing it, and a false hit does no harm.
impl Connection {
    /// At least every node with a pin, a freeze or an assignment.
    pub(crate) async fn names_with_choices(&mut self) -> Result<Vec<NodeName>> {
        let query = query_scalar!(
            r#"SELECT name FROM nodes WHERE pinned OR record::text ~ '"(assignment|overrides)":'"#
        );
        Ok(legal(query.fetch_all(self.raw()).await?))
    }

    /// Hands over the same nodes as of one moment, in order of name, while `take` returns true.
    pub(crate) async fn each_choice(
        &mut self,
        mut take: impl FnMut(String, String) -> bool,
    ) -> Result<()> {
        let query = query!(
            r#"SELECT name, record::text AS "record!" FROM nodes WHERE pinned OR record::text ~ '"(assignment|overrides)":' ORDER BY name"#
        );
        let mut rows = query.fetch(self.raw());
        while rows
            .try_next()
            .await?
            .is_some_and(|row| take(row.name, row.record))
        {}
        Ok(())
    }
}

/// Only what people chose is read, so the rest of a record may be unreadable.
pub(crate) fn decode_choices(name: &str, text: &str) -> Result<(NodeName, Node)> {
    let mut parts: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    parts.retain(|part, _| {
        matches!(
            part.as_str(),
            "pin" | "overrides" | "frozen" | "assignment" | "assigned_by"
        )
    });
    let node = record::decode(&serde_json::to_string(&parts)?);
    Ok((name.parse()?, node.map_err(|error| error.about(name))?))
}
