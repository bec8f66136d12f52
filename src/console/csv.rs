//! Whole lists as CSV, sent a page at a time.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::fields::Fields;
use super::state::Console;
use super::visitor::Visitor;
use super::{audit, nodes};
use crate::service::{Error, Result};
use crate::wire::Page;
use crate::wire::events::EventFilter;
use crate::wire::nodes::Search;
use crate::wording::cells;
use crate::wording::cells::Cell;

const ROWS_AT_ONCE: usize = 1000;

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
    F: Future<Output = Result<Page<T>>> + Send + 'static,
{
    let first = fetch(None).await?;
    let start =
        lines(std::iter::once(headings.map(Cell::text)).chain(first.items.iter().map(cells)))?;
    let rest = stream::try_unfold(first.next, move |cursor| {
        let fetching = cursor.map(|cursor| fetch(Some(cursor)));
        async move {
            let Some(fetching) = fetching else {
                return Ok::<_, Error>(None);
            };
            let page = fetching.await?;
            Ok(Some((lines(page.items.iter().map(cells))?, page.next)))
        }
    });
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{file}\""),
        ),
    ];
    Ok((
        headers,
        Body::from_stream(stream::iter([Ok(start)]).chain(rest)),
    )
        .into_response())
}

pub async fn nodes(
    State(console): State<Console>,
    Visitor(permit): Visitor,
    fields: Fields,
) -> Result<Response> {
    let (permit, query) = (Arc::new(permit), nodes::rule(&fields));
    download(
        "nodes.csv",
        cells::NODE_HEADINGS,
        cells::of_node,
        move |cursor| {
            let (service, permit) = (console.service.clone(), permit.clone());
            let search = Search {
                query: query.clone(),
                cursor,
                limit: Some(ROWS_AT_ONCE),
                ..Search::default()
            };
            async move {
                service
                    .unless_outage(service.search(&permit, &search))
                    .await?
            }
        },
    )
    .await
}

pub async fn events(
    State(console): State<Console>,
    Visitor(permit): Visitor,
    fields: Fields,
) -> Result<Response> {
    let (permit, filter) = (Arc::new(permit), audit::filter(&fields)?);
    download(
        "events.csv",
        cells::EVENT_HEADINGS,
        cells::of_event,
        move |cursor| {
            let (service, permit) = (console.service.clone(), permit.clone());
            let filter = EventFilter {
                cursor,
                limit: Some(ROWS_AT_ONCE),
                ..filter.clone()
            };
            async move {
                service
                    .unless_outage(service.events(&permit, &filter))
                    .await?
            }
        },
    )
    .await
}
