//! `ETag`, `If-Match` and `If-None-Match` on a node's pin and assignment.

use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, HeaderName};
use axum::response::AppendHeaders;
use utoipa::IntoParams;

use crate::wire::nodes::changes::{Precondition, Tagged};

pub type ETag = AppendHeaders<Option<(HeaderName, String)>>;

pub fn etag(tag: Option<String>) -> ETag {
    AppendHeaders(tag.map(|tag| (ETAG, tag)))
}

/// Describes the headers that [`read`] takes.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "only the OpenAPI document needs it")]
pub struct Conditions {
    /// Fail with 412 unless this is the present `ETag`.
    #[param(rename = "If-Match", nullable = false)]
    one_of: Option<String>,
    /// With `*`, fail with 412 if there is one already.
    #[param(rename = "If-None-Match", nullable = false)]
    none_of: Option<String>,
}

/// A proxy that compresses marks tags as weak, and a shell drops their quotes.
pub fn read(headers: &HeaderMap, on: Tagged) -> Precondition {
    let tags = |name| {
        let lines = Vec::from_iter(
            headers
                .get_all(name)
                .iter()
                .map(|it| it.to_str().unwrap_or_default()),
        );
        let tag = |text: &str| match text.trim() {
            "*" => "*".to_owned(),
            text => format!("\"{}\"", text.trim_start_matches("W/").trim_matches('"')),
        };
        (!lines.is_empty()).then(|| lines.join(",").split(',').map(tag).collect())
    };
    Precondition {
        on,
        one_of: tags(IF_MATCH),
        none_of: tags(IF_NONE_MATCH).unwrap_or_default(),
    }
}
