//! The console's sessions, and the tickets that can be exchanged for one.

use chrono::{DateTime, Utc};

use super::{Result, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    Session,
    Ticket,
}

impl Session {
    /// Also clears away the sign-ins that have ended.
    pub async fn add_sign_in(
        &mut self,
        kind: SecretKind,
        hash: [u8; 32],
        credential: i64,
        expires_at: DateTime<Utc>,
    ) -> Result<()> {
        let sql = "WITH ended AS (
                DELETE FROM sessions WHERE secret_hash IN (SELECT secret_hash FROM sessions WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)
            )
            INSERT INTO sessions (secret_hash, credential, is_ticket, expires_at) VALUES ($1, $2, $3, $4)";
        sqlx::query(sql)
            .bind(hash)
            .bind(credential)
            .bind(kind == SecretKind::Ticket)
            .bind(expires_at)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// The id of the credential behind a session that has not ended.
    pub async fn signed_in_credential(&mut self, hash: [u8; 32]) -> Result<Option<i64>> {
        let sql = "SELECT credential FROM sessions WHERE secret_hash = $1 AND NOT is_ticket AND expires_at > now()";
        Ok(sqlx::query_scalar(sql)
            .bind(hash)
            .fetch_optional(self.connection())
            .await?)
    }

    /// Ends a sign-in, and returns its credential's id if it had not ended before.
    pub async fn take_sign_in(&mut self, kind: SecretKind, hash: [u8; 32]) -> Result<Option<i64>> {
        let sql = "DELETE FROM sessions WHERE secret_hash = $1 AND is_ticket = $2 AND expires_at > now() RETURNING credential";
        Ok(sqlx::query_scalar(sql)
            .bind(hash)
            .bind(kind == SecretKind::Ticket)
            .fetch_optional(self.connection())
            .await?)
    }
}
