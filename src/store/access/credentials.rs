//! Tokens and certificate grants.

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use crate::engine::names::quoted;
use crate::store::connection::{unless_silent, word};
use crate::store::error::readable;
use crate::store::{Connection, Error, Result};
use crate::wire::access::Credential;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CredentialKind {
    Token,
    Certificate,
}

#[derive(Debug, Clone)]
pub struct StoredCredential {
    pub id: i64,
    /// Absent for a certificate.
    pub token_hash: Option<[u8; 32]>,
    pub credential: Credential,
}

impl StoredCredential {
    pub fn kind(&self) -> CredentialKind {
        if self.token_hash.is_some() {
            CredentialKind::Token
        } else {
            CredentialKind::Certificate
        }
    }
}

pub(crate) struct RotatedToken {
    pub hash: [u8; 32],
    pub credential: i64,
    pub ends_at: DateTime<Utc>,
}

struct CredentialRow {
    id: i64,
    name: String,
    token_hash: Option<[u8; 32]>,
    role: String,
    scope: Option<serde_json::Value>,
    created_by: String,
    created_at: DateTime<Utc>,
    expires_at: Option<DateTime<Utc>>,
    last_used_at: Option<DateTime<Utc>>,
}

fn decode(row: CredentialRow) -> Result<StoredCredential> {
    let scope = row.scope.map(serde_json::from_value).transpose();
    let (Ok(role), Ok(scope)) = (word(&row.role), scope) else {
        let name = quoted(&row.name);
        return Err(Error::Corrupt(format!(
            "that of the credential {name} has an unknown role or scope"
        )));
    };
    let credential = Credential {
        name: row.name,
        role,
        scope,
        created_by: row.created_by,
        created_at: row.created_at,
        expires_at: row.expires_at,
        last_used_at: row.last_used_at,
        token: None,
    };
    Ok(StoredCredential {
        id: row.id,
        token_hash: row.token_hash,
        credential,
    })
}

impl Connection {
    /// All that are not revoked, in order of name. One whose rights cannot be read is left out, and so grants nothing.
    pub async fn credentials(&mut self) -> Result<Vec<StoredCredential>> {
        let query = query_as!(
            CredentialRow,
            r#"SELECT id, name, token_hash AS "token_hash: _", role, scope, created_by, created_at, expires_at, last_used_at
            FROM credentials WHERE revoked_at IS NULL ORDER BY name"#
        );
        let rows = unless_silent(query.fetch(self.raw())).await?;
        Ok(rows.into_iter().map(decode).filter_map(readable).collect())
    }

    pub async fn add_credential(
        &mut self,
        credential: &Credential,
        token_hash: Option<[u8; 32]>,
    ) -> Result<()> {
        let query = query!(
            "INSERT INTO credentials (name, token_hash, role, scope, created_by, created_at, expires_at)
            VALUES ($1, $2, $3, $4::jsonb, $5, $6, $7)",
            credential.name,
            token_hash as _,
            credential.role.as_str(),
            credential.scope.as_ref().map(Json) as _,
            credential.created_by,
            credential.created_at,
            credential.expires_at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub async fn revoke_credential(
        &mut self,
        kind: CredentialKind,
        name: &str,
    ) -> Result<Option<Credential>> {
        let query = query_as!(
            CredentialRow,
            r#"UPDATE credentials SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL AND (token_hash IS NOT NULL) = $2
            RETURNING id, name, token_hash AS "token_hash: _", role, scope, created_by, created_at, expires_at, last_used_at"#,
            name,
            kind == CredentialKind::Token
        );
        let row = query.fetch_optional(self.raw()).await?;
        row.map(|row| Ok(decode(row)?.credential)).transpose()
    }

    /// Locks the token until the transaction ends.
    pub(crate) async fn lock_token(&mut self, name: &str) -> Result<Option<StoredCredential>> {
        let query = query_as!(
            CredentialRow,
            r#"SELECT id, name, token_hash AS "token_hash: _", role, scope, created_by, created_at, expires_at, last_used_at
            FROM credentials WHERE name = $1 AND revoked_at IS NULL AND token_hash IS NOT NULL FOR NO KEY UPDATE"#,
            name
        );
        let row = query.fetch_optional(self.raw()).await?;
        row.map(decode).transpose()
    }

    /// Gives a token a new secret. Every earlier secret, and every session made with one, ends by `old_end`.
    pub(crate) async fn rotate_token(
        &mut self,
        id: i64,
        (new, hash): (&Credential, [u8; 32]),
        old_end: DateTime<Utc>,
    ) -> Result<()> {
        let query = query!(
            "WITH earlier AS (UPDATE rotated_tokens SET ends_at = least(ends_at, $3) WHERE credential = $1),
            signed_in AS (UPDATE sessions SET expires_at = least(expires_at, $3) WHERE credential = $1),
            last AS (INSERT INTO rotated_tokens SELECT token_hash, id, $3 FROM credentials WHERE id = $1)
            UPDATE credentials SET token_hash = $2, created_by = $4, created_at = $5, expires_at = $6 WHERE id = $1",
            id,
            &hash,
            old_end,
            new.created_by,
            new.created_at,
            new.expires_at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// The earlier secrets of tokens, but for those that ended long ago.
    pub(crate) async fn rotated_tokens(&mut self) -> Result<Vec<RotatedToken>> {
        let query = query_as!(
            RotatedToken,
            r#"SELECT token_hash AS "hash: _", credential, ends_at FROM rotated_tokens WHERE ends_at > now() - interval '30 days'"#
        );
        unless_silent(query.fetch(self.raw())).await
    }

    /// Whether the token was ever registered; without a hash, whether any was.
    pub async fn has_had_token(&mut self, token_hash: Option<[u8; 32]>) -> Result<bool> {
        let query = query_scalar!(
            r#"SELECT EXISTS (SELECT FROM credentials WHERE token_hash = coalesce($1, token_hash))
                OR EXISTS (SELECT FROM rotated_tokens WHERE token_hash = $1) AS "found!""#,
            token_hash as _
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    pub async fn save_last_use(&mut self, id: i64, at: DateTime<Utc>) -> Result<()> {
        let query = query!(
            "UPDATE credentials SET last_used_at = greatest(last_used_at, $2) WHERE id = $1",
            id,
            at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
