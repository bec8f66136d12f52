//! Searching and counting the fleet, now or at a past time.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::nodes::summary;
use super::query::{Found, Query};
use super::rules::Current;
use super::scan::{Scan, Visitor};
use super::{Caller, Error, Permit, Read, Result, Service, inputs};
use crate::engine::names::NodeName;
use crate::engine::node::Status;
use crate::store::{Projection, StoredNode};
use crate::wire::Page;
use crate::wire::nodes::{Count, Counting, Counts, HistoryEntry, NodeSummary, Search};

const MAX_DISTINCT_COUNTS: usize = 10_000;
const PAST_NODES_AT_ONCE: usize = 1000;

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

struct Counter {
    query: Arc<Query>,
    total: u64,
    /// By the values as JSON.
    counts: HashMap<String, Count>,
}

impl Counter {
    fn add(&mut self, found: &Found<'_>) -> Result<()> {
        if !self.query.matches(found) {
            return Ok(());
        }
        self.total += 1;
        for values in self.query.combinations(found) {
            self.counts
                .entry(json!(values).to_string())
                .or_insert(Count { values, count: 0 })
                .count += 1;
        }
        if self.counts.len() > MAX_DISTINCT_COUNTS {
            return Err(
                Error::invalid("there are more than the limit of 10,000 distinct values")
                    .remedy("list them as a column instead"),
            );
        }
        Ok(())
    }

    fn finish(self) -> Counts {
        let mut items: Vec<_> = self.counts.into_iter().collect();
        items.sort_by(|(left_text, left), (right_text, right)| {
            right
                .count
                .cmp(&left.count)
                .then_with(|| left_text.cmp(right_text))
        });
        Counts {
            total: self.total,
            by: self.query.column_names(),
            items: items.into_iter().map(|(_, count)| count).collect(),
        }
    }
}

impl Visitor for Counter {
    fn visit(&mut self, stored: StoredNode) -> Result<ControlFlow<()>> {
        let query = self.query.clone();
        self.add(&query.examine(&stored)).map(ControlFlow::Continue)
    }
}

impl Service {
    async fn find(
        &self,
        current: &Arc<Current>,
        query: Arc<Query>,
        after: &str,
        wanted: usize,
    ) -> Result<Vec<NodeName>> {
        let scan = Scan {
            current,
            projection: query.projection(),
            after,
            now: query.now,
        };
        Ok(self
            .scan(
                scan,
                Finder {
                    query,
                    wanted,
                    names: Vec::new(),
                },
            )
            .await?
            .names)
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
        self.find(
            &current,
            Query::parse(caller, &current, Some(rule), None).await?,
            "",
            wanted,
        )
        .await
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
        let page = inputs::page(
            self.find(&current, query.without_columns(), after, size + 1)
                .await?,
            size,
            NodeName::to_string,
        );
        let projection = Projection::of(current.rules.policy.paths().iter().chain(query.paths()));
        let mut items = Vec::new();
        for mut stored in self
            .read()
            .await?
            .nodes_named(&page.items, &projection)
            .await?
            .into_iter()
            .filter(|stored| stored.exists)
        {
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

    pub async fn count(&self, permit: &Permit<Read>, counting: &Counting) -> Result<Counts> {
        let current = self.current(permit).await?;
        let query = Query::parse(
            permit,
            &current,
            counting.query.as_deref(),
            counting.by.as_deref(),
        )
        .await?;
        let mut counter = Counter {
            query: query.clone(),
            total: 0,
            counts: HashMap::new(),
        };
        match self.past_time(permit, counting.at.as_deref()).await? {
            Some(at) => {
                query.check_past()?;
                self.walk_past(at, "", |entry| {
                    counter
                        .add(&query.examine_past(&entry))
                        .map(ControlFlow::Continue)
                })
                .await?;
            }
            None => {
                counter = self
                    .scan(
                        Scan {
                            current: &current,
                            projection: query.projection(),
                            after: "",
                            now: permit.now(),
                        },
                        counter,
                    )
                    .await?
            }
        }
        Ok(counter.finish())
    }

    async fn walk_past(
        &self,
        at: DateTime<Utc>,
        after: &str,
        mut visit: impl FnMut(HistoryEntry) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut after = after.to_owned();
        loop {
            let entries = self
                .read()
                .await?
                .fleet_at(at, &after, PAST_NODES_AT_ONCE)
                .await?;
            let Some(last) = entries.last() else {
                return Ok(());
            };
            after = last.name.to_string();
            for entry in entries {
                if visit(entry)?.is_break() {
                    return Ok(());
                }
            }
        }
    }

    async fn search_past(
        &self,
        caller: &Caller,
        query: &Query,
        at: DateTime<Utc>,
        after: &str,
        size: usize,
    ) -> Result<Page<NodeSummary>> {
        query.check_past()?;
        let mut entries = Vec::new();
        let collect = |entry: HistoryEntry| {
            if query.matches(&query.examine_past(&entry)) {
                entries.push(entry);
            }
            Ok(if entries.len() > size {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        };
        self.walk_past(at, after, collect).await?;
        self.redact_history(caller, &mut entries).await?;
        let names: Vec<NodeName> = entries.iter().map(|entry| entry.name.clone()).collect();
        let today = self
            .read()
            .await?
            .nodes_named(&names, &Projection::default())
            .await?;
        let past = |(entry, mut stored): (HistoryEntry, StoredNode)| {
            self.check_ins.overlay(&mut stored);
            let values: BTreeMap<String, Value> = query.columns(&query.examine_past(&entry));
            Some(NodeSummary {
                name: entry.name,
                served: entry.placement.environment.clone(),
                environment: entry.placement.environment,
                source: entry.placement.source?,
                group: entry.placement.group,
                status: if stored.exists {
                    stored.state.node.status(stored.last_seen(), caller.now())
                } else {
                    Status::Destroyed
                },
                last_seen: stored.last_seen(),
                pin: None,
                warnings: Vec::new(),
                values,
                placed_by: Some(entry.placement.placed_by),
            })
        };
        Ok(inputs::page(
            entries.into_iter().zip(today).filter_map(past).collect(),
            size,
            |item| item.name.to_string(),
        ))
    }
}
