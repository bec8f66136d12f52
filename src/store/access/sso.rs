//! The grants of the provider's groups and people, and who has signed in.

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use crate::store::connection::word;
use crate::store::error::readable;
use crate::store::{Connection, Result};
use crate::wire::access::Role;
use crate::wire::sso::{Grantee, SsoGrant};

/// Someone as the provider described them when they signed in.
pub(crate) struct Person {
    pub name: String,
    pub groups: Vec<String>,
}

/// A cookie never works as a bearer token, nor the other way round.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LoginKind {
    Cookie,
    Token,
}

struct GrantRow {
    kind: String,
    name: String,
    role: String,
    scope: Option<serde_json::Value>,
    created_by: String,
    created_at: DateTime<Utc>,
    expires_at: Option<DateTime<Utc>>,
}

/// One whose rights cannot be read is left out, and so grants nothing.
fn decode(rows: Vec<GrantRow>) -> Vec<SsoGrant> {
    let grant = |row: GrantRow| {
        Ok(SsoGrant {
            kind: word(&row.kind)?,
            name: row.name,
            role: word(&row.role)?,
            scope: row.scope.map(serde_json::from_value).transpose()?,
            created_by: row.created_by,
            created_at: row.created_at,
            expires_at: row.expires_at,
        })
    };
    rows.into_iter().map(grant).filter_map(readable).collect()
}

impl Connection {
    pub(crate) async fn grants(&mut self) -> Result<Vec<SsoGrant>> {
        let query = query_as!(
            GrantRow,
            "SELECT kind, name, role, scope, created_by, created_at, expires_at FROM grants"
        );
        Ok(decode(query.fetch_all(self.raw()).await?))
    }

    /// Those that have not expired.
    pub(crate) async fn grants_of(&mut self, person: &Person) -> Result<Vec<SsoGrant>> {
        let query = query_as!(
            GrantRow,
            "SELECT kind, name, role, scope, created_by, created_at, expires_at FROM grants
            WHERE (kind = 'person' AND name = $1 OR kind = 'group' AND name = ANY($2)) AND coalesce(expires_at > now(), true)
            ORDER BY kind, name, role",
            person.name,
            &person.groups
        );
        Ok(decode(query.fetch_all(self.raw()).await?))
    }

    pub(crate) async fn add_grant(&mut self, grant: &SsoGrant) -> Result<()> {
        let query = query!(
            "INSERT INTO grants (kind, name, role, scope, created_by, created_at, expires_at) VALUES ($1, $2, $3, $4::jsonb, $5, $6, $7)",
            grant.kind.as_str(),
            grant.name,
            grant.role.as_str(),
            grant.scope.as_ref().map(Json) as _,
            grant.created_by,
            grant.created_at,
            grant.expires_at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Without a role, removes them all.
    pub(crate) async fn remove_grants(
        &mut self,
        (kind, name): (Grantee, &str),
        role: Option<Role>,
    ) -> Result<Vec<SsoGrant>> {
        let query = query_as!(
            GrantRow,
            "DELETE FROM grants WHERE kind = $1 AND name = $2 AND role = coalesce($3, role)
            RETURNING kind, name, role, scope, created_by, created_at, expires_at",
            kind.as_str(),
            name,
            role.map(Role::as_str)
        );
        Ok(decode(query.fetch_all(self.raw()).await?))
    }

    /// Also clears away the logins that have ended.
    pub(crate) async fn add_login(
        &mut self,
        (kind, hash): (LoginKind, [u8; 32]),
        person: &Person,
        expires_at: DateTime<Utc>,
    ) -> Result<()> {
        let query = query!(
            "WITH ended AS (
                DELETE FROM logins WHERE secret_hash IN (SELECT secret_hash FROM logins WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)
            )
            INSERT INTO logins (secret_hash, is_token, person, groups, expires_at) VALUES ($1, $2, $3, $4, $5)",
            &hash,
            kind == LoginKind::Token,
            person.name,
            &person.groups,
            expires_at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Who is behind a login that has not ended.
    pub(crate) async fn login(
        &mut self,
        kind: LoginKind,
        hash: [u8; 32],
    ) -> Result<Option<Person>> {
        let query = query_as!(
            Person,
            "SELECT person AS name, groups FROM logins WHERE secret_hash = $1 AND is_token = $2 AND expires_at > now()",
            &hash,
            kind == LoginKind::Token
        );
        Ok(query.fetch_optional(self.raw()).await?)
    }

    pub(crate) async fn end_login(&mut self, hash: [u8; 32]) -> Result<()> {
        let query = query!("DELETE FROM logins WHERE secret_hash = $1", &hash);
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Says whether the person was signed in anywhere.
    pub(crate) async fn end_logins_of(&mut self, person: &str) -> Result<bool> {
        let query = query_scalar!(
            "DELETE FROM logins WHERE person = $1 AND expires_at > now() RETURNING person",
            person
        );
        Ok(!query.fetch_all(self.raw()).await?.is_empty())
    }
}
