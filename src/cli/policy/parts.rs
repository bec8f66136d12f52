//! `holdfast policy parts`.

use crate::cli::output::list::{Cell, Layout, List};
use crate::cli::output::words;
use crate::cli::search;
use crate::client::{Client, Method, Request};
use crate::wire::policy::Part;

pub async fn run(layout: Layout, client: &Client) -> anyhow::Result<()> {
    let mut list = List::new(
        layout.format(),
        ["part", "group", "environments", "version"],
    );
    let request = Request::api(Method::GET, &["policy", "parts"])?;
    search::each(client, request, None, |part: Part| {
        let cells = [
            Cell::text(&part.terms.part),
            Cell::text(&part.group),
            Cell::text(words::joined(&part.terms.environments)),
            Cell::optional(part.version),
        ];
        list.push(&part, cells)
    })
    .await?;
    list.finish("The policy delegates nothing.")
}
