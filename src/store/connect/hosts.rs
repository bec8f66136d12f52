//! Finds the host that takes writes.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row};

use super::pooler;
use super::schema::{self, Schema};
use super::tunnel::{self, Tunnel};
use crate::config::database_url::each_host;
use crate::store::{Error, Result, upgrades};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a host has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(300);
/// Once a standby has answered, hosts that have not get this much longer.
const LAST_CALL: Duration = Duration::from_secs(1);

/// The hosts of one database, in order of preference.
pub(crate) struct Target(Vec<Host>);

struct Host {
    /// Absent if the options were not read from one. sqlx then sets up any TLS itself.
    url: Option<Url>,
    options: PgConnectOptions,
}

/// The host in use.
pub struct Endpoint {
    pub options: PgConnectOptions,
    pub url: Option<Url>,
    pub schema: Schema,
    _tunnel: Option<Tunnel>,
}

struct Reached<'a> {
    host: &'a Host,
    options: PgConnectOptions,
    tunnel: Option<Tunnel>,
    connection: PgConnection,
    /// A standby, and read-only. The host with the least is the best.
    drawbacks: (bool, bool),
}

impl From<PgConnectOptions> for Target {
    fn from(options: PgConnectOptions) -> Self {
        Self(vec![Host { url: None, options }])
    }
}

impl Host {
    async fn reach(&self) -> Result<Reached<'_>> {
        let options = (self
            .options
            .clone()
            .application_name(&upgrades::application_name()))
        // PgBouncer refuses this setting, and no supported Postgres needs it.
        .extra_float_digits(None)
        .disable_statement_logging();
        let (options, tunnel) = match &self.url {
            Some(url) => tunnel::open(url, options).await?,
            None => (options, None),
        };
        let mut connection = PgConnection::connect_with(&options).await?;
        let state = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean";
        let state = connection.fetch_one(state).await?;
        let drawbacks = (state.try_get(0)?, state.try_get(1)?);
        Ok(Reached {
            host: self,
            options,
            tunnel,
            connection,
            drawbacks,
        })
    }
}

impl Target {
    pub(crate) fn from_url(url: &Url) -> Result<Self> {
        let host = |url: Url| {
            Ok(Host {
                options: url.as_str().parse()?,
                url: Some(url),
            })
        };
        each_host(url)
            .into_iter()
            .map(host)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub(crate) fn has_several_hosts(&self) -> bool {
        self.0.len() > 1
    }

    /// Connects to the first host that takes writes, or else to one that can be read.
    pub(in crate::store) async fn locate(&self) -> Result<(Endpoint, PgConnection)> {
        let checked = async {
            let Reached {
                host,
                options,
                tunnel,
                mut connection,
                ..
            } = self.best().await?;
            // A pooler's mode can change, so this is checked at every reconnection.
            let mut other = PgConnection::connect_with(&options).await?;
            pooler::require_sessions(&mut connection, &mut other).await?;
            other.close().await?;
            let (url, schema) = (host.url.clone(), schema::find(&mut connection).await?);
            Ok((
                Endpoint {
                    options,
                    url,
                    schema,
                    _tunnel: tunnel,
                },
                connection,
            ))
        };
        let outcome = tokio::time::timeout(CONNECT_TIMEOUT, checked).await;
        outcome.map_err(|_| Error::Unavailable("connecting timed out".to_owned()))?
    }

    async fn best(&self) -> Result<Reached<'_>> {
        if let [only] = self.0.as_slice() {
            return only.reach().await;
        }
        let (mut untried, mut attempts) = (self.0.iter(), FuturesUnordered::new());
        let (mut fallback, mut failures) = (None::<Reached<'_>>, Vec::new());
        loop {
            attempts.extend(untried.next().map(async |host| (host, host.reach().await)));
            let wait = match (untried.len(), &fallback) {
                (1.., _) => HEAD_START,
                (0, Some(_)) => LAST_CALL,
                (0, None) => CONNECT_TIMEOUT,
            };
            match tokio::time::timeout(wait, attempts.next()).await {
                Ok(Some((_, Ok(reached)))) if reached.drawbacks == (false, false) => {
                    return Ok(reached);
                }
                Ok(Some((_, Ok(reached)))) => {
                    fallback = fallback
                        .into_iter()
                        .chain([reached])
                        .min_by_key(|it| it.drawbacks);
                }
                Ok(Some((Host { options, .. }, Err(error)))) => {
                    let socket = options.get_socket().and_then(|path| path.to_str());
                    let (host, port) = (socket.unwrap_or(options.get_host()), options.get_port());
                    failures.push(format!("`{host}:{port}`: {}", error.cause()));
                }
                Err(_) if untried.len() > 0 => {}
                Ok(None) | Err(_) => {
                    return fallback.ok_or_else(|| Error::Unavailable(failures.join("; ")));
                }
            }
        }
    }
}
