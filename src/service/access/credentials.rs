//! Making, listing, rotating and revoking tokens and certificate grants.

use chrono::{Datelike, TimeDelta};

use super::permit::hash_token;
use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, Title, quoted};
use crate::kernel::{Kernel, SYSTEM_ACTOR, Transaction, system_signature, upkeep};
use crate::service::{Administer, Error, NoSecrets, Permit, Redacted, Result, inputs};
use crate::store::{self, CredentialKind, Lock};
use crate::wire::access::{Credential, Grant, Role, Rotated, Rotation, Whoami};
use crate::wire::events::kinds::{EventData, Rights, replaced};
use crate::wire::{Page, Paging};

const FIRST_ADMIN: &str = "admin";
const SHORT_TOKEN: usize = 16;
const LONGEST_OVERLAP: TimeDelta = TimeDelta::days(30);

fn new_token() -> String {
    format!("hf_{}", hex::encode(rand::random::<[u8; 32]>()))
}

impl NoSecrets for Whoami {}

fn rights(credential: &Credential) -> Option<Rights> {
    Some(Rights {
        name: credential.name.clone(),
        role: credential.role,
        scope: credential.scope.clone(),
        expires_at: credential.expires_at,
    })
}

fn draft(name: String, role: Role, by: &Signature) -> Credential {
    Credential {
        name,
        role,
        scope: None,
        created_by: by.actor.clone(),
        created_at: by.at,
        expires_at: None,
        last_used_at: None,
        token: None,
    }
}

async fn add(
    transaction: &mut Transaction<'_>,
    credential: &Credential,
    by: &Signature,
) -> Result<()> {
    let hash = credential.token.as_deref().map(hash_token);
    let added = transaction
        .connection
        .add_credential(credential, hash)
        .await;
    if let Err(store::Error::Duplicate) = added {
        let detail = format!(
            "a token or certificate named {} exists",
            quoted(&credential.name)
        );
        return Err(Error::conflict(detail).remedy("revoke it first, or choose another name"));
    }
    let event = match added.map(|()| hash)? {
        Some(_) => EventData::TokenCreated,
        None => EventData::CertificateGranted,
    };
    transaction.record(&event(replaced(None, rights(credential))), by, None)
}

/// Says whether there was such a credential.
async fn remove(
    transaction: &mut Transaction<'_>,
    kind: CredentialKind,
    name: &str,
    by: &Signature,
) -> Result<bool> {
    let Some(revoked) = transaction.connection.revoke_credential(kind, name).await? else {
        return Ok(false);
    };
    let event = match kind {
        CredentialKind::Token => EventData::TokenRevoked,
        CredentialKind::Certificate => EventData::CertificateRevoked,
    };
    transaction.record(&event(replaced(rights(&revoked), None)), by, None)?;
    Ok(true)
}

/// Replicas that start together take turns, so that only one makes the first token.
async fn begin_alone(kernel: &Kernel) -> Result<Transaction<'_>> {
    Transaction::without_rules(kernel, Lock::Nodes).await
}

async fn replace_admin(
    mut transaction: Transaction<'_>,
    name: &str,
    token: String,
    reason: &str,
) -> Result<String> {
    let by = system_signature(transaction.now, Some(reason));
    let mut credential = draft(name.to_owned(), Role::Admin, &by);
    credential.token = Some(token.clone());
    remove(&mut transaction, CredentialKind::Token, name, &by).await?;
    add(&mut transaction, &credential, &by).await?;
    transaction.commit().await?;
    Ok(token)
}

/// Makes sure that someone can sign in. A supplied token replaces the one named `admin`, unless it has been
/// registered before, so that a revoked one stays revoked. Without one, the very first start returns a new token.
pub(crate) async fn bootstrap_admin(
    kernel: &Kernel,
    supplied: Option<&str>,
) -> Result<Option<String>> {
    if supplied
        .is_some_and(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        return Err(Error::invalid(
            "`HOLDFAST_ADMIN_TOKEN` must be printable ASCII without spaces",
        ));
    }
    if supplied.is_some_and(|token| token.len() < SHORT_TOKEN) {
        tracing::warn!(
            "`HOLDFAST_ADMIN_TOKEN` is shorter than {SHORT_TOKEN} characters, and so could be guessed"
        );
    }
    // Most starts find the token, and so need no database that takes writes.
    let hash = supplied.map(hash_token);
    if kernel.read().await?.has_had_token(hash).await? {
        return Ok(None);
    }
    let mut transaction = begin_alone(kernel).await?;
    if transaction.connection.has_had_token(hash).await? {
        return Ok(None);
    }
    let (token, reason) = match supplied {
        Some(token) => (token.to_owned(), "HOLDFAST_ADMIN_TOKEN"),
        None => (new_token(), "first start"),
    };
    let token = replace_admin(transaction, FIRST_ADMIN, token, reason).await?;
    Ok(supplied.is_none().then_some(token))
}

/// Makes an admin token for someone who has shown access to the database instead. It replaces a token of that name.
pub(crate) async fn recover_admin(kernel: &Kernel, name: &Title) -> Result<String> {
    check_new_name(name.as_str())?;
    let reason = "recovered with access to the database";
    replace_admin(
        begin_alone(kernel).await?,
        name.as_str(),
        new_token(),
        reason,
    )
    .await
}

pub(crate) async fn grant(
    permit: &Permit<Administer>,
    kind: CredentialKind,
    grant: Grant,
) -> Result<Redacted<Credential>> {
    let name = credential_name(kind, grant.name.as_str())?;
    check_new_name(&name)?;
    check_scope(&grant)?;
    let expires_at = inputs::expiry(grant.expires_at, grant.expires_in, permit.now())?;
    let by = permit.sign(grant.reason)?;
    let credential = Credential {
        scope: grant.scope,
        expires_at,
        token: (kind == CredentialKind::Token).then(new_token),
        ..draft(name, grant.role, &by)
    };
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    if credential.scope.iter().any(|it| it.parts.is_some()) {
        transaction.require_format(2, "a scope with parts").await?;
    }
    add(&mut transaction, &credential, &by).await?;
    transaction.commit().await?;
    Ok(permit.reveal(credential))
}

pub(super) fn check_scope(grant: &Grant) -> Result<()> {
    let Some(scope) = &grant.scope else {
        return Ok(());
    };
    let narrows_nodes = scope.names.is_some() || scope.environments.is_some();
    match (grant.role, scope.parts.is_some()) {
        (Role::Operator, false) => Ok(()),
        (Role::Deployer, true) if !narrows_nodes => Ok(()),
        _ => Err(Error::invalid(
            "only the role `operator` takes a scope of names and environments, and only `deployer` one of parts",
        )),
    }
}

/// The token keeps its name and its rights, so pins and the audit trail go on naming one holder.
pub(crate) async fn rotate(
    permit: &Permit<Administer>,
    name: &str,
    wanted: Rotation,
) -> Result<Redacted<Rotated>> {
    let overlap = (u32::try_from(wanted.overlap).ok()).map(|it| TimeDelta::seconds(it.into()));
    let overlap = (overlap.filter(|it| *it <= LONGEST_OVERLAP))
        .ok_or_else(|| Error::invalid("the overlap is longer than the limit of 30 days"))?;
    let (by, now) = (permit.sign(wanted.reason)?, permit.now());
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    let missing = || Error::not_found(format!("no token is named {}", quoted(name)));
    let stored = transaction
        .connection
        .lock_token(name)
        .await?
        .ok_or_else(missing)?;
    if !overlap.is_zero() {
        transaction
            .require_format(2, "a token's old secret")
            .await?;
    }
    let (old, token) = (stored.credential, new_token());
    let as_long_again = old
        .expires_at
        .and_then(|end| now.checked_add_signed(end - old.created_at));
    let as_long_again = as_long_again
        .filter(|end| end.year() <= 9999)
        .or(old.expires_at);
    let credential = Credential {
        scope: old.scope.clone(),
        expires_at: inputs::expiry(wanted.expires_at, wanted.expires_in, now)?.or(as_long_again),
        last_used_at: old.last_used_at,
        token: Some(token.clone()),
        ..draft(old.name.clone(), old.role, &by)
    };
    let ends = [old.expires_at, credential.expires_at]
        .into_iter()
        .flatten();
    let old_secret_ends_at = ends.fold(now + overlap, Ord::min);
    let new = (&credential, hash_token(&token));
    (transaction
        .connection
        .rotate_token(stored.id, new, old_secret_ends_at))
    .await?;
    let before = rights(&Credential {
        expires_at: Some(old_secret_ends_at),
        ..old
    });
    let event = EventData::TokenRotated(replaced(before, rights(&credential)));
    transaction.record(&event, &by, None)?;
    transaction.commit().await?;
    Ok(permit.reveal(Rotated {
        credential,
        old_secret_ends_at,
    }))
}

pub(crate) async fn revoke(
    permit: &Permit<Administer>,
    kind: CredentialKind,
    name: &str,
    reason: Option<String>,
) -> Result<()> {
    let by = permit.sign(reason)?;
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    if !remove(&mut transaction, kind, &credential_name(kind, name)?, &by).await? {
        let noun = match kind {
            CredentialKind::Token => "token",
            CredentialKind::Certificate => "certificate with a role",
        };
        let detail = format!("no {noun} is named {}", quoted(name));
        return Err(Error::not_found(detail));
    }
    transaction.commit().await.map(drop)
}

pub(crate) async fn list(
    permit: &Permit<Administer>,
    kind: CredentialKind,
    paging: &Paging,
) -> Result<Redacted<Page<Credential>>> {
    if !permit.kernel.health.is_blocked() {
        upkeep::save_credential_uses(&permit.kernel).await?;
    }
    let all = permit.read().await?.credentials().await?.into_iter();
    let of_kind = all.filter(|it| it.kind() == kind).map(|it| it.credential);
    Ok(permit.reveal(inputs::page_by_name(of_kind, paging, |it| &it.name)?))
}

pub(super) fn check_new_name(name: &str) -> Result<()> {
    let fault = match name {
        SYSTEM_ACTOR => "stands for the service itself in the audit trail",
        "." | ".." => "cannot stand in a URL, so it could not be revoked",
        _ => return Ok(()),
    };
    Err(Error::invalid(format!(
        "the name `{name}` {fault}; choose another"
    )))
}

fn credential_name(kind: CredentialKind, name: &str) -> Result<String> {
    Ok(match kind {
        CredentialKind::Token => name.to_owned(),
        CredentialKind::Certificate => name.parse::<NodeName>()?.to_string(),
    })
}
