//! Whole lists as CSV, sent a page at a time.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::audit;
use super::fields::Fields;
use crate::service::nodes::search;
use crate::service::{Error, Permit, Read, Redacted, Result, events};
use crate::wire::Page;
use crate::wire::nodes::Search;
use crate::wording::cells;
use crate::wording::cells::Cell;

const ROWS_AT_ONCE: usize = 1000;
/// Without it, spreadsheets read the file in a legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

fn lines<const N: usize>(rows: impl IntoIterator<Item = [Cell; N]>) -> Result<Vec<u8>> {
    let lines: std::io::Result<Vec<_>> = rows.into_iter().map(cells::csv_line).collect();
    Ok(lines.map_err(Error::internal)?.concat())
}

/// A failure of the first page is shown as one. A later failure breaks the download, which thus never looks complete.
async fn download<T: Send + 'static, F, const N: usize>(
    file: &str,
    headings: [&str; N],
    cells: fn(&T) -> [Cell; N],
    fetch: impl Fn(Option<String>) -> F + Send + 'static,
) -> Result<Response>
where
    F: Future<Output = Result<Redacted<Page<T>>>> + Send + 'static,
{
    let first = fetch(None).await?.into_inner();
    let start =
        lines(std::iter::once(headings.map(Cell::text)).chain(first.items.iter().map(cells)))?;
    let rest = stream::try_unfold(first.next, move |cursor| {
        let fetching = cursor.map(|cursor| fetch(Some(cursor)));
        async move {
            let Some(fetching) = fetching else {
                return Ok::<_, Error>(None);
            };
            let page = fetching.await?.into_inner();
            Ok(Some((lines(page.items.iter().map(cells))?, page.next)))
        }
    });
    let name = format!("attachment; filename=\"{file}\"");
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, &name),
    ];
    let body = Body::from_stream(stream::iter([Ok(BYTE_ORDER_MARK.into()), Ok(start)]).chain(rest));
    Ok((headers, body).into_response())
}

pub async fn nodes(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let (permit, query) = (Arc::new(permit), super::search::rule(&fields));
    let fetch = move |cursor| {
        let (permit, mut search) = (permit.clone(), Search::default());
        (search.query, search.cursor, search.limit) = (query.clone(), cursor, Some(ROWS_AT_ONCE));
        async move { permit.unless_outage(search::search(&permit, &search)).await }
    };
    download("nodes.csv", cells::NODE_HEADINGS, cells::of_node, fetch).await
}

pub async fn events(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let (permit, filter) = (Arc::new(permit), audit::filter(&fields)?);
    let reading = audit::reading(&fields);
    let fetch = move |cursor| {
        let (permit, mut filter) = (permit.clone(), filter.clone());
        (filter.cursor, filter.limit) = (cursor, Some(ROWS_AT_ONCE));
        async move {
            permit
                .unless_outage(events::list_with(&permit, &filter, reading))
                .await
        }
    };
    download("events.csv", cells::EVENT_HEADINGS, cells::of_event, fetch).await
}
