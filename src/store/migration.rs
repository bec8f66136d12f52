//! The nodes that an export holds, and that a restore replaces.

use super::{Result, Session};
use crate::engine::names::NodeName;
use crate::engine::node::Node;

impl Session {
    /// At least every node with a pin or an assignment, as of one moment.
    pub async fn nodes_with_choices(&mut self) -> Result<ChoiceRows> {
        // Searching the text is cheaper than parsing it, and a false hit does no harm.
        const SQL: &str = r#"SELECT name, record::text FROM nodes WHERE pinned OR record::text LIKE '%"assignment":%'"#;
        let rows = sqlx::query_as(SQL).fetch_all(self.connection()).await?;
        Ok(ChoiceRows(rows))
    }
}

/// Fetched records that are not decoded yet, so that they can be decoded off the async threads.
pub struct ChoiceRows(Vec<(String, String)>);

impl ChoiceRows {
    pub fn names(self) -> Result<Vec<NodeName>> {
        let names = self.0.into_iter().map(|(name, _)| Ok(name.try_into()?));
        names.collect()
    }

    pub fn decode(self) -> impl Iterator<Item = Result<(NodeName, Node)>> {
        let rows = self.0.into_iter();
        rows.map(|(name, record)| Ok((name.try_into()?, serde_json::from_str(&record)?)))
    }
}
