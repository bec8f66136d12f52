//! Counting the fleet by the values of any paths.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::json;

use super::query::{Found, Query};
use crate::service::scan::Visitor;
use crate::service::{Error, Permit, Read, Result, Service};
use crate::store::StoredNode;
use crate::wire::nodes::{Count, Counting, Counts};

const MAX_DISTINCT_COUNTS: usize = 10_000;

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
            None => counter = self.scan(query.scan(""), counter).await?,
        }
        Ok(counter.finish())
    }
}
