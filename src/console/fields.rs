//! The fields of queries and forms, and links that carry them.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use chrono::{DateTime, Utc};
use cookie::Cookie;

use super::state::{BodyMemory, BodySize, Console};
use crate::engine::names::{NodeName, quoted};
use crate::service::nodes::overview;
use crate::service::{Error, Permit, Read, Result, compute};

/// Up to this many nodes, a page counts matches without being asked.
const SMALL_FLEET: usize = 2000;
const MAX_FIELDS: usize = 200_000;

/// As an extractor, the query.
#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    fn decode(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    /// The same fields, with this one replaced.
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.retain(|(key, _)| key != name);
        self.0.push((name.to_owned(), value.into()));
        self
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A text area's content, with the plain line ends that browsers replace.
    pub fn document(&self, name: &str) -> String {
        self.all(name)
            .next()
            .unwrap_or_default()
            .replace("\r\n", "\n")
    }

    /// A time as this console writes it into a hidden field.
    pub fn instant(&self, name: &str) -> Result<Option<DateTime<Utc>>> {
        Ok(self.number(name)?.and_then(DateTime::from_timestamp_micros))
    }

    /// Counting reads every node, so on a large fleet it waits to be asked for.
    pub async fn may_count(&self, permit: &Permit<Read>) -> Result<bool> {
        Ok(self.has("count") || !overview::has_more_nodes_than(permit, SMALL_FLEET).await?)
    }

    /// Exactly as they were sent.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.0.iter().filter(move |(key, _)| key == name);
        named.map(|(_, value)| value.as_str())
    }

    /// Trimmed, and empty if it is missing.
    pub fn text<'a>(&'a self, name: &'a str) -> &'a str {
        self.all(name).next().unwrap_or_default().trim()
    }

    pub fn given(&self, name: &str) -> Option<String> {
        Some(self.text(name).to_owned()).filter(|text| !text.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: String| text.parse().map_err(Error::malformed);
        self.given(name).map(parse).transpose()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: String| {
            let refusal =
                |_| Error::malformed(format!("`{name}` must be a number, not {}", quoted(&text)));
            text.parse().map_err(refusal)
        };
        self.given(name).map(parse).transpose()
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Fields {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> std::result::Result<Self, Infallible> {
        Ok(Self::decode(
            parts.uri.query().unwrap_or_default().as_bytes(),
        ))
    }
}

/// A posted form. It holds its share of the memory budget until the request is answered.
pub struct Posted(
    pub Fields,
    #[expect(dead_code, reason = "it is only held")] BodyMemory,
);

impl Posted {
    pub async fn read(request: Request, console: &Console, size: BodySize) -> Result<Self> {
        let (bytes, memory) = console.guards.read_body(request, size).await?;
        if bytes.iter().filter(|byte| **byte == b'&').count() > MAX_FIELDS {
            return Err(Error::too_large(
                "the form has more than the limit of 200,000 fields",
            ));
        }
        Ok(Self(compute(move || Fields::decode(&bytes)).await?, memory))
    }
}

/// The form that the session layer has read, and keeps so that it can hand it back.
#[derive(Clone)]
pub struct Form(pub Arc<Posted>);

impl std::ops::Deref for Form {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0.0
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Form {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let missing = || Error::internal("a form lacks the session layer");
        parts.extensions.get().cloned().ok_or_else(missing)
    }
}

/// The node that the path names.
pub struct Named(pub NodeName);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::<String>::from_request_parts(parts, state).await;
        let name = path.map_err(|rejection| Error::malformed(rejection.body_text()))?;
        Ok(Self(name.parse()?))
    }
}

/// Empty fields are left out.
pub fn link(path: &str, fields: &[(&str, &str)]) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    if query.is_empty() {
        path.to_owned()
    } else {
        format!("{path}?{query}")
    }
}

pub fn search_link(rule: &str) -> String {
    link("/console/nodes", &[("query", rule)])
}

/// The rule for nodes whose `path` is this text.
pub fn equals(path: &str, text: &str) -> String {
    format!("{path} = {}", serde_json::Value::from(text))
}

pub fn search_for(path: &str, text: &str) -> String {
    search_link(&equals(path, text))
}

pub fn cookie_named(headers: &HeaderMap, name: &str) -> Option<String> {
    // Other programs on the same host can set cookies that are not text.
    let lines = headers.get_all(COOKIE).into_iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())).flatten())
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}
