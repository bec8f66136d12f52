//! A look at a database that neither migrates nor changes it.

use sqlx::Connection;
use sqlx::postgres::PgConnectOptions;

use super::{Result, connect};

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

pub async fn survey(options: &PgConnectOptions) -> Result<Survey> {
    let mut connection = connect::single(options).await?;
    let tables = sqlx::query_scalar!(
        r#"SELECT tablename::text AS "name!" FROM pg_tables WHERE schemaname = current_schema()"#
    );
    let tables = tables.fetch_all(&mut connection).await?;
    let version = connection.server_version_num().unwrap_or_default() / 10_000;
    connection.close().await?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    let contents = match tables.len() {
        0 => Contents::Empty,
        _ if has("_sqlx_migrations") && has("events") => Contents::Holdfast,
        _ => Contents::Other,
    };
    Ok(Survey { version, contents })
}
