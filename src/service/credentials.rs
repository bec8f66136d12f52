//! Making, listing and revoking tokens and certificate grants.

use chrono::{DateTime, Utc};
use serde_json::json;

use super::access::hash_token;
use super::edit::{replaced, system_signature};
use super::events::general_event;
use super::{Administer, Error, ErrorKind, Permit, Result, SYSTEM_ACTOR, Service, inputs};
use crate::engine::cause::Signature;
use crate::engine::names::{NodeName, Title, quoted};
use crate::store::{self, Batch, CredentialKind, Lane, Lock, Session};
use crate::wire::access::{Credential, Grant, Role};
use crate::wire::{Page, Paging};

const FIRST_ADMIN: &str = "admin";
const SHORT_TOKEN: usize = 16;

fn new_token() -> String {
    format!("hf_{}", hex::encode(rand::random::<[u8; 32]>()))
}

/// A transaction on credentials, with its events.
struct Keyring {
    session: Session,
    batch: Batch,
    signature: Signature,
}

impl Keyring {
    fn record(
        &mut self,
        kind: &'static str,
        before: Option<&Credential>,
        after: Option<&Credential>,
    ) -> Result<()> {
        let shown = |it: &Credential| json!({"name": it.name, "role": it.role, "scope": it.scope, "expires_at": it.expires_at});
        let detail = replaced(before.map(shown).as_ref(), after.map(shown).as_ref());
        self.batch.access_changed = true;
        Ok(self
            .batch
            .record(general_event(kind, &self.signature, detail))?)
    }

    fn draft(&self, name: String, role: Role, expires_at: Option<DateTime<Utc>>) -> Credential {
        let (created_by, created_at) = (self.signature.actor.clone(), self.signature.at);
        Credential {
            name,
            role,
            scope: None,
            created_by,
            created_at,
            expires_at,
            last_used_at: None,
            token: None,
        }
    }

    async fn add(&mut self, credential: &Credential, token: Option<&str>) -> Result<()> {
        self.session
            .add_credential(credential, token.map(hash_token))
            .await
            .map_err(|error| match error {
                store::Error::Duplicate => Error::new(
                    ErrorKind::Conflict,
                    format!(
                        "a token or certificate named {} exists",
                        quoted(&credential.name)
                    ),
                )
                .remedy("revoke it first, or choose another name"),
                other => other.into(),
            })?;
        self.record(
            if token.is_some() {
                "token.created"
            } else {
                "certificate.granted"
            },
            None,
            Some(credential),
        )
    }

    async fn revoke(&mut self, kind: CredentialKind, name: &str) -> Result<bool> {
        let Some(revoked) = self.session.revoke_credential(kind, name).await? else {
            return Ok(false);
        };
        self.record(
            if kind == CredentialKind::Token {
                "token.revoked"
            } else {
                "certificate.revoked"
            },
            Some(&revoked),
            None,
        )?;
        Ok(true)
    }

    async fn replace_admin(&mut self, name: &str, token: &str) -> Result<()> {
        self.revoke(CredentialKind::Token, name).await?;
        self.add(&self.draft(name.to_owned(), Role::Admin, None), Some(token))
            .await
    }
}

impl Service {
    async fn keyring(&self, signature: Signature, lock: Lock) -> Result<Keyring> {
        Ok(Keyring {
            session: self.store.begin(Lane::Administration, lock).await?,
            batch: Batch::default(),
            signature,
        })
    }

    /// Replicas that start together take turns, so that only one makes the first token.
    async fn system_keyring(&self, reason: &str) -> Result<Keyring> {
        let at = self.replica.sync().await.now;
        self.keyring(system_signature(at, Some(reason)), Lock::Nodes)
            .await
    }

    /// Makes sure that someone can sign in. A supplied token replaces the one named `admin`, unless it has been
    /// registered before, so that a revoked one stays revoked. Without one, the very first start returns a new token.
    pub async fn bootstrap_admin(&self, supplied: Option<&str>) -> Result<Option<String>> {
        if supplied.is_some_and(|token| {
            token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic())
        }) {
            return Err(Error::invalid(
                "`HOLDFAST_ADMIN_TOKEN` must be printable ASCII without spaces",
            ));
        }
        if supplied.is_some_and(|token| token.len() < SHORT_TOKEN) {
            tracing::warn!(
                "`HOLDFAST_ADMIN_TOKEN` is shorter than {SHORT_TOKEN} characters, and so could be guessed"
            );
        }
        let mut keyring = self
            .system_keyring(if supplied.is_some() {
                "HOLDFAST_ADMIN_TOKEN"
            } else {
                "first start"
            })
            .await?;
        if keyring
            .session
            .has_had_token(supplied.map(hash_token))
            .await?
        {
            return Ok(None);
        }
        let token = supplied.map_or_else(new_token, str::to_owned);
        keyring.replace_admin(FIRST_ADMIN, &token).await?;
        self.publish(keyring.session, &keyring.batch).await?;
        Ok(supplied.is_none().then_some(token))
    }

    /// Makes an admin token for someone who has shown access to the database instead. It replaces a token of that name.
    pub async fn recover_admin(&self, name: &Title) -> Result<String> {
        check_new_name(name.as_str())?;
        let mut keyring = self
            .system_keyring("recovered with access to the database")
            .await?;
        let token = new_token();
        keyring.replace_admin(name.as_str(), &token).await?;
        self.publish(keyring.session, &keyring.batch).await?;
        Ok(token)
    }

    pub async fn grant(
        &self,
        permit: &Permit<Administer>,
        kind: CredentialKind,
        grant: Grant,
    ) -> Result<Credential> {
        let name = credential_name(kind, grant.name.as_str())?;
        check_new_name(&name)?;
        if grant.scope.is_some() && grant.role != Role::Operator {
            return Err(Error::invalid("only the role `operator` takes a scope"));
        }
        let expires_at = inputs::expiry(grant.expires_at, grant.expires_in, permit.now())?;
        let mut keyring = self
            .keyring(permit.sign(grant.reason)?, Lock::Nothing)
            .await?;
        let token = (kind == CredentialKind::Token).then(new_token);
        let credential = Credential {
            scope: grant.scope,
            ..keyring.draft(name, grant.role, expires_at)
        };
        keyring.add(&credential, token.as_deref()).await?;
        self.publish(keyring.session, &keyring.batch).await?;
        Ok(Credential {
            token,
            ..credential
        })
    }

    pub async fn revoke(
        &self,
        permit: &Permit<Administer>,
        kind: CredentialKind,
        name: &str,
        reason: Option<String>,
    ) -> Result<()> {
        let mut keyring = self.keyring(permit.sign(reason)?, Lock::Nothing).await?;
        if !keyring.revoke(kind, &credential_name(kind, name)?).await? {
            let noun = if kind == CredentialKind::Token {
                "token"
            } else {
                "certificate with a role"
            };
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no {noun} is named {}", quoted(name)),
            ));
        }
        self.publish(keyring.session, &keyring.batch)
            .await
            .map(drop)
    }

    pub async fn credentials(
        &self,
        _: &Permit<Administer>,
        kind: CredentialKind,
        paging: &Paging,
    ) -> Result<Page<Credential>> {
        self.save_credential_uses().await?;
        let all = self.read().await?.credentials().await?;
        let of_kind = all
            .into_iter()
            .filter(|stored| stored.kind() == kind)
            .map(|stored| stored.credential);
        inputs::page_by_name(of_kind, paging, |credential| &credential.name)
    }

    pub(super) async fn save_credential_uses(&self) -> Result<()> {
        for (id, at) in self.replica.take_uses() {
            self.read().await?.save_last_use(id, at).await?;
        }
        Ok(())
    }
}

fn check_new_name(name: &str) -> Result<()> {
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
