//! Counts the matches of many rules in one pass, so that a page's figures agree with each other and with their searches.

use std::collections::BTreeMap;

use super::query::Query;
use crate::kernel::scan::{Cohorts, Scanned, Seat};
use crate::service::{NoSecrets, Permit, Read, Redacted, Result};
use crate::wire::policy::Tally;

const EXAMPLES: usize = 3;
/// Nodes with further values count only in the totals.
const MOST_VALUES: usize = 5000;

/// For each rule, its matches.
#[derive(Default)]
pub(crate) struct Tallies {
    pub total: Vec<Tally>,
    /// By the value of the path, which is empty where there is none.
    pub by_value: BTreeMap<String, Vec<Tally>>,
}

/// No rule may read a sensitive path, and the values come from a column, which is redacted.
impl NoSecrets for Tallies {}

pub(crate) async fn tally(
    permit: &Permit<Read>,
    wanted: Vec<String>,
    by: Option<&str>,
) -> Result<Redacted<Tallies>> {
    let (rules, none) = (permit.rules().await?, vec![Tally::default(); wanted.len()]);
    let query = Query::parse_all(
        permit,
        (&rules, permit.hidden(&rules).clone()),
        (None, wanted),
        by,
    )
    .await?;
    let start = Tallies {
        total: none.clone(),
        ..Tallies::default()
    };
    let (wants, mut cohorts) = (query.clone(), Cohorts::default());
    let add = move |sum: &mut Tallies, seat: Seat<'_>| {
        let name = seat.name();
        let examine = |node: Scanned| {
            let found = wants.examine(&node);
            let matches = wants.further_matches(&found);
            let value = wants.columns(&found).into_values().next();
            let value = value.filter(|_| !matches.is_empty());
            Ok((
                matches,
                value.map(|it| it.as_str().unwrap_or_default().to_owned()),
            ))
        };
        cohorts.with(
            seat,
            examine,
            |(matches, value): &(Vec<usize>, Option<String>)| {
                let is_new = |it: &&String| {
                    sum.by_value.len() < MOST_VALUES && !sum.by_value.contains_key(*it)
                };
                if let Some(value) = value.as_ref().filter(is_new) {
                    sum.by_value.insert(value.clone(), none.clone());
                }
                let own = value.as_ref().and_then(|it| sum.by_value.get_mut(it));
                for tallies in own.into_iter().chain([&mut sum.total]) {
                    matches
                        .iter()
                        .for_each(|index| tallies[*index].add(name, EXAMPLES));
                }
                true
            },
        )
    };
    Ok(query
        .scan("")
        .run_lazily(&permit.kernel, start, add)
        .await?
        .into())
}
