//! Policy versions.

use chrono::{DateTime, Utc};
use sqlx::{query, query_scalar};

use super::connection::{legal, limit};
use super::{Connection, Error, Result};
use crate::engine::cause::Signature;
use crate::engine::deployed::Deployed;
use crate::engine::names::PartName;
use crate::engine::policy::{EMPTY_PART, Edition, Parts, Touched};

#[derive(Debug, Clone)]
pub struct StoredPolicy {
    pub version: i64,
    pub document: String,
    pub signature: Signature,
    pub sensitive: Vec<String>,
}

pub struct NewPolicy<'a> {
    pub document: &'a str,
    pub signature: &'a Signature,
    pub sensitive: &'a [String],
    pub touched: Touched,
}

impl Connection {
    /// The stamp of the rules in force, and the database's time.
    pub async fn rules_stamp(&mut self) -> Result<(i64, DateTime<Utc>)> {
        let query = query!(r#"SELECT rules_stamp, clock_timestamp() AS "now!" FROM head"#);
        let head = query.fetch_one(self.raw()).await?;
        Ok((head.rules_stamp, head.now))
    }

    /// The policy in force and the environment lists, with the stamp that identifies the two.
    pub async fn rules(&mut self) -> Result<(i64, StoredPolicy, Deployed)> {
        let query = query!(
            "SELECT rules_stamp, policy_version, (SELECT names FROM environment_lists WHERE tool = 'puppet') AS puppet,
                (SELECT names FROM environment_lists WHERE tool = 'salt') AS salt FROM head"
        );
        let head = query.fetch_one(self.raw()).await?;
        let missing = || Error::Corrupt("the policy in force is missing".to_owned());
        let policy = self
            .policy(head.policy_version)
            .await?
            .ok_or_else(missing)?;
        let (puppet, salt) = (head.puppet.map(legal), head.salt.map(legal));
        Ok((head.rules_stamp, policy, Deployed { puppet, salt }))
    }

    pub async fn policy(&mut self, version: i64) -> Result<Option<StoredPolicy>> {
        let query = query!(
            "SELECT document, author, applied_at, reason, sensitive FROM policies WHERE version = $1",
            version
        );
        let query = query.map(|row| StoredPolicy {
            version,
            document: row.document,
            signature: Signature {
                actor: row.author,
                at: row.applied_at,
                reason: row.reason,
            },
            sensitive: row.sensitive,
        });
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// The edition of the language under which a version was applied.
    pub(crate) async fn edition_of(&mut self, version: i64) -> Result<Edition> {
        let query = query_scalar!("SELECT edition FROM policies WHERE version = $1", version);
        let number = query.fetch_one(self.raw()).await?;
        Edition::numbered(number).ok_or_else(|| {
            Error::Corrupt(format!("policy version {version} is in edition {number} of the language, which this release does not know"))
        })
    }

    /// All that any version has called sensitive.
    pub async fn sensitive_patterns(&mut self) -> Result<Vec<String>> {
        let query =
            query_scalar!(r#"SELECT DISTINCT unnest(sensitive) AS "pattern!" FROM policies"#);
        Ok(query.fetch_all(self.raw()).await?)
    }

    /// Each part's document as of a version, whether or not the policy then delegated to it.
    pub(crate) async fn parts_at(&mut self, version: i64) -> Result<Parts<String>> {
        let query = query!(
            "SELECT part, document FROM policy_parts WHERE (part, version) IN (
                SELECT part, max(version) FROM policy_parts WHERE version <= $1 GROUP BY part
            )",
            version
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter();
        rows.map(|row| Ok((row.part.parse()?, row.document)))
            .collect()
    }

    /// One part's document as of a version, and the version that gave it.
    pub(crate) async fn part_at(&mut self, part: &PartName, version: i64) -> Result<(i64, String)> {
        let query = query!(
            "SELECT version, document FROM policy_parts WHERE part = $1 AND version <= $2 ORDER BY version DESC LIMIT 1",
            part.as_str(),
            version
        );
        let row = query.fetch_optional(self.raw()).await?;
        Ok(row.map_or((0, EMPTY_PART.to_owned()), |row| {
            (row.version, row.document)
        }))
    }

    /// The parts that a version changed, and whether it changed the main document too.
    pub(crate) async fn parts_changed_by(&mut self, version: i64) -> Result<(Vec<PartName>, bool)> {
        let query = query!(
            r#"SELECT ARRAY(SELECT part FROM policy_parts WHERE version = $1 ORDER BY part) AS "parts!", part IS NULL AS "has_main!"
            FROM policies WHERE version = $1"#,
            version
        );
        let row = query.fetch_one(self.raw()).await?;
        Ok((legal(row.parts), row.has_main))
    }

    /// The last version up to this one that changed the main document or the given part.
    pub(crate) async fn last_change(
        &mut self,
        part: Option<&PartName>,
        version: i64,
    ) -> Result<i64> {
        let query = query_scalar!(
            "SELECT max(version) FROM policies WHERE version <= $2 AND (part IS NULL OR part = $1)",
            part.map(PartName::as_str),
            version
        );
        Ok(query.fetch_one(self.raw()).await?.unwrap_or(0))
    }

    /// Adds a part's document to a version. `is_alone` says that the version changes nothing else.
    pub(crate) async fn add_part(
        &mut self,
        version: i64,
        (part, document): (&PartName, &str),
        is_alone: bool,
    ) -> Result<()> {
        let query = query!(
            "WITH marked AS (UPDATE policies SET part = $2 WHERE version = $1 AND $4)
            INSERT INTO policy_parts (version, part, document) VALUES ($1, $2, $3)",
            version,
            part.as_str(),
            document,
            is_alone
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Stores the next version and puts it in force.
    pub(crate) async fn add_version(
        &mut self,
        policy: NewPolicy<'_>,
        edition: Edition,
    ) -> Result<i64> {
        let query = query_scalar!(
            "WITH added AS (
                INSERT INTO policies (version, document, author, reason, sensitive, moved_groups, changed_groups, edition)
                SELECT policy_version + 1, $1, $2, $3, $4, $5, $6, $7 FROM head RETURNING version
            ) UPDATE head SET policy_version = version FROM added RETURNING policy_version",
            policy.document,
            policy.signature.actor,
            policy.signature.reason,
            policy.sensitive,
            &policy.touched.moved,
            &policy.touched.changed,
            edition as i32
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// The latest version that replaced this one's document with an earlier one, and who applied it.
    pub(crate) async fn rollback_of(&mut self, version: i64) -> Result<Option<(i64, Signature)>> {
        let query = query!(
            "SELECT later.version, later.author, later.applied_at, later.reason FROM policies wanted
            JOIN policies undone ON undone.version >= wanted.version AND undone.document = wanted.document
            JOIN policies later ON later.version = undone.version + 1
            WHERE wanted.version = $1 AND EXISTS (
                SELECT FROM policies earlier WHERE earlier.document = later.document
                AND earlier.version < (SELECT min(version) FROM policies WHERE document = wanted.document)
            ) ORDER BY later.version DESC LIMIT 1",
            version
        );
        let query = query.map(|row| {
            let (actor, at, reason) = (row.author, row.applied_at, row.reason);
            (row.version, Signature { actor, at, reason })
        });
        Ok(query.fetch_optional(self.raw()).await?)
    }

    /// The version whose applying is signed with this time.
    pub(crate) async fn version_signed_at(&mut self, at: DateTime<Utc>) -> Result<Option<i64>> {
        let query = query_scalar!(
            "SELECT min(version) FROM policies WHERE applied_at >= $1",
            at
        );
        Ok(query.fetch_one(self.raw()).await?)
    }

    /// The latest versions after `since` that touched one of the groups, newest first: their environment, or else anything in them.
    pub(crate) async fn versions_that_touched(
        &mut self,
        since: i64,
        groups: &[&str],
        environment_only: bool,
        count: usize,
    ) -> Result<Vec<(i64, Signature)>> {
        let query = query!(
            "SELECT version, author, applied_at, reason FROM policies
            WHERE version > $1 AND CASE WHEN $3 THEN moved_groups ELSE changed_groups END && $2::text[] ORDER BY version DESC LIMIT $4",
            since,
            groups as _,
            environment_only,
            limit(count)
        );
        let query = query.map(|row| {
            let (actor, at, reason) = (row.author, row.applied_at, row.reason);
            (row.version, Signature { actor, at, reason })
        });
        Ok(query.fetch_all(self.raw()).await?)
    }

    /// When a version was applied, which tells it from one with the same number in a restored database, and its length
    /// with its parts.
    pub(crate) async fn policy_outline(
        &mut self,
        version: i64,
    ) -> Result<Option<(DateTime<Utc>, usize)>> {
        let query = query!(
            r#"SELECT applied_at, octet_length(document) + (
                SELECT coalesce(sum(bytes), 0) FROM (
                    SELECT DISTINCT ON (part) octet_length(document) AS bytes FROM policy_parts WHERE version <= $1 ORDER BY part, version DESC
                ) latest
            ) AS "bytes!" FROM policies WHERE version = $1"#,
            version
        );
        let query = query.map(|row| (row.applied_at, row.bytes.unsigned_abs() as usize));
        Ok(query.fetch_optional(self.raw()).await?)
    }
}
