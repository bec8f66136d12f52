//! Searching and counting the fleet, now or at a past time.

mod count;
mod past;
mod query;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use query::Query;

use super::nodes::summary;
use super::scan::Visitor;
use super::{Caller, Error, Permit, Read, Result, Service, inputs};
use crate::engine::names::NodeName;
use crate::store::StoredNode;
use crate::wire::Page;
use crate::wire::nodes::{NodeSummary, Search};

/// Collects the names of matching nodes, up to a number.
struct Finder {
    query: Arc<Query>,
    wanted: usize,
    names: Vec<NodeName>,
}

impl Visitor for Finder {
    fn visit(&mut self, stored: StoredNode) -> Result<ControlFlow<()>> {
        if self.query.matches(&self.query.examine(&stored)) {
            self.names.push(stored.state.name);
        }
        Ok(if self.names.len() < self.wanted {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    }
}

impl Service {
    async fn find(&self, query: Arc<Query>, after: &str, wanted: usize) -> Result<Vec<NodeName>> {
        let finder = Finder {
            query: query.clone(),
            wanted,
            names: Vec::new(),
        };
        Ok(self.scan(query.scan(after), finder).await?.names)
    }

    pub(super) async fn matching_names(
        &self,
        caller: &Caller,
        rule: &str,
        wanted: usize,
    ) -> Result<Vec<NodeName>> {
        if rule.trim().is_empty() {
            return Err(Error::invalid("the query is empty")
                .remedy("to change every node, say `name ~ '.'`"));
        }
        let current = self.current(caller).await?;
        let query = Query::parse(caller, &current, Some(rule), None).await?;
        self.find(query, "", wanted).await
    }

    pub async fn search(
        &self,
        permit: &Permit<Read>,
        search: &Search,
    ) -> Result<Page<NodeSummary>> {
        let (size, after) = (
            inputs::page_size(search.limit)?,
            search.cursor.as_deref().unwrap_or_default(),
        );
        let current = self.current(permit).await?;
        let query = Query::parse(
            permit,
            &current,
            search.query.as_deref(),
            search.columns.as_deref(),
        )
        .await?;
        if let Some(at) = self.past_time(permit, search.at.as_deref()).await? {
            return self.search_past(permit, &query, at, after, size).await;
        }
        // The scan reads only what the rule needs. Only the page's nodes are read for all the rest.
        let names = self.find(query.without_columns(), after, size + 1).await?;
        let page = inputs::page(names, size, NodeName::to_string);
        let projection = current.projection_with(query.paths());
        let nodes = self
            .read()
            .await?
            .nodes_named(&page.items, &projection)
            .await?;
        let mut items = Vec::new();
        for mut stored in nodes.into_iter().filter(|stored| stored.exists) {
            self.freshen(&current, &mut stored, permit.now());
            let decision = current
                .rules
                .decide(&stored.state.subject(), stored.state.node.main_tool());
            let values = if query.has_columns() {
                query.columns(&query.examine(&stored))
            } else {
                BTreeMap::new()
            };
            items.push(NodeSummary {
                values,
                ..summary(&current.rules, &stored, &decision, permit.now())
            });
            tokio::task::consume_budget().await;
        }
        Ok(Page {
            items,
            next: page.next,
        })
    }
}
