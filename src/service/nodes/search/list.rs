//! Listing the nodes that match a rule.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::past::search_past;
use super::query::Query;
use crate::engine::names::NodeName;
use crate::engine::weight;
use crate::kernel::memory::PAGE_WEIGHT;
use crate::kernel::scan::{Cohorts, Scanned, Seat};
use crate::kernel::{Kernel, scan};
use crate::service::nodes::history::past_time;
use crate::service::nodes::overrides::reason_bytes;
use crate::service::nodes::show::summary;
use crate::service::nodes::warnings::unreadable;
use crate::service::{Caller, Error, Permit, Read, Redacted, Result, inputs};
use crate::wire::Page;
use crate::wire::nodes::{NodeSummary, Search};

/// The names of matching nodes, up to a number.
async fn find(
    kernel: &Kernel,
    query: Arc<Query>,
    after: &str,
    wanted: usize,
) -> Result<Vec<NodeName>> {
    let (wants, mut cohorts) = (query.clone(), Cohorts::default());
    let collect = move |names: &mut Vec<NodeName>, seat: Seat<'_>| {
        let (name, examine) = (seat.name(), |node| Ok(wants.matches(&wants.examine(&node))));
        if cohorts.with(seat, examine, |matches| *matches)? {
            names.push(name.clone());
        }
        Ok(names.len() < wanted)
    };
    query
        .scan(after)
        .run_lazily(kernel, Vec::new(), collect)
        .await
}

pub(crate) async fn matching_names(
    caller: &Caller,
    rule: &str,
    wanted: usize,
) -> Result<Vec<NodeName>> {
    if rule.trim().is_empty() {
        return Err(
            Error::invalid("the query is empty").remedy("to change every node, say `name ~ '.'`")
        );
    }
    let rules = caller.rules().await?;
    let hidden = caller.hidden(&rules).clone();
    let query = Query::parse(caller, &rules, hidden, Some(rule), None).await?;
    find(&caller.kernel, query, "", wanted).await
}

/// The few names that are nearest to a misspelt one, which may lack its domain.
pub(crate) async fn similar_names(permit: &Permit<Read>, typed: &str) -> Result<Vec<NodeName>> {
    const MOST: usize = 10;
    let (rules, typed) = (permit.rules().await?, typed.to_lowercase());
    let query = Query::parse(permit, &rules, Default::default(), None, None).await?;
    let add = move |best: &mut BTreeSet<(usize, NodeName)>, seat: Seat<'_>| {
        let name = seat.name();
        let labels = Vec::from_iter(name.as_str().split('.').take(typed.split('.').count()));
        let distance = strsim::damerau_levenshtein(&typed, &labels.join("."));
        best.extend((distance <= (typed.len() / 3).clamp(1, 3)).then(|| (distance, name.clone())));
        if best.len() > MOST {
            best.pop_last();
        }
        Ok(true)
    };
    let best = query
        .scan("")
        .run_lazily(&permit.kernel, BTreeSet::new(), add)
        .await?;
    let nearest = best.first().map(|it| it.0);
    Ok(best
        .into_iter()
        .filter(|it| Some(it.0) == nearest)
        .map(|it| it.1)
        .collect())
}

pub(crate) async fn search(
    permit: &Permit<Read>,
    search: &Search,
) -> Result<Redacted<Page<NodeSummary>>> {
    let size = inputs::page_size(search.limit)?;
    let after = search.cursor.as_deref().unwrap_or_default();
    let rules = permit.rules().await?;
    let (rule, columns) = (search.query.as_deref(), search.columns.as_deref());
    let query = Query::parse(permit, &rules, permit.hidden(&rules).clone(), rule, columns).await?;
    if let Some(at) = past_time(permit, search.at.as_deref()).await? {
        return search_past(permit, &query, at, after, size).await;
    }
    // The scan reads only what the rule needs. Only the page's nodes are read for all the rest.
    let names = find(&permit.kernel, query.without_columns(), after, size + 1).await?;
    let page = inputs::page(names, size, NodeName::to_string);
    let projection = rules.projection_with(query.paths()).with_runs();
    let code = permit.kernel.code().await?;
    let (mut items, mut room, mut next) = (Vec::new(), PAGE_WEIGHT, page.next);
    let add = |mut node: Scanned| {
        let mut item = match &mut node {
            Ok(view) if !view.exists => return Ok(true),
            Ok(view) => {
                permit
                    .kernel
                    .freshen(&rules, &mut view.stored, permit.now());
                let decision = rules.decide(&view.state.subject(), view.state.node.main_tool());
                summary((&rules, &code), view, &decision, permit.now())
            }
            Err(name) => unreadable(name.clone()),
        };
        if query.has_columns() {
            item.values = query.columns(&query.examine(&node));
        }
        room = room.saturating_sub(weight_of(&item));
        if room == 0 && page.items.last() != Some(&item.name) {
            next = Some(item.name.to_string());
        }
        items.push(item);
        Ok(room > 0)
    };
    scan::named(&permit.kernel, &page.items, &projection, add).await?;
    Ok(permit.redact(&rules, Page { items, next }))
}

/// Only the parts whose size has no small limit.
fn weight_of(item: &NodeSummary) -> usize {
    let values = item
        .values
        .iter()
        .map(|(path, value)| path.len() + weight::of(value));
    let warnings = item.warnings.iter().map(|warning| warning.message.len());
    values.chain(warnings).sum::<usize>() + reason_bytes(item.pin.as_ref(), &item.overrides)
}
