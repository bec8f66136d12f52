//! Requests to a server under test.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::block_on;

/// A server's address with one caller's token.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: Option<String>,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Asserts success, and returns the JSON, or null for an empty body.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(
            (200..300).contains(&self.status),
            "{}: {}",
            self.status,
            self.text
        );
        if self.text.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.text).unwrap()
        }
    }

    /// Asserts a problem document with this status, which has these words.
    #[track_caller]
    pub fn refused(&self, status: u16, words: &str) {
        assert_eq!(
            (self.status, self.header("content-type")),
            (status, Some("application/problem+json")),
            "{}",
            self.text
        );
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        let message = format!(
            "{} {}",
            problem["detail"].as_str().unwrap(),
            problem["remedy"].as_str().unwrap_or_default()
        );
        assert!(message.contains(words), "`{words}` is not in: {message}");
    }

    /// An answer as `environment by source`, with `-` for no environment and ` stale` if it is.
    #[track_caller]
    pub fn placement(&self) -> String {
        let stale = if self.header("holdfast-stale") == Some("true") {
            " stale"
        } else {
            ""
        };
        format!(
            "{} by {}{stale}",
            self.ok()["environment"].as_str().unwrap_or("-"),
            self.header("holdfast-source").unwrap()
        )
    }
}

impl Api {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none());
        Self {
            url: url.to_owned(),
            token: token.map(str::to_owned),
            client: client.timeout(Duration::from_secs(90)).build().unwrap(),
        }
    }

    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self {
            token: token.map(str::to_owned),
            ..self.clone()
        }
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> reqwest::Result<Reply> {
        let mut request = self
            .client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .body(body.into());
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        block_on(async {
            let response = request.send().await?;
            Ok(Reply {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                text: response.text().await?,
            })
        })
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Reply {
        self.try_send(method, path, headers, body).unwrap()
    }

    pub fn json(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.send(
            method,
            path,
            &[("content-type", "application/json")],
            body.to_string(),
        )
    }

    /// Sends the body only after `meanwhile`, and returns the reply with its head.
    pub fn post_slowly(&self, path: &str, body: &str, meanwhile: impl FnOnce()) -> String {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let (token, length) = (self.token.as_deref().unwrap(), body.len());
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nConnection: close\r\n\
             Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        // The server asks for the body once it has taken the request up.
        stream.read_exact(&mut [0; 12]).unwrap();
        meanwhile();
        stream.write_all(body.as_bytes()).unwrap();
        std::io::read_to_string(stream).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, &[], "")
    }

    /// GET with query parameters that need encoding.
    pub fn query(&self, path: &str, parameters: &[(&str, &str)]) -> Reply {
        let url = reqwest::Url::parse_with_params("http://localhost/", parameters).unwrap();
        self.get(&format!("{path}?{}", url.query().unwrap()))
    }

    /// Asks about a node without facts.
    pub fn ask(&self, name: &str) -> Reply {
        self.get(&format!("/node/{name}?format=json"))
    }

    /// Sends a whole report.
    pub fn post_report(&self, name: &str, report: Value) -> Reply {
        self.json("POST", &format!("/node/{name}?format=json"), &report)
    }

    pub fn report(&self, name: &str, facts: Value) -> Reply {
        self.post_report(name, json!({"facts": facts}))
    }

    /// Sends the result of a Puppet run.
    pub fn ran(&self, name: &str, result: Value) -> Reply {
        self.json("POST", &format!("/node/{name}/runs"), &result)
    }

    /// A node's runs, newest first.
    #[track_caller]
    pub fn runs(&self, name: &str) -> Vec<Value> {
        let page = self.get(&format!("/api/v1/nodes/{name}/runs")).ok();
        page["items"].as_array().unwrap().clone()
    }

    /// The messages of a node's warnings, with a line for each.
    #[track_caller]
    pub fn warnings(&self, name: &str) -> String {
        let node = self.node(name);
        let warnings = node["warnings"].as_array().unwrap().iter();
        Vec::from_iter(warnings.map(|it| it["message"].as_str().unwrap())).join("\n")
    }

    pub fn put_policy(&self, document: &str) -> Reply {
        self.send("PUT", "/api/v1/policy", &[], document)
    }

    #[track_caller]
    pub fn apply(&self, document: &str) {
        self.put_policy(document).ok();
    }

    pub fn pin(&self, name: &str, environment: &str) -> Reply {
        self.json(
            "PUT",
            &format!("/api/v1/nodes/{name}/pin"),
            &json!({"environment": environment, "reason": "a test"}),
        )
    }

    pub fn assign(&self, name: &str, assignment: Value) -> Reply {
        self.json(
            "PUT",
            &format!("/api/v1/nodes/{name}/assignment"),
            &assignment,
        )
    }

    #[track_caller]
    pub fn node(&self, name: &str) -> Value {
        self.get(&format!("/api/v1/nodes/{name}")).ok()
    }

    /// The events that pass a filter such as `node=web1&kind=pin`, oldest first. Refusals are written a moment
    /// after their reply, so they are left out unless the filter names them.
    #[track_caller]
    pub fn events(&self, filter: &str) -> Vec<Value> {
        let page = self
            .get(&format!("/api/v1/events?order=oldest&limit=10000&{filter}"))
            .ok();
        let mut events = page["items"].as_array().unwrap().clone();
        events.retain(|it| {
            filter.contains("refused") || !it["kind"].as_str().unwrap().starts_with("refused.")
        });
        events
    }

    #[track_caller]
    pub fn event_kinds(&self, filter: &str) -> Vec<String> {
        self.events(filter)
            .iter()
            .map(|event| event["kind"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The same server, as the holder of a new token.
    #[track_caller]
    pub fn as_role(&self, name: &str, role: &str) -> Self {
        self.as_grant(json!({"name": name, "role": role}))
    }

    #[track_caller]
    pub fn as_grant(&self, grant: Value) -> Self {
        self.with_token(self.json("POST", "/api/v1/tokens", &grant).ok()["token"].as_str())
    }
}
