//! What a route may answer with. Any data must be [`Redacted`], so a route that forgets to redact does not compile.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::engine::values;
use crate::service::{Error, Redacted, Result};

#[diagnostic::on_unimplemented(
    message = "a route cannot answer with `{Self}`",
    note = "have the use case return a `Redacted`; see `service/access/redact.rs`"
)]
pub trait SafeReply {}

impl<T> SafeReply for Redacted<T> {}
impl SafeReply for StatusCode {}
/// Text from the source code.
impl SafeReply for &'static str {}
impl<R: SafeReply> SafeReply for Result<R> {}
/// With a status or headers.
impl<Head, R: SafeReply> SafeReply for (Head, R) {}

impl<T: Serialize> IntoResponse for Redacted<T> {
    fn into_response(self) -> Response {
        match serde_json::to_string(&self.into_inner()) {
            Ok(json) => (
                [(CONTENT_TYPE, "application/json")],
                values::plain_json(json),
            )
                .into_response(),
            Err(error) => Error::internal(error).into_response(),
        }
    }
}

/// A reply that is not plain JSON.
pub struct Formatted(pub Response);

impl IntoResponse for Redacted<Formatted> {
    fn into_response(self) -> Response {
        self.into_inner().0
    }
}

/// An async function, seen as what it returns.
pub trait Returns<Arguments> {
    type Reply;
}

macro_rules! returns {
    ($(($($argument:ident),*))+) => {$(
        impl<Handler: FnOnce($($argument),*) -> Work, Work: Future, $($argument),*> Returns<($($argument,)*)> for Handler {
            type Reply = Work::Output;
        }
    )+};
}

returns! { () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) (A, B, C, D, E, F) }

pub fn assert_safe<Arguments>(_handler: impl Returns<Arguments, Reply: SafeReply>) {}

#[cfg(test)]
mod tests {
    use axum::Json;
    use static_assertions::{assert_impl_all, assert_not_impl_any};

    use super::*;
    use crate::wire::nodes::Facts;

    assert_impl_all!(Result<Redacted<Facts>>: SafeReply);
    assert_not_impl_any!(Result<Json<Facts>>: SafeReply);
    assert_not_impl_any!((StatusCode, Json<Facts>): SafeReply);
    assert_not_impl_any!(Response: SafeReply);
    assert_not_impl_any!(String: SafeReply);
    assert_not_impl_any!(Redacted<Facts>: From<Facts>);
}
