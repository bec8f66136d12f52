//! Connections, pools and the schema version.

use std::time::Duration;

use sqlx::migrate::{Migrate, MigrateError};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};

use super::{Error, Result, pooler, upgrades};

const OLDEST_POSTGRES: u32 = 14;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ADMINISTRATION_CONNECTIONS: u32 = 6;
/// A connection that has been idle for less is taken to be alive, which saves a round trip under load.
const PING_AFTER_IDLE: Duration = Duration::from_millis(500);

/// A replica that freezes inside a transaction must not keep its locks, and an acknowledged write must be on disk.
const SESSION_SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '15s';
    SET lock_timeout = '25s';
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

fn adapted(options: &PgConnectOptions) -> PgConnectOptions {
    options
        .clone()
        .application_name(&upgrades::application_name())
        // PgBouncer refuses this setting, and no supported Postgres needs it.
        .extra_float_digits(None)
        .disable_statement_logging()
}

/// Classification and the feed only ever look rows up by key. Planning each statement anew would cost more than running it.
const LOOKUP_SETTINGS: &str = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off";

/// Once glibc has freed a block this large, it stops returning the memory of each report to the kernel,
/// only to fault it in again for the next.
const KEEP_HEAP: &str = "SELECT repeat('x', 2000000) IS NULL";

async fn prepare(connection: &mut PgConnection, only_looks_up: bool) -> sqlx::Result<()> {
    connection.execute(SESSION_SETTINGS).await?;
    if only_looks_up {
        connection.execute(LOOKUP_SETTINGS).await?;
        connection.execute(KEEP_HEAP).await?;
    }
    Ok(())
}

/// Every reconnection checks the pooler anew, since its mode can change.
async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let options = adapted(options);
    let checked = async {
        let open = || PgConnection::connect_with(&options);
        let (mut connection, mut other) = tokio::try_join!(open(), open())?;
        pooler::require_sessions(&mut connection, &mut other).await?;
        other.close().await?;
        Ok(connection)
    };
    tokio::time::timeout(CONNECT_TIMEOUT, checked)
        .await
        .map_err(|_| Error::Unavailable("connecting timed out".to_owned()))?
}

pub(super) async fn single(options: &PgConnectOptions) -> Result<PgConnection> {
    let mut connection = connect(options).await?;
    prepare(&mut connection, true).await?;
    // Behind a table lock, each abandoned connection would otherwise wait on and use up a slot.
    connection.execute("SET lock_timeout = '3s'").await?;
    Ok(connection)
}

pub(super) fn pools(options: &PgConnectOptions, size: u32) -> (PgPool, PgPool) {
    let pool = |size, only_looks_up| {
        PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, idle| {
                Box::pin(async move {
                    Ok(idle.idle_for < PING_AFTER_IDLE || connection.ping().await.is_ok())
                })
            })
            // A connection would otherwise keep a buffer as large as the largest statement that it has carried.
            .after_release(|connection, _| {
                connection.shrink_buffers();
                Box::pin(async { Ok(true) })
            })
            .after_connect(move |connection, _| Box::pin(prepare(connection, only_looks_up)))
            .connect_lazy_with(adapted(options))
    };
    (pool(size, true), pool(ADMINISTRATION_CONNECTIONS, false))
}

/// Replicas that start together take turns under sqlx's advisory lock, so each migration runs once.
pub(super) async fn migrate(options: &PgConnectOptions) -> Result<()> {
    let mut connection = connect(options).await?;
    let version = connection.server_version_num().unwrap_or(u32::MAX) / 10_000;
    if version < OLDEST_POSTGRES {
        return Err(Error::Unsuitable(format!(
            "the database runs PostgreSQL {version}; holdfast needs {OLDEST_POSTGRES} or newer"
        )));
    }
    let encoding = sqlx::query_scalar!(r#"SELECT current_setting('server_encoding') AS "name!""#);
    let encoding = encoding.fetch_one(&mut connection).await?;
    if encoding != "UTF8" {
        return Err(Error::Unsuitable(format!(
            "the database's encoding is {encoding}; create it with `ENCODING 'UTF8'`"
        )));
    }
    connection
        .execute("SET client_min_messages = warning")
        .await?;
    let mut migrator = sqlx::migrate!();
    migrator.set_ignore_missing(true);
    let failed = |error| match error {
        MigrateError::Execute(error) => error.into(),
        other => Error::Unsuitable(format!("cannot bring the schema up to date: {other}")),
    };
    migrator
        .run_direct(None, &mut connection, false)
        .await
        .map_err(failed)?;
    let applied = connection.list_applied_migrations(&migrator.table_name);
    let newest = applied
        .await
        .map_err(failed)?
        .pop()
        .map(|last| last.version);
    if let Some(version) = newest.filter(|version| *version >= upgrades::FIRST_UNUSABLE_MIGRATION) {
        return Err(Error::Unsuitable(format!(
            "the database has schema version {version}, which is too new for holdfast {}; upgrade holdfast",
            env!("CARGO_PKG_VERSION")
        )));
    }
    Ok(connection.close().await?)
}
