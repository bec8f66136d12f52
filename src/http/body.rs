//! Reads request bodies within limits on their size, their time, and the memory of all of them together.

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::{CONTENT_TYPE, EXPECT};
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::OwnedSemaphorePermit;

use super::App;
use super::budget::Budgets;
use super::extract::Query;
use super::routes::Lane;
use crate::engine::names::quoted;
use crate::formats::document::deferred::{self, Deferred};
use crate::formats::{document, json, text};
use crate::service::{Error, ErrorKind, Result, compute};
use crate::wire::Reason;
use crate::wire::nodes::classify::{MAX_REPORT_BYTES, MAX_REPORT_DEPTH, TRUSTED_TOO_LARGE};

/// Smaller bodies are bounded by the number of requests alone, so that huge reports cannot starve ordinary ones.
const SMALL_BODY: usize = 256 << 10;
/// A body is copied as it is decoded and parsed.
const COPIES: usize = 3;
/// The nodes of a heavier JSON document are parsed one at a time.
const DEFER_WEIGHT: usize = 16 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

/// Keeps the body of a caller who is not signed in too small to use up the budget for large ones.
pub fn from_stranger(request: Request) -> Result<Request> {
    const LARGEST: usize = 128 << 10;
    if request.body().size_hint().lower() > LARGEST as u64 {
        return Err(Error::too_large(
            "the body is larger than the limit of 128 KiB",
        ));
    }
    Ok(request.map(|body| Body::new(http_body_util::Limited::new(body, LARGEST))))
}

/// A whole body of at most `MEBIBYTES`.
pub struct Payload<const MEBIBYTES: usize> {
    bytes: Bytes,
    claims_json: bool,
    memory: Reservation,
    budgets: Arc<Budgets>,
}

pub type ReportPayload = Payload<{ MAX_REPORT_BYTES >> 20 }>;

/// A body's share of the memory budget. Keep it until the request is answered.
pub struct Reservation {
    shares: Vec<OwnedSemaphorePermit>,
}

impl<const MEBIBYTES: usize> FromRequest<App> for Payload<MEBIBYTES> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let limit = MEBIBYTES << 20;
        let too_large = || {
            Error::too_large(format!(
                "the body is larger than the limit of {MEBIBYTES} MiB"
            ))
        };
        let claims_json = request
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .is_some_and(|kind| kind.contains("json"));
        let budget = match request.extensions().get() {
            Some(Lane::Reports | Lane::Uploads) => &app.budgets.reports,
            _ => &app.budgets.documents,
        };
        let mut body = request.into_body();
        let declared = body
            .size_hint()
            .exact()
            .map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        if declared > Some(limit) {
            return Err(too_large());
        }
        let reading = async {
            let mut bytes = Vec::with_capacity(declared.unwrap_or(0).min(SMALL_BODY));
            let mut memory = None;
            loop {
                if memory.is_none() && declared.unwrap_or(bytes.len()) > SMALL_BODY {
                    memory = Some(budget.reserve(declared.unwrap_or(limit) * COPIES).await?);
                    bytes.reserve_exact(declared.unwrap_or(0));
                }
                let Some(frame) = body.frame().await else {
                    return Ok(Self {
                        bytes: bytes.into(),
                        claims_json,
                        memory: Reservation {
                            shares: Vec::from_iter(memory),
                        },
                        budgets: app.budgets.clone(),
                    });
                };
                let data = frame
                    .map_err(|_| Error::malformed("the body was cut short"))?
                    .into_data()
                    .unwrap_or_default();
                if bytes.len() + data.len() > limit {
                    return Err(too_large());
                }
                bytes.extend_from_slice(&data);
            }
        };
        tokio::time::timeout(app.budgets.body_timeout, reading)
            .await
            .map_err(|_| {
                Error::new(
                    ErrorKind::TooSlow,
                    format!(
                        "the body took longer than the limit `body_timeout` of {:?}",
                        app.budgets.body_timeout
                    ),
                )
            })?
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    if error.to_string().starts_with(TRUSTED_TOO_LARGE) {
        Error::too_large(TRUSTED_TOO_LARGE)
    } else if error.is_data() {
        Error::invalid(error)
    } else {
        Error::malformed(format!("the body is not JSON: {error}"))
    }
}

impl<const MEBIBYTES: usize> Payload<MEBIBYTES> {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Parses a large body off the threads that answer other requests.
    pub async fn parse<T: Send + 'static>(
        self,
        parse: impl FnOnce(Bytes) -> Result<T> + Send + 'static,
    ) -> Result<(T, Reservation)> {
        let Self { bytes, memory, .. } = self;
        if bytes.len() <= SMALL_BODY {
            return Ok((parse(bytes)?, memory));
        }
        tokio::task::spawn_blocking(move || Ok((parse(bytes)?, memory)))
            .await
            .map_err(Error::internal)?
    }

    /// The bytes of a JSON or YAML document. Broken JSON can be valid YAML, so what is sent as JSON must be JSON.
    pub async fn checked(self) -> Result<(Bytes, Reservation)> {
        let claims_json = self.claims_json;
        self.parse(move |bytes| {
            if claims_json {
                serde_json::from_str::<IgnoredAny>(
                    &text::decode(&bytes).map_err(Error::malformed)?,
                )
                .map_err(unreadable)?;
            }
            Ok(bytes)
        })
        .await
    }

    /// A person's JSON or YAML.
    pub async fn document<T: DeserializeOwned + Send + 'static>(self) -> Result<(T, Reservation)> {
        let (document, _, memory) = self.read_document(false).await?;
        Ok((document, memory))
    }

    /// As [`Self::document`]. If it is large, its `each` or `nodes` come apart from it, and are not parsed yet.
    pub(crate) async fn fleet_document<T: DeserializeOwned + Send + 'static>(
        self,
    ) -> Result<(T, Vec<Deferred>, Reservation)> {
        self.read_document(true).await
    }

    async fn read_document<T: DeserializeOwned + Send + 'static>(
        self,
        may_defer: bool,
    ) -> Result<(T, Vec<Deferred>, Reservation)> {
        let (budgets, limit) = (self.budgets.clone(), (MEBIBYTES * 4).clamp(16, 96) << 20);
        let (bytes, memory) = self.checked().await?;
        let measuring = compute(move || {
            let mut text = match text::decode(&bytes).map_err(Error::malformed)? {
                Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
                Cow::Owned(text) => text.into(),
            };
            let weigh = |text: &Bytes| document::most_weight(&String::from_utf8_lossy(text));
            let (mut weight, mut deferred) = (weigh(&text), Vec::new());
            if may_defer
                && weight > DEFER_WEIGHT
                && document::is_json(&String::from_utf8_lossy(&text))
            {
                let (rest, entries) = deferred::split(&text).map_err(Error::invalid)?;
                (text, deferred) = (rest.into(), entries);
                weight = weigh(&text);
            }
            Ok::<_, Error>((text, deferred, weight.min(limit), memory))
        });
        let (text, deferred, weight, mut memory) = measuring.await??;
        if weight > SMALL_BODY {
            memory.shares.push(budgets.trees.reserve(2 * weight).await?);
        }
        let parsing = compute(move || {
            let parsed = document::parse_within(&String::from_utf8_lossy(&text), limit);
            Ok((parsed.map_err(Error::invalid)?.0, deferred, memory))
        });
        parsing.await?
    }

    /// A machine's JSON object, in which text that Postgres cannot hold is mended, not refused.
    pub async fn report<T: DeserializeOwned + Send + 'static>(self) -> Result<(T, Reservation)> {
        self.parse(|bytes| read_report(&bytes)).await
    }
}

pub fn read_report<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // The report's own braces are no level of the facts.
    let text = json::repair(bytes, MAX_REPORT_DEPTH + 1).map_err(|_| {
        Error::invalid(format!(
            "the report is nested deeper than the limit of {MAX_REPORT_DEPTH} levels"
        ))
    })?;
    if !text.trim_start().starts_with('{') {
        return Err(Error::malformed(
            "the body must be a JSON object, but line 1, column 1 does not start one",
        ));
    }
    // Tracking the path is slower, so it is done only to name the field of a refusal.
    serde_json::from_str(&text).map_err(|error| {
        let mut refusal = unreadable(error);
        let reader = &mut serde_json::Deserializer::from_str(&text);
        if refusal.kind == ErrorKind::Invalid
            && let Err(found) = serde_path_to_error::deserialize::<_, T>(reader)
            && found.path().iter().len() > 0
        {
            refusal.detail = format!("{}: {refusal}", quoted(&found.path().to_string()));
        }
        refusal
    })
}

/// Closing a connection with unread data resets it, and a caller that is still sending would never see the refusal.
/// So the rest of a refused body is read and dropped, for a short while.
pub fn drained_if_unread(request: Request) -> Request {
    if request.body().is_end_stream() || request.headers().contains_key(EXPECT) {
        return request;
    }
    request.map(|body| Body::new(Drained(body)))
}

struct Drained(Body);

impl HttpBody for Drained {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<std::result::Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        if !self.0.is_end_stream() {
            let mut body = std::mem::take(&mut self.0);
            tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
                while let Some(Ok(_)) = body.frame().await {}
            }));
        }
    }
}

/// A deletion's reason comes in the query, or in a body for those who expect every write to have one.
impl FromRequest<App> for Reason {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let Query(in_query) = Query::from_request_parts(&mut parts, app).await?;
        let body = Payload::<1>::from_request(Request::from_parts(parts, body), app).await?;
        if body.bytes.is_empty() {
            Ok(in_query)
        } else {
            Ok(Self {
                reason: body.document::<Self>().await?.0.reason.or(in_query.reason),
            })
        }
    }
}
