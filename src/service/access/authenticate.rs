//! Finds out who is calling.

use super::permit::{Caller, hash_token};
use super::sso;
use crate::engine::names::quoted;
use crate::kernel::Kernel;
use crate::service::{Error, ErrorKind, Result};
use crate::store::LoginKind;

/// What a caller showed.
#[derive(Debug, Clone, Copy)]
pub enum Presented<'a> {
    Token(&'a str),
    /// The name in a certificate that TLS has verified.
    Certificate(&'a str),
    Nothing,
}

/// By memory alone, and so only good for choosing whose limits a request counts against.
pub(crate) fn is_known(kernel: &Kernel, presented: Presented<'_>) -> bool {
    let principals = kernel.mirror.principals.read();
    match presented {
        Presented::Token(token) => principals.by_token(&hash_token(token)).is_some(),
        Presented::Certificate(name) => principals.by_certificate(name).is_some(),
        Presented::Nothing => false,
    }
}

/// Catches up with the database first, so that a revocation takes effect at the next request.
/// In an outage, the credentials last known decide.
pub(crate) async fn authenticate(kernel: &Kernel, presented: Presented<'_>) -> Result<Caller> {
    let refuse = |detail: &str| {
        Error::new(ErrorKind::Unauthenticated, detail)
            .remedy("send `Authorization: Bearer TOKEN`; `holdfast token create` makes one")
    };
    let view = match presented {
        Presented::Nothing => {
            return Err(refuse("the request has no token and no client certificate"));
        }
        Presented::Token(token) if sso::is_login(token) => {
            return sso::resume(kernel, LoginKind::Token, token).await;
        }
        _ => kernel.mirror.sync().await,
    };
    let principals = kernel.mirror.principals.read();
    let principal = match presented {
        Presented::Certificate(name) => principals.by_certificate(name).ok_or_else(|| {
            let detail = format!(
                "the certificate of {} is valid, but has no role",
                quoted(name)
            );
            Error::forbidden(detail).remedy("an admin can grant one with `holdfast cert grant`")
        })?,
        Presented::Token(token) if let Some(found) = principals.by_token(&hash_token(token)) => {
            if let Some(end) = found.1.filter(|end| *end <= view.now) {
                let name = quoted(&found.0.name);
                return Err(refuse(&format!(
                    "the token {name} was rotated, and this secret ended at {end}"
                )));
            }
            found.0
        }
        _ => return Err(refuse("the token is unknown or revoked")),
    };
    if let Some(end) = principal.expires_at.filter(|end| *end <= view.now) {
        return Err(refuse(&format!(
            "the credential {} expired at {end}",
            quoted(&principal.name)
        )));
    }
    Caller::new(kernel, principal, view)
}
