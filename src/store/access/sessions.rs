//! The console's sessions, and the tickets that can be exchanged for one.

use chrono::{DateTime, Utc};
use sqlx::{query, query_scalar};

use crate::store::{Connection, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    Session,
    Ticket,
}

impl Connection {
    /// Also clears away the sign-ins that have ended.
    pub async fn add_sign_in(
        &mut self,
        kind: SecretKind,
        hash: [u8; 32],
        credential: i64,
        expires_at: DateTime<Utc>,
    ) -> Result<()> {
        let query = query!(
            "WITH ended AS (
                DELETE FROM sessions WHERE secret_hash IN (SELECT secret_hash FROM sessions WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)
            )
            INSERT INTO sessions (secret_hash, credential, is_ticket, expires_at) VALUES ($1, $2, $3, $4)",
            &hash,
            credential,
            kind == SecretKind::Ticket,
            expires_at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// The id of the credential behind a session that has not ended.
    pub async fn signed_in_credential(&mut self, hash: [u8; 32]) -> Result<Option<i64>> {
        let query = query_scalar!(
            "SELECT credential FROM sessions WHERE secret_hash = $1 AND NOT is_ticket AND expires_at > now()",
            &hash
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// Ends a sign-in, and returns its credential's id if it had not ended before.
    pub async fn take_sign_in(&mut self, kind: SecretKind, hash: [u8; 32]) -> Result<Option<i64>> {
        let query = query_scalar!(
            "DELETE FROM sessions WHERE secret_hash = $1 AND is_ticket = $2 AND expires_at > now() RETURNING credential",
            &hash,
            kind == SecretKind::Ticket
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }
}
