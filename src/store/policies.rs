//! Policy versions and the lists of deployed environments.

use std::collections::BTreeSet;

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Result, Session};
use crate::engine::cause::Signature;
use crate::engine::deployed::Deployed;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::Touched;

#[derive(Debug, Clone)]
pub struct StoredPolicy {
    pub version: i64,
    pub document: String,
    pub signature: Signature,
    pub sensitive: Vec<String>,
}

fn signature(row: &PgRow) -> Result<Signature> {
    Ok(Signature {
        actor: row.try_get("author")?,
        at: row.try_get("applied_at")?,
        reason: row.try_get("reason")?,
    })
}

impl StoredPolicy {
    fn from_row(row: &PgRow) -> Result<Self> {
        Ok(Self {
            version: row.try_get("version")?,
            document: row.try_get("document")?,
            signature: signature(row)?,
            sensitive: row.try_get("sensitive")?,
        })
    }
}

pub struct NewPolicy<'a> {
    pub document: &'a str,
    pub signature: &'a Signature,
    pub sensitive: &'a [String],
    pub touched: Touched,
}

impl Session {
    /// The stamp of the rules in force, and the database's time.
    pub async fn rules_stamp(&mut self) -> Result<(i64, chrono::DateTime<chrono::Utc>)> {
        Ok(
            sqlx::query_as("SELECT rules_stamp, clock_timestamp() FROM head")
                .fetch_one(self.connection())
                .await?,
        )
    }

    /// The policy in force and the environment lists, with the stamp that identifies the two.
    pub async fn rules(&mut self) -> Result<(i64, StoredPolicy, Deployed)> {
        let sql = "SELECT rules_stamp, version, document, author, applied_at, reason, sensitive,
                (SELECT names FROM environment_lists WHERE tool = 'puppet') AS puppet,
                (SELECT names FROM environment_lists WHERE tool = 'salt') AS salt
            FROM head JOIN policies ON version = policy_version";
        let row = sqlx::query(sql).fetch_one(self.connection()).await?;
        let mut deployed = Deployed::default();
        for tool in Tool::BOTH {
            let names: Option<Vec<String>> = row.try_get(tool.as_str())?;
            *deployed.list_mut(tool) = names
                .map(|names| names.into_iter().map(EnvName::try_from).collect())
                .transpose()?;
        }
        Ok((
            row.try_get("rules_stamp")?,
            StoredPolicy::from_row(&row)?,
            deployed,
        ))
    }

    pub async fn policy(&mut self, version: i64) -> Result<Option<StoredPolicy>> {
        let sql = "SELECT version, document, author, applied_at, reason, sensitive FROM policies WHERE version = $1";
        sqlx::query(sql)
            .bind(version)
            .fetch_optional(self.connection())
            .await?
            .as_ref()
            .map(StoredPolicy::from_row)
            .transpose()
    }

    /// All that any version has called sensitive.
    pub async fn sensitive_patterns(&mut self) -> Result<Vec<String>> {
        Ok(
            sqlx::query_scalar("SELECT DISTINCT unnest(sensitive) FROM policies")
                .fetch_all(self.connection())
                .await?,
        )
    }

    /// Stores the next version and puts it in force.
    pub async fn add_policy(&mut self, policy: NewPolicy<'_>) -> Result<i64> {
        let sql = "WITH added AS (
                INSERT INTO policies (version, document, author, reason, sensitive, moved_groups, changed_groups)
                SELECT policy_version + 1, $1, $2, $3, $4, $5, $6 FROM head RETURNING version
            ) UPDATE head SET policy_version = version FROM added RETURNING version";
        let query = sqlx::query_scalar(sql)
            .bind(policy.document)
            .bind(&policy.signature.actor)
            .bind(&policy.signature.reason);
        Ok(query
            .bind(policy.sensitive)
            .bind(policy.touched.moved)
            .bind(policy.touched.changed)
            .fetch_one(self.connection())
            .await?)
    }

    /// Who applied the latest version after `since` that touched one of the groups: their environment, or else anything in them.
    pub async fn version_that_touched(
        &mut self,
        since: i64,
        groups: &[&str],
        environment_only: bool,
    ) -> Result<Option<Signature>> {
        let sql = "SELECT author, applied_at, reason FROM policies
            WHERE version > $1 AND CASE WHEN $3 THEN moved_groups ELSE changed_groups END && $2::text[] ORDER BY version DESC LIMIT 1";
        let row = sqlx::query(sql)
            .bind(since)
            .bind(groups)
            .bind(environment_only)
            .fetch_optional(self.connection())
            .await?;
        row.as_ref().map(signature).transpose()
    }

    pub async fn replace_environment_list(
        &mut self,
        tool: Tool,
        names: Option<&BTreeSet<EnvName>>,
    ) -> Result<()> {
        sqlx::query("DELETE FROM environment_lists WHERE tool = $1")
            .bind(tool.as_str())
            .execute(self.connection())
            .await?;
        if let Some(names) = names {
            let names: Vec<&str> = names.iter().map(EnvName::as_str).collect();
            sqlx::query("INSERT INTO environment_lists VALUES ($1, $2)")
                .bind(tool.as_str())
                .bind(names)
                .execute(self.connection())
                .await?;
        }
        Ok(())
    }
}
