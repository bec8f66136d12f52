//! A request that can be sent to any replica, and its reply.

use std::borrow::Cow;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;

#[derive(Clone, Debug)]
pub struct Request {
    method: Method,
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
    headers: Vec<(&'static str, String)>,
    body: Option<Bytes>,
    repeatable: bool,
}

impl Request {
    /// Each segment is escaped, so that a user's text cannot name another route.
    pub fn new(method: Method, segments: &[&str]) -> Result<Self, Error> {
        // URL parsers resolve dots and drop line breaks, even in an escaped segment.
        let is_illegal = |segment: &str| {
            matches!(segment, "" | "." | "..") || segment.contains(char::is_control)
        };
        if let Some(segment) = segments.iter().find(|segment| is_illegal(segment)) {
            return Err(Error::Invalid(format!(
                "`{}` is not a legal name",
                segment.escape_debug()
            )));
        }
        Ok(Self {
            repeatable: method.is_safe(),
            method,
            segments: segments.iter().map(ToString::to_string).collect(),
            query: Vec::new(),
            headers: Vec::new(),
            body: None,
        })
    }

    /// A route under `/api/v1`.
    pub fn api(method: Method, segments: &[&str]) -> Result<Self, Error> {
        Self::new(method, &[&["api", "v1"], segments].concat())
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn optional_query(self, name: &'static str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.body = Some(body.into());
        self.header("content-type", content_type)
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(body)
            .map_err(|error| Error::Invalid(format!("cannot write JSON: {error}")))?;
        Ok(self.body("application/json", body))
    }

    /// Marks a POST that does no harm if it arrives twice, such as a plan.
    pub fn repeatable(mut self) -> Self {
        self.repeatable = true;
        self
    }

    pub(super) fn is_repeatable(&self) -> bool {
        self.repeatable
    }

    pub(super) fn build(&self, http: &reqwest::Client, base: &Url) -> reqwest::RequestBuilder {
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.segments);
        }
        let mut builder = http.request(self.method.clone(), url).query(&self.query);
        for (name, value) in &self.headers {
            builder = builder.header(*name, value);
        }
        match &self.body {
            Some(body) => builder.body(body.clone()),
            None => builder,
        }
    }
}

#[derive(Debug)]
pub struct Response {
    /// The replica that replied.
    pub url: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| Error::Unreadable {
            url: self.url.clone(),
            cause: error.to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_segment() {
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .build()
            .unwrap();
        let base = "http://localhost/prefix/".parse().unwrap();
        let request = Request::api(Method::GET, &["nodes", "../a?b#%2e"])
            .unwrap()
            .query("q", "a&b");
        let built = request.build(&http, &base).build().unwrap();
        assert_eq!(
            built.url().as_str(),
            "http://localhost/prefix/api/v1/nodes/..%2Fa%3Fb%23%252e?q=a%26b"
        );
        for name in ["", ".", "..", ".\n."] {
            assert!(
                Request::api(Method::DELETE, &["nodes", name, "pin"]).is_err(),
                "{name}"
            );
        }
    }
}
