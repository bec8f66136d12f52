//! Errors as RFC 9457 problem documents.

use axum::extract::Request;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::engine::names::quoted;
use crate::service::{Error, ErrorKind};
use crate::wire::Problem;

pub const PROBLEM_JSON: &str = "application/problem+json";

/// The status, and the word that stands in the problem's `type` and in metrics.
pub fn classify(kind: ErrorKind) -> (StatusCode, &'static str) {
    match kind {
        ErrorKind::Malformed => (StatusCode::BAD_REQUEST, "malformed"),
        ErrorKind::Invalid => (StatusCode::UNPROCESSABLE_ENTITY, "invalid"),
        ErrorKind::Unauthenticated => (StatusCode::UNAUTHORIZED, "unauthenticated"),
        ErrorKind::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
        ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
        ErrorKind::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
        ErrorKind::Conflict => (StatusCode::CONFLICT, "conflict"),
        ErrorKind::PolicyChanged => (StatusCode::PRECONDITION_FAILED, "policy_changed"),
        ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        ErrorKind::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too_slow"),
        ErrorKind::TooManyFailures => (StatusCode::TOO_MANY_REQUESTS, "too_many_failures"),
        ErrorKind::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
        ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
        ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, word) = classify(self.kind);
        let (detail, remedy) = self.for_caller();
        let problem = Problem {
            kind: format!("urn:holdfast:problem:{word}"),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            detail: detail.to_owned(),
            remedy: remedy.map(str::to_owned),
            pointer: self.pointer.clone(),
        };
        let mut response =
            (status, [(CONTENT_TYPE, PROBLEM_JSON)], axum::Json(problem)).into_response();
        let advice = match self.kind {
            ErrorKind::Unauthenticated => Some((WWW_AUTHENTICATE, "Bearer")),
            ErrorKind::TooManyFailures => Some((RETRY_AFTER, "60")),
            ErrorKind::Overloaded | ErrorKind::Unavailable => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // For the request's log line.
        response.extensions_mut().insert(self);
        response
    }
}

pub async fn no_route(request: Request) -> Error {
    Error::not_found(format!(
        "there is no route {}",
        quoted(request.uri().path())
    ))
    .remedy("`/openapi.yaml` lists the routes")
}

pub async fn wrong_method(request: Request) -> Error {
    let detail = format!(
        "{} does not take {}",
        quoted(request.uri().path()),
        quoted(request.method().as_str())
    );
    Error::new(ErrorKind::MethodNotAllowed, detail).remedy("the `Allow` header lists what it takes")
}
