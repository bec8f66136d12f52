//! Tokens and certificate grants.

use chrono::{DateTime, Utc};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::feed::unless_silent;
use super::{Result, Session};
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

    fn from_row(row: &PgRow) -> Result<Self> {
        let credential = Credential {
            name: row.try_get("name")?,
            role: serde_json::from_value(row.try_get::<String, _>("role")?.into())?,
            scope: row
                .try_get::<Option<serde_json::Value>, _>("scope")?
                .map(serde_json::from_value)
                .transpose()?,
            created_by: row.try_get("created_by")?,
            created_at: row.try_get("created_at")?,
            expires_at: row.try_get("expires_at")?,
            last_used_at: row.try_get("last_used_at")?,
            token: None,
        };
        Ok(Self {
            id: row.try_get("id")?,
            token_hash: row.try_get("token_hash")?,
            credential,
        })
    }
}

impl Session {
    /// All that are not revoked, in order of name.
    pub async fn credentials(&mut self) -> Result<Vec<StoredCredential>> {
        let rows = sqlx::query("SELECT * FROM credentials WHERE revoked_at IS NULL ORDER BY name")
            .fetch(self.connection());
        unless_silent(rows)
            .await?
            .iter()
            .map(StoredCredential::from_row)
            .collect()
    }

    pub async fn add_credential(
        &mut self,
        credential: &Credential,
        token_hash: Option<[u8; 32]>,
    ) -> Result<()> {
        let sql = "INSERT INTO credentials (name, token_hash, role, scope, created_by, created_at, expires_at)
            VALUES ($1, $2, $3, $4::text::json, $5, $6, $7)";
        sqlx::query(sql)
            .bind(&credential.name)
            .bind(token_hash)
            .bind(credential.role.as_str())
            .bind(
                credential
                    .scope
                    .as_ref()
                    .map(serde_json::to_string)
                    .transpose()?,
            )
            .bind(&credential.created_by)
            .bind(credential.created_at)
            .bind(credential.expires_at)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    pub async fn revoke_credential(
        &mut self,
        kind: CredentialKind,
        name: &str,
    ) -> Result<Option<Credential>> {
        let sql = "UPDATE credentials SET revoked_at = now()
            WHERE name = $1 AND revoked_at IS NULL AND (token_hash IS NOT NULL) = $2 RETURNING *";
        let row = sqlx::query(sql)
            .bind(name)
            .bind(kind == CredentialKind::Token)
            .fetch_optional(self.connection())
            .await?;
        row.map(|row| Ok(StoredCredential::from_row(&row)?.credential))
            .transpose()
    }

    /// Whether the token was ever registered; without a hash, whether any was.
    pub async fn has_had_token(&mut self, token_hash: Option<[u8; 32]>) -> Result<bool> {
        let sql =
            "SELECT EXISTS (SELECT FROM credentials WHERE token_hash = coalesce($1, token_hash))";
        Ok(sqlx::query_scalar(sql)
            .bind(token_hash)
            .fetch_one(self.connection())
            .await?)
    }

    pub async fn save_last_use(&mut self, id: i64, at: DateTime<Utc>) -> Result<()> {
        let sql = "UPDATE credentials SET last_used_at = greatest(last_used_at, $2) WHERE id = $1";
        sqlx::query(sql)
            .bind(id)
            .bind(at)
            .execute(self.connection())
            .await?;
        Ok(())
    }
}
