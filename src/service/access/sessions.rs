//! Signing in to the console. A session only points to a credential, so it can never outlive or outrank it.

use chrono::TimeDelta;

use super::permit::hash_token;
use super::sso;
use crate::kernel::Kernel;
use crate::service::{Caller, Error, ErrorKind, Permit, Read, Result};
use crate::store::{LoginKind, SecretKind};

const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);
const TICKET_LIFE: TimeDelta = TimeDelta::hours(1);

/// Returns the secret of a new session.
pub(crate) async fn sign_in(permit: &Permit<Read>) -> Result<String> {
    issue(permit, SecretKind::Session, SESSION_LIFE).await
}

/// Returns a secret that [`redeem_ticket`] takes once, and that is thus harmless in a browser's history.
pub(crate) async fn issue_ticket(permit: &Permit<Read>) -> Result<String> {
    issue(permit, SecretKind::Ticket, TICKET_LIFE).await
}

async fn issue(caller: &Caller, kind: SecretKind, life: TimeDelta) -> Result<String> {
    let secret = hex::encode(rand::random::<[u8; 32]>());
    let id = caller.principal.id.ok_or_else(|| {
        Error::forbidden("a token from `holdfast login` cannot open the console")
            .remedy("use single sign-on here too")
    })?;
    let hash = hash_token(&secret);
    let end = caller.now() + life;
    let adding = caller
        .kernel
        .write(async move |it| it.add_sign_in(kind, hash, id, end).await);
    adding.await?;
    Ok(secret)
}

pub(crate) async fn redeem_ticket(kernel: &Kernel, secret: &str) -> Result<Caller> {
    let find = take(kernel, SecretKind::Ticket, secret);
    caller_behind(kernel, find, "this link has been used or has expired").await
}

pub(crate) async fn resume_session(kernel: &Kernel, secret: &str) -> Result<Caller> {
    if sso::is_login(secret) {
        return sso::resume(kernel, LoginKind::Cookie, secret).await;
    }
    let find = async {
        let mut connection = kernel.read().await?;
        Ok(connection.signed_in_credential(hash_token(secret)).await?)
    };
    caller_behind(kernel, find, "the session has ended").await
}

async fn caller_behind(
    kernel: &Kernel,
    find: impl Future<Output = Result<Option<i64>>>,
    refusal: &str,
) -> Result<Caller> {
    let view = kernel.mirror.sync().await;
    if !view.is_up {
        return Err(Error::outage());
    }
    let principal = find
        .await?
        .and_then(|id| kernel.mirror.principals.read().by_id(id))
        .filter(|principal| principal.expires_at.is_none_or(|end| end > view.now))
        .ok_or_else(|| {
            Error::new(ErrorKind::Unauthenticated, refusal).remedy("sign in with a token")
        })?;
    Caller::new(kernel, principal, view)
}

pub(crate) async fn sign_out(kernel: &Kernel, secret: &str) -> Result<()> {
    match sso::is_login(secret) {
        true => sso::sign_out(kernel, secret).await,
        false => take(kernel, SecretKind::Session, secret).await.map(drop),
    }
}

/// Ends a session or a ticket, and returns its credential.
async fn take(kernel: &Kernel, kind: SecretKind, secret: &str) -> Result<Option<i64>> {
    let hash = hash_token(secret);
    kernel
        .write(async move |it| it.take_sign_in(kind, hash).await)
        .await
}
