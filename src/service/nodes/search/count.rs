//! Counting the fleet by the values of any paths.

use std::sync::Arc;

use indexmap::IndexMap;

use super::past::walk_past;
use super::query::{Found, Query};
use crate::engine::redact::Sensitive;
use crate::engine::weight;
use crate::kernel::ActiveRules;
use crate::kernel::scan::{Cohorts, Seat};
use crate::service::nodes::history::past_time;
use crate::service::{Caller, Error, Permit, Read, Redacted, Result};
use crate::wire::nodes::{Count, Counting, Counts};

const MAX_DISTINCT_COUNTS: usize = 10_000;
const MAX_COUNTS_WEIGHT: usize = 32 << 20;

struct Counter {
    query: Arc<Query>,
    total: u64,
    weight: usize,
    /// By the values as JSON.
    counts: IndexMap<String, Count>,
}

impl Counter {
    /// The rows that a node counts in, which are made if they are new. Nothing if it does not match.
    fn rows_of(&mut self, found: &Found<'_>) -> Result<Option<Vec<usize>>> {
        if !self.query.matches(found) {
            return Ok(None);
        }
        let mut rows = Vec::new();
        self.query.each_combination(found, |values| {
            let text = serde_json::to_string(values).map_err(Error::internal)?;
            let entry = self.counts.entry(text);
            rows.push(entry.index());
            entry.or_insert_with_key(|text| {
                self.weight += text.len() + values.iter().copied().map(weight::of).sum::<usize>();
                Count {
                    values: values.iter().copied().cloned().collect(),
                    count: 0,
                }
            });
            let limit = match (
                self.counts.len() > MAX_DISTINCT_COUNTS,
                self.weight > MAX_COUNTS_WEIGHT,
            ) {
                (true, _) => "10,000 distinct values",
                (_, true) => "32 MiB of distinct values",
                _ => return Ok(()),
            };
            Err(
                Error::invalid(format!("there are more than the limit of {limit}"))
                    .remedy("list them as a column instead"),
            )
        })?;
        Ok(Some(rows))
    }

    fn add(&mut self, rows: Option<Vec<usize>>) -> Result<bool> {
        self.total += u64::from(rows.is_some());
        rows.into_iter()
            .flatten()
            .for_each(|row| self.counts[row].count += 1);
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
        weight: 0,
        counts: IndexMap::new(),
    };
    match past_time(permit, counting.at.as_deref()).await? {
        Some(at) => {
            query.check_past()?;
            walk_past(&permit.kernel, at, "", |entry| {
                let rows = counter.rows_of(&query.examine_past(&entry))?;
                counter.add(rows)
            })
            .await?;
        }
        None => {
            let mut cohorts = Cohorts::default();
            let add = move |counter: &mut Counter, seat: Seat<'_>| {
                let examine = |node| counter.rows_of(&counter.query.examine(&node));
                let rows = cohorts.with(seat, examine, Clone::clone)?;
                counter.add(rows)
            };
            counter = query
                .scan("")
                .run_lazily(&permit.kernel, counter, add)
                .await?;
        }
    }
    Ok(counter.finish())
}
