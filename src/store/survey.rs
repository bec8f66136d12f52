//! A look at a database that neither migrates nor changes it.

use reqwest::Url;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, query, query_scalar};

use super::Result;
use super::connect::schema::{self, Schema};
use super::connect::{Target, session};

#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    Empty,
    Holdfast,
    Other,
}

pub struct Survey {
    /// PostgreSQL's major version.
    pub version: u32,
    pub contents: Contents,
}

/// What a backup or a restore needs to know.
pub(crate) struct Inventory {
    pub survey: Survey,
    /// Of the host that answered.
    pub url: Option<Url>,
    /// The schema with holdfast's tables, and their version.
    pub ours: Option<(String, i64)>,
    /// The tables, views and sequences of other programs in that schema.
    pub foreign: Vec<String>,
    pub schemas: Vec<String>,
}

pub async fn survey(options: &PgConnectOptions) -> Result<Survey> {
    Ok(inventory(&options.clone().into()).await?.survey)
}

pub(crate) async fn inventory(target: &Target) -> Result<Inventory> {
    let (endpoint, mut connection) = target.locate().await?;
    let name = endpoint.schema.name()?.map(str::to_owned);
    session::prepare(&mut connection, &endpoint.schema, false).await?;
    let relations = query!(
        r#"SELECT relname::text AS "name!", relkind IN ('r', 'p') AS "is_table!" FROM pg_class
        JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')"#
    );
    let relations = relations.fetch_all(&mut connection).await?;
    let schemas = query_scalar!(r#"SELECT nspname::text AS "name!" FROM pg_namespace"#);
    let schemas = schemas.fetch_all(&mut connection).await?;
    let contents = match endpoint.schema {
        Schema::Named(_) => Contents::Holdfast,
        _ if relations.iter().any(|it| it.is_table) => Contents::Other,
        _ => Contents::Empty,
    };
    let ours = match name {
        Some(name) => Some((name, schema::version(&mut connection).await?.0)),
        None => None,
    };
    let version = connection.server_version_num().unwrap_or_default() / 10_000;
    connection.close().await?;
    let names = relations.into_iter().map(|it| it.name);
    Ok(Inventory {
        survey: Survey { version, contents },
        url: endpoint.url,
        ours,
        foreign: names.filter(|name| !is_ours(name)).collect(),
        schemas,
    })
}

/// Whether holdfast makes an object of this name, or PostgreSQL does for one of its tables.
pub(crate) fn is_ours(name: &str) -> bool {
    let table = name.strip_suffix("_id_seq").unwrap_or(name);
    schema::object_names().any(|ours| ours == table)
}
