//! Finds holdfast's tables, and brings them up to date.

use std::sync::LazyLock;

use regex::Regex;
use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::{Executor, PgConnection, query, query_scalar};

use crate::store::{Error, Result, upgrades};

const OLDEST_POSTGRES: u32 = 14;
const MIGRATIONS_TABLE: &str = "_sqlx_migrations";
static MIGRATIONS: Migrator = sqlx::migrate!();

/// Where holdfast's tables are.
#[derive(Clone, PartialEq)]
pub enum Schema {
    Nowhere,
    Named(String),
    /// In these schemas, of which none is clearly meant.
    Elsewhere(Vec<String>),
}

/// A restore puts the tables in the schema that they came from, which need not be where the role would make new ones.
pub(super) async fn find(connection: &mut PgConnection) -> Result<Schema> {
    let found = query!(
        r#"SELECT nspname::text AS "name!", nspname = ANY(current_schemas(false)) AS "is_on_path!",
            bool_and(pg_has_role(relowner, 'USAGE'))
                AND (SELECT source <> 'client' FROM pg_settings WHERE name = 'search_path') AS "may_be_adopted!"
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relname IN ('_sqlx_migrations', 'head', 'stripes') AND relkind = 'r'
        GROUP BY nspname HAVING count(*) = 3 ORDER BY array_position(current_schemas(false), nspname), nspname"#
    );
    Ok(match found.fetch_all(connection).await?.as_slice() {
        [] => Schema::Nowhere,
        [first, ..] if first.is_on_path => Schema::Named(first.name.clone()),
        [only] if only.may_be_adopted => Schema::Named(only.name.clone()),
        all => Schema::Elsewhere(all.iter().map(|it| it.name.clone()).collect()),
    })
}

impl Schema {
    pub fn name(&self) -> Result<Option<&str>> {
        match self {
            Self::Nowhere => Ok(None),
            Self::Named(name) => Ok(Some(name)),
            Self::Elsewhere(names) => Err(Error::Unsuitable(format!(
                "holdfast's data is in the schema `{}`, which is not on the `search_path`; add `options=-csearch_path%3DSCHEMA` to the URL, or use another database",
                names.join("` and `")
            ))),
        }
    }
}

/// The tables, views, indexes, triggers and functions that the migrations make.
pub(crate) fn object_names() -> impl Iterator<Item = &'static str> {
    static CREATE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?m)^CREATE (?:UNIQUE )?[A-Z]+ (\w+)").ok());
    let scripts = MIGRATIONS.iter().map(|migration| migration.sql.as_str());
    let found = scripts.flat_map(|sql| {
        CREATE
            .iter()
            .flat_map(move |create| create.captures_iter(sql))
    });
    found
        .filter_map(|it| Some(it.get(1)?.as_str()))
        .chain([MIGRATIONS_TABLE])
}

pub(crate) fn latest_version() -> i64 {
    MIGRATIONS
        .iter()
        .map(|it| it.version)
        .max()
        .unwrap_or_default()
}

fn failed(error: MigrateError) -> Error {
    match error {
        MigrateError::Execute(error) => error.into(),
        other => Error::Unsuitable(format!("cannot bring the schema up to date: {other}")),
    }
}

/// The newest migration, and whether all of this release's have been applied.
pub async fn version(connection: &mut PgConnection) -> Result<(i64, bool)> {
    let applied = connection
        .list_applied_migrations(MIGRATIONS_TABLE)
        .await
        .map_err(failed)?;
    let is_complete = MIGRATIONS.iter().all(|ours| {
        applied
            .iter()
            .any(|it| (it.version, &it.checksum) == (ours.version, &ours.checksum))
    });
    Ok((applied.last().map_or(0, |last| last.version), is_complete))
}

/// Writes nothing if the schema is current, so that a replica can start on a database that takes no writes.
/// Replicas that start together take turns under sqlx's advisory lock, so each migration runs once.
pub async fn migrate(connection: &mut PgConnection, schema: &Schema) -> Result<()> {
    let postgres = connection.server_version_num().unwrap_or(u32::MAX) / 10_000;
    if postgres < OLDEST_POSTGRES {
        return Err(Error::Unsuitable(format!(
            "the database runs PostgreSQL {postgres}; holdfast needs {OLDEST_POSTGRES} or newer"
        )));
    }
    let encoding = query_scalar!(r#"SELECT current_setting('server_encoding') AS "name!""#);
    let encoding = encoding.fetch_one(&mut *connection).await?;
    if encoding != "UTF8" {
        return Err(Error::Unsuitable(format!(
            "the database's encoding is {encoding}; create it with `ENCODING 'UTF8'`"
        )));
    }
    match schema {
        Schema::Named(_) => match version(connection).await? {
            (newest @ upgrades::FIRST_UNUSABLE_MIGRATION.., _) => {
                return Err(Error::Unsuitable(format!(
                    "the database has schema version {newest}, which is too new for holdfast {}; upgrade holdfast",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            (_, true) => return Ok(()),
            (_, false) => {}
        },
        _ => drop(schema.name()?),
    }
    let settings = "SET client_min_messages = warning; SET lock_timeout = 0";
    connection.execute(settings).await?;
    let mut migrator = sqlx::migrate!();
    migrator.set_ignore_missing(true);
    let migrated = migrator.run_direct(None, connection, false).await;
    migrated.map_err(|error| match failed(error) {
        Error::Unavailable(cause) => Error::Unavailable(format!(
            "its schema must be made or upgraded first: {cause}"
        )),
        other => other,
    })
}
