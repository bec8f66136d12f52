//! Giving roles to the identity provider's groups and people.

use super::credentials::{check_new_name, check_scope};
use crate::engine::names::quoted;
use crate::kernel::Transaction;
use crate::service::{Administer, Error, Permit, Redacted, Result, inputs};
use crate::store::{self, Lock};
use crate::wire::access::{Grant, Role};
use crate::wire::events::kinds::{EventData, Login, replaced};
use crate::wire::sso::{Grantee, Revocation, SsoGrant};
use crate::wire::{Page, Paging};

/// Providers spell one address in several cases. Any other name must match exactly.
pub(super) fn spelling(kind: Grantee, name: &str) -> String {
    match kind == Grantee::Person && name.contains('@') {
        true => name.to_ascii_lowercase(),
        false => name.to_owned(),
    }
}

pub(crate) async fn grant(
    permit: &Permit<Administer>,
    kind: Grantee,
    wanted: Grant,
) -> Result<Redacted<SsoGrant>> {
    check_scope(&wanted)?;
    check_new_name(wanted.name.as_str())?;
    if wanted.role == Role::Classifier {
        let detail =
            "the role `classifier` is for servers, which must not depend on the identity provider";
        return Err(Error::invalid(detail).remedy("give them a token or a certificate"));
    }
    let by = permit.sign(wanted.reason)?;
    let grant = SsoGrant {
        kind,
        name: spelling(kind, wanted.name.as_str()),
        role: wanted.role,
        scope: wanted.scope,
        created_by: by.actor.clone(),
        created_at: by.at,
        expires_at: inputs::expiry(wanted.expires_at, wanted.expires_in, by.at)?,
    };
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    match transaction.connection.add_grant(&grant).await {
        Err(store::Error::Duplicate) => {
            let (kind, name, role) = (kind.as_str(), quoted(&grant.name), grant.role.as_str());
            let detail = format!("the {kind} {name} already has a grant of the role `{role}`");
            return Err(Error::conflict(detail).remedy("revoke it first"));
        }
        added => added?,
    }
    let event = EventData::SsoGranted(replaced(None, Some(grant.clone())));
    transaction.record(&event, &by, None)?;
    transaction.commit().await?;
    Ok(permit.reveal(grant))
}

pub(crate) async fn revoke(
    permit: &Permit<Administer>,
    (kind, name): (Grantee, &str),
    wanted: Revocation,
) -> Result<()> {
    let (by, name) = (permit.sign(wanted.reason)?, spelling(kind, name));
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    let removed = transaction
        .connection
        .remove_grants((kind, &name), wanted.role)
        .await?;
    if removed.is_empty() {
        let detail = format!("the {} {} has no such grant", kind.as_str(), quoted(&name));
        return Err(Error::not_found(detail).remedy("`holdfast sso list` shows the grants"));
    }
    for grant in removed {
        transaction.record(
            &EventData::SsoRevoked(replaced(Some(grant), None)),
            &by,
            None,
        )?;
    }
    transaction.commit().await.map(drop)
}

pub(crate) async fn list(
    permit: &Permit<Administer>,
    paging: &Paging,
) -> Result<Redacted<Page<SsoGrant>>> {
    let cursor = |it: &SsoGrant| format!("{} {} {}", it.kind.as_str(), it.name, it.role.as_str());
    let all = permit.read().await?.grants().await?.into_iter();
    let all = std::collections::BTreeMap::from_iter(all.map(|it| (cursor(&it), it)));
    let Page { items, next } = inputs::page_by_name(all.into_iter(), paging, |it| &it.0)?;
    let items = items.into_iter().map(|(_, grant)| grant).collect();
    Ok(permit.reveal(Page { items, next }))
}

/// For someone who has left a group at the provider, which holdfast would learn only at their next sign-in.
pub(crate) async fn sign_out_everywhere(
    permit: &Permit<Administer>,
    name: &str,
    reason: Option<String>,
) -> Result<()> {
    let (by, person) = (permit.sign(reason)?, spelling(Grantee::Person, name));
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    if !transaction.connection.end_logins_of(&person).await? {
        return Err(Error::not_found(format!(
            "{} is not signed in",
            quoted(&person)
        )));
    }
    let event = EventData::SignedOut(replaced(Some(Login { person }), None));
    transaction.record(&event, &by, None)?;
    transaction.commit().await.map(drop)
}
