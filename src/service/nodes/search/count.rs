//! Counting the fleet by the values of any paths.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::past::walk_past;
use super::query::{Found, Query};
use crate::engine::redact::Sensitive;
use crate::kernel::ActiveRules;
use crate::service::nodes::history::past_time;
use crate::service::{Caller, Error, Permit, Read, Redacted, Result};
use crate::wire::nodes::{Count, Counting, Counts};

const MAX_DISTINCT_COUNTS: usize = 10_000;

struct Counter {
    query: Arc<Query>,
    total: u64,
    /// By the values as JSON.
    counts: HashMap<String, Count>,
}

impl Counter {
    fn add(&mut self, found: &Found<'_>) -> Result<bool> {
        if !self.query.matches(found) {
            return Ok(true);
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
        Ok(true)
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

pub(crate) async fn count(permit: &Permit<Read>, counting: &Counting) -> Result<Redacted<Counts>> {
    let rules = permit.rules().await?;
    let work = |hidden| count_visible(permit, &rules, hidden, counting);
    permit
        .redact_while(permit.hidden(&rules).clone(), work)
        .await
}

async fn count_visible(
    permit: &Caller,
    rules: &Arc<ActiveRules>,
    hidden: Sensitive,
    counting: &Counting,
) -> Result<Counts> {
    let (rule, by) = (counting.query.as_deref(), counting.by.as_deref());
    let query = Query::parse(permit, rules, hidden, rule, by).await?;
    let mut counter = Counter {
        query: query.clone(),
        total: 0,
        counts: HashMap::new(),
    };
    match past_time(permit, counting.at.as_deref()).await? {
        Some(at) => {
            query.check_past()?;
            walk_past(&permit.kernel, at, "", |entry| {
                counter.add(&query.examine_past(&entry))
            })
            .await?;
        }
        None => {
            let add = |counter: &mut Counter, node| counter.add(&counter.query.examine(&node));
            counter = query.scan("").run(&permit.kernel, counter, add).await?;
        }
    }
    Ok(counter.finish())
}
