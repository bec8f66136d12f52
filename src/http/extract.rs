//! axum's path and query extractors, refusing with problem documents.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::service::{Error, Result};

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| Error::malformed(rejection.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| {
                Error::malformed(rejection.body_text().replacen(
                    "Failed to deserialize query string",
                    "in the query",
                    1,
                ))
            })
    }
}

/// Whether `Accept` prefers JSON to YAML.
pub struct AcceptsJson(pub bool);

impl AcceptsJson {
    fn of(headers: &HeaderMap) -> bool {
        let accept = headers
            .get(ACCEPT)
            .and_then(|accept| accept.to_str().ok())
            .unwrap_or_default();
        let weight = |format: &str| {
            let ranges = accept.split(',').filter(|range| range.contains(format));
            ranges
                .map(|range| {
                    range
                        .split_once("q=")
                        .and_then(|(_, weight)| weight.trim().parse().ok())
                        .unwrap_or(1.0)
                })
                .fold(0.0, f32::max)
        };
        weight("json") > weight("yaml")
    }
}

impl<S: Send + Sync> FromRequestParts<S> for AcceptsJson {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(Self::of(&parts.headers)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    #[serde(alias = "yml")]
    Yaml,
}

impl Format {
    pub fn choose(asked: Option<Self>, accepts: &AcceptsJson) -> Self {
        asked.unwrap_or(if accepts.0 { Self::Json } else { Self::Yaml })
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Yaml => "application/yaml; charset=utf-8",
        }
    }
}
