//! The settings of each connection, and the pools.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::PgPoolOptions;
use sqlx::{Connection, Executor, PgConnection, PgPool};

use super::hosts::{CONNECT_TIMEOUT, Endpoint};
use super::schema::Schema;

const ADMINISTRATION_CONNECTIONS: u32 = 6;
/// A connection that has been idle for less is taken to be alive, which saves a round trip under load.
const PING_AFTER_IDLE: Duration = Duration::from_millis(500);
/// A firewall can drop an idle connection without a word. It is then replaced in time for the request.
const PING_TIMEOUT: Duration = Duration::from_millis(400);

/// A replica that freezes must not keep its locks, firewalls must see traffic, and an acknowledged write must be on disk.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '15s';
    SET tcp_user_timeout = '15s';
    SET tcp_keepalives_idle = '30s';
    SET tcp_keepalives_interval = '5s';
    SET lock_timeout = '25s';
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Classification and the feed only ever look rows up by key. Planning each statement anew would cost more than running it.
/// They give up on a lock soon after their callers have, so that abandoned connections use up no slots.
const LOOKUP_SETTINGS: &str =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET lock_timeout = '3s'";

/// Once glibc has freed a block this large, it stops returning the memory of each report to the kernel,
/// only to fault it in again for the next.
const KEEP_HEAP: &str = "SELECT repeat('x', 2000000) IS NULL";

pub async fn prepare(
    connection: &mut PgConnection,
    schema: &Schema,
    only_looks_up: bool,
) -> sqlx::Result<()> {
    connection.execute(SETTINGS).await?;
    if let Schema::Named(name) = schema {
        let choose = sqlx::query!(
            "SELECT set_config('search_path', quote_ident($1), false)",
            name
        );
        choose.fetch_one(&mut *connection).await?;
    }
    if only_looks_up {
        connection.execute(LOOKUP_SETTINGS).await?;
        connection.execute(KEEP_HEAP).await?;
    }
    Ok(())
}

async fn check_alive(connection: &mut PgConnection, idle_for: Duration) -> sqlx::Result<bool> {
    if idle_for < PING_AFTER_IDLE {
        return Ok(true);
    }
    // After an error the pool closes the connection without waiting for the server.
    let reply = tokio::time::timeout(PING_TIMEOUT, connection.ping()).await;
    Ok(reply.map_err(std::io::Error::from)?.is_ok())
}

/// Those for classification and for administration.
pub fn pools(endpoint: &Arc<Endpoint>, size: u32) -> (PgPool, PgPool) {
    let pool = |size, only_looks_up| {
        let (options, endpoint) = (endpoint.options.clone(), endpoint.clone());
        PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, idle| Box::pin(check_alive(connection, idle.idle_for)))
            // A connection would otherwise keep a buffer as large as the largest statement that it has carried.
            .after_release(|connection, _| {
                connection.shrink_buffers();
                Box::pin(async { Ok(true) })
            })
            .after_connect(move |connection, _| {
                let endpoint = endpoint.clone();
                Box::pin(async move { prepare(connection, &endpoint.schema, only_looks_up).await })
            })
            .connect_lazy_with(options)
    };
    (pool(size, true), pool(ADMINISTRATION_CONNECTIONS, false))
}
