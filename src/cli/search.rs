//! Reads nodes and other long lists from the server, a page at a time.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::output::progress::Progress;
use crate::client::{Client, Method, Request};
use crate::engine::names::{NodeName, closest};
use crate::wire::MAX_PAGE_SIZE;
use crate::wire::nodes::NodeSummary;

const PAGE_SIZE: usize = 1000;

/// Hands each item of a list to `visit`, up to `limit` of them. Returns whether more were left.
pub async fn each<T: DeserializeOwned>(
    client: &Client,
    request: Request,
    limit: Option<usize>,
    visit: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<bool> {
    each_after(client, request, None, limit, visit).await
}

/// As [`each`], starting from a cursor.
pub async fn each_after<T: DeserializeOwned>(
    client: &Client,
    request: Request,
    mut cursor: Option<String>,
    limit: Option<usize>,
    mut visit: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<bool> {
    let progress = Progress::start();
    let mut seen = 0;
    loop {
        let wanted = limit.map_or(PAGE_SIZE, |limit| (limit - seen).min(PAGE_SIZE));
        let request = request.clone().query("limit", wanted);
        let page = client.page::<T>(&request, cursor.as_deref());
        let (items, next) = progress
            .step(format!("searching, {seen} so far"), page)
            .await?;
        seen += items.len();
        items.into_iter().try_for_each(&mut visit)?;
        if next.is_none() || limit.is_some_and(|limit| seen >= limit) {
            return Ok(next.is_some());
        }
        cursor = next;
    }
}

/// A rule for `path = value`, in which the value stays text.
pub fn equals(path: impl std::fmt::Display, value: &str) -> String {
    format!("{path} = {}", Value::from(value))
}

/// A rule that needs all of these.
pub fn all_of(rules: Vec<String>) -> Option<String> {
    if rules.len() < 2 {
        return rules.into_iter().next();
    }
    Some(format!("({})", rules.join(") and (")))
}

/// The known node that an unknown name was probably meant to be. If the search fails, there is no suggestion.
pub async fn similar_name(client: &Client, typed: &NodeName) -> Option<NodeName> {
    let typed = typed.as_str();
    let request = Request::api(Method::GET, &["nodes"])
        .ok()?
        .query("query", format!("name ~ '^{}'", typed.get(..1)?))
        .query("limit", MAX_PAGE_SIZE);
    let (nodes, _) = client.page::<NodeSummary>(&request, None).await.ok()?;
    let names = || nodes.iter().map(|node| node.name.as_str());
    let host = |name: &'_ str| name.split('.').next().unwrap_or_default().to_owned();
    let hosts: Vec<String> = names().map(host).collect();
    let typed_host = host(typed);
    let meant = match hosts.contains(&typed_host) {
        true => &typed_host,
        false => closest(&typed_host, hosts.iter().map(String::as_str))?,
    };
    names()
        .filter(|name| host(name) == meant && *name != typed)
        .min_by_key(|name| strsim::levenshtein(name, typed))?
        .parse()
        .ok()
}
