//! One attempt on one replica, and what its outcome means for the next.

use std::time::Duration;

use reqwest::{StatusCode, Url};

use super::error::{describe, is_refused_certificate, remedy_for};
use super::settings::{LOGIN, Token};
use super::{Error, Failure, Options, Request, Response, Settings, tls_config};
use crate::config::is_loopback;
use crate::wire::{Problem, USER_AGENT};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Replica {
    pub url: Url,
    http: reqwest::Client,
    token: Option<Token>,
}

pub enum Miss {
    /// A refusal, which other replicas would repeat.
    Refused(Box<Problem>),
    /// The request had no effect.
    NotHandled(Failure),
    /// The request may have had its effect.
    Unconfirmed(Failure),
}

impl Replica {
    pub fn all(settings: &Settings) -> Result<Vec<Self>, Error> {
        let tls = settings
            .uses_tls()
            .then(|| tls_config::load(settings))
            .transpose()?;
        // Shorter than the request's time-out, so that a failure to connect is told apart from a missing reply.
        let connect_timeout = settings
            .timeout
            .map_or(CONNECT_TIMEOUT, |timeout| timeout.mul_f64(0.75));
        let replica = |url: &Url| {
            let mut builder = reqwest::Client::builder()
                .user_agent(USER_AGENT)
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(connect_timeout.min(CONNECT_TIMEOUT));
            builder = match &tls {
                Some(config) => builder.tls_backend_preconfigured(config.clone()),
                // Otherwise reqwest loads the system's trust store, which takes longer than the request.
                None => builder.tls_certs_only([]),
            };
            if is_loopback(url) {
                builder = builder.no_proxy();
            }
            let http = builder
                .build()
                .map_err(|error| Error::Invalid(root_cause(&error)))?;
            Ok(Self {
                url: url.clone(),
                http,
                token: settings.token_at(url).cloned(),
            })
        };
        settings.urls.iter().map(replica).collect()
    }

    /// Another program's server. Only the certificates are taken from `options`, so that no token of holdfast's reaches it.
    pub fn foreign(url: &str, options: Options, program: &str) -> Result<Self, Error> {
        let settings = Settings::from_options(Options {
            url: vec![url.to_owned()],
            token: None,
            token_file: None,
            timeout: None,
            ..options
        })?;
        match <[Self; 1]>::try_from(Self::all(&settings)?) {
            Ok([server]) => Ok(server),
            Err(_) => Err(Error::Invalid(format!("give one URL for {program}"))),
        }
    }

    pub async fn send(&self, request: &Request, timeout: Duration) -> Result<Response, Miss> {
        let response = self.exchange(request, timeout).await.map_err(|error| {
            let cause = match (error.is_timeout(), error.is_connect()) {
                (true, true) => "timed out while connecting".to_owned(),
                (true, false) => format!("no reply within {}", humantime::format_duration(timeout)),
                (false, _) => root_cause(&error),
            };
            // In TLS 1.3 the server's verdict on our certificate comes after the connection counts as made.
            if error.is_connect() || error.is_builder() || is_refused_certificate(&cause) {
                Miss::NotHandled(self.failure(cause))
            } else {
                Miss::Unconfirmed(self.failure(cause))
            }
        })?;
        self.judge(response)
    }

    pub fn failure(&self, cause: impl ToString) -> Failure {
        let cause = cause.to_string();
        Failure {
            url: self.name(),
            remedy: Some(remedy_for(&cause)),
            cause,
        }
    }

    pub fn failure_from(&self, problem: &Problem) -> Failure {
        let mut failure = self.failure(describe(problem));
        if !problem.kind.is_empty() {
            failure.remedy = None;
        }
        failure
    }

    /// The server's own remedy speaks of headers, which the user of a command never sees.
    fn login_remedy(&self) -> String {
        match &self.token {
            Some(token) if token.origin == LOGIN => format!("run {LOGIN} again"),
            Some(token) => format!(
                "the token came from {}; replace it with one from `holdfast token create`",
                token.origin
            ),
            None => "set `HOLDFAST_TOKEN` or `token_file` to a token from `holdfast token create`, or run `holdfast login`"
                .to_owned(),
        }
    }

    fn name(&self) -> String {
        self.url.as_str().trim_end_matches('/').to_owned()
    }

    async fn exchange(&self, request: &Request, timeout: Duration) -> reqwest::Result<Response> {
        let mut builder = request.build(&self.http, &self.url).timeout(timeout);
        if let Some(token) = &self.token {
            builder = builder.bearer_auth(&token.secret);
        }
        let mut reply = builder.send().await?;
        let headers = std::mem::take(reply.headers_mut());
        Ok(Response {
            url: self.name(),
            status: reply.status(),
            headers,
            body: reply.bytes().await?,
        })
    }

    fn judge(&self, response: Response) -> Result<Response, Miss> {
        let status = response.status;
        if status.is_success() {
            if response
                .header("content-type")
                .is_some_and(|kind| kind.starts_with("text/html"))
            {
                return Err(Miss::Unconfirmed(
                    self.failure("the reply is a web page, perhaps from a proxy"),
                ));
            }
            return Ok(response);
        }
        if status.is_redirection() {
            let target = response.header("location").unwrap_or_default();
            return Err(Miss::NotHandled(self.failure(format!(
                "it redirects to `{target}`, which is not followed"
            ))));
        }
        let mut problem = problem(&response);
        if problem.kind.ends_with("unauthenticated") {
            problem.remedy = Some(self.login_remedy());
        }
        Err(match status {
            StatusCode::TOO_MANY_REQUESTS => Miss::NotHandled(self.failure_from(&problem)),
            _ if problem.kind.ends_with("overloaded") => {
                Miss::NotHandled(self.failure_from(&problem))
            }
            _ if status.is_client_error() => Miss::Refused(problem),
            StatusCode::INTERNAL_SERVER_ERROR if !problem.kind.is_empty() => Miss::Refused(problem),
            // The database, or a proxy's connection, can be lost after a commit.
            _ => Miss::Unconfirmed(self.failure_from(&problem)),
        })
    }
}

fn problem(response: &Response) -> Box<Problem> {
    let mut problem: Problem = response.json().unwrap_or_default();
    problem.status = response.status.as_u16();
    if problem.title.is_empty() {
        problem.title = format!("the reply has status {}", response.status).to_lowercase();
    }
    Box::new(problem)
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last();
    let mut cause = root.unwrap_or(error).to_string();
    cause.truncate(cause.find(" (os error").unwrap_or(cause.len()));
    if let Some(first) = cause.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    cause
}
