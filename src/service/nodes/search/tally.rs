//! Counts the matches of many rules in one pass, so that a page's figures agree with each other and with their searches.

use std::collections::BTreeMap;

use super::query::Query;
use crate::engine::names::NodeName;
use crate::kernel::scan::Scanned;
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
    let (wants, start) = (
        query.clone(),
        Tallies {
            total: none.clone(),
            ..Tallies::default()
        },
    );
    let add = move |sum: &mut Tallies, node: Scanned| {
        let found = wants.examine(&node);
        let (name, matches): (&NodeName, _) = (
            node.as_ref().map_or_else(|it| it, |it| &it.state.name),
            wants.further_matches(&found),
        );
        let value = wants
            .columns(&found)
            .into_values()
            .next()
            .filter(|_| !matches.is_empty());
        let value = value.map(|it| it.as_str().unwrap_or_default().to_owned());
        let value =
            value.filter(|it| sum.by_value.len() < MOST_VALUES || sum.by_value.contains_key(it));
        let own = value.map(|it| sum.by_value.entry(it).or_insert_with(|| none.clone()));
        for tallies in own.into_iter().chain([&mut sum.total]) {
            matches
                .iter()
                .for_each(|index| tallies[*index].add(name, EXAMPLES));
        }
        Ok(true)
    };
    Ok(query.scan("").run(&permit.kernel, start, add).await?.into())
}
