//! The server's settings. Flags beat the environment, which beats the file.
//!
//! Nothing here shapes an answer: all of that lives in Postgres, so that replicas agree.

pub(crate) mod database_url;
mod integrations;
mod names;
mod places;
mod sources;
#[cfg(test)]
mod tests;
mod values;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use integrations::{Oidc, UrlPrefix, Webhooks};
pub(crate) use names::settings;
pub use names::{Error, SETTINGS};
pub(crate) use places::logins_path_in;
pub use places::{admin_token_path, admin_token_path_in};
use sources::Sources;
use sqlx::postgres::PgConnectOptions;
pub use values::LogFormat;
pub(crate) use values::is_loopback;

/// Leaves room below the private database's 100 connections.
const LARGEST_PRIVATE_POOL: u32 = 80;

/// What the command line said.
#[derive(Clone, Default)]
pub struct Flags {
    pub config: Option<PathBuf>,
    pub listen: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub database_url: Option<String>,
    pub ssldir: Option<PathBuf>,
    pub certname: Option<String>,
    /// Never fall back on the default data directory.
    pub explicit_database: bool,
}

/// Has no `Debug`, because it holds secrets.
pub struct Config {
    pub listen: SocketAddr,
    pub allow_plain_http: bool,
    pub database: Database,
    /// Where PostgreSQL's programs are, if not in a usual place.
    pub postgres_bin: Option<PathBuf>,
    pub pool_size: u32,
    pub admin_token: Option<String>,
    pub shutdown_timeout: Duration,
    pub log: Log,
    pub tls: Option<Tls>,
    pub limits: Limits,
    pub puppetdb: Option<PuppetDb>,
    pub(crate) oidc: Option<Oidc>,
    pub(crate) webhooks: Webhooks,
}

pub enum Database {
    Private {
        data_dir: PathBuf,
    },
    External {
        url: reqwest::Url,
        /// Those of the first host.
        options: Box<PgConnectOptions>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Log {
    pub format: LogFormat,
    pub level: tracing::Level,
}

/// A Puppet host's files, each of which can be replaced; or the files alone.
#[derive(Clone, Debug, Default)]
pub struct Certificates {
    pub ssldir: Option<PathBuf>,
    pub certname: Option<String>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub ca: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Tls {
    pub certificates: Certificates,
    pub crl: Option<PathBuf>,
    pub refuse_expired_crl: bool,
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// For a TLS handshake, for a request's headers, and for an idle connection.
    pub header_timeout: Duration,
    /// For a request's body, and for a caller that stops reading the response.
    pub body_timeout: Duration,
    /// Requests in flight.
    pub max_requests: usize,
    /// Bytes of request bodies held at once.
    pub max_body_memory: usize,
    pub max_connections: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            header_timeout: Duration::from_secs(10),
            body_timeout: Duration::from_secs(30),
            max_requests: 1024,
            max_body_memory: 256 << 20,
            max_connections: 4096,
        }
    }
}

#[derive(Clone, Debug)]
pub struct PuppetDb {
    pub url: reqwest::Url,
    pub timeout: Duration,
    pub certificates: Certificates,
}

impl Config {
    pub fn load(flags: Flags) -> Result<Self, Error> {
        let mut sources = Sources::default();
        let named = || std::env::var_os("HOLDFAST_SERVER_CONFIG").filter(|name| !name.is_empty());
        let usual = || places::default_file().filter(|file| file.exists());
        if let Some(file) = flags
            .config
            .or_else(|| named().map(PathBuf::from))
            .or_else(usual)
        {
            sources.add_file(&file)?;
        }
        sources.add_environment(std::env::vars_os())?;
        sources.add_flag("listen", flags.listen)?;
        sources.add_flag("data_dir", flags.data_dir)?;
        sources.add_flag("database_url", flags.database_url)?;
        sources.add_flag("tls.ssldir", flags.ssldir)?;
        sources.add_flag("tls.certname", flags.certname)?;
        if flags.explicit_database
            && !["data_dir", "database_url", "database_url_file"]
                .iter()
                .any(|name| sources.has(name))
        {
            return Err(Error("no database is chosen; set `database_url` or `database_url_file`, or `data_dir` for a private one".into()));
        }
        Self::read(&sources)
    }

    fn read(sources: &Sources) -> Result<Self, Error> {
        let loopback = SocketAddr::from((Ipv4Addr::LOCALHOST, 8144));
        let config = Self {
            listen: sources.get("listen", values::address)?.unwrap_or(loopback),
            allow_plain_http: sources
                .get("allow_plain_http", values::boolean)?
                .unwrap_or(false),
            database: Database::read(sources)?,
            postgres_bin: sources.path("postgres_bin"),
            pool_size: sources.get("pool_size", values::count)?.unwrap_or(16),
            admin_token: sources.secret("admin_token")?.map(|(token, _)| token),
            shutdown_timeout: (sources.get("shutdown_timeout", values::duration)?)
                .unwrap_or(Duration::from_secs(20)),
            log: Log {
                format: sources
                    .get("log.format", values::log_format)?
                    .unwrap_or(LogFormat::Auto),
                level: sources
                    .get("log.level", values::log_level)?
                    .unwrap_or(tracing::Level::INFO),
            },
            tls: Tls::read(sources)?,
            limits: Limits::read(sources)?,
            puppetdb: PuppetDb::read(sources)?,
            oidc: Oidc::read(sources)?,
            webhooks: Webhooks::read(sources)?,
        };
        if matches!(config.database, Database::Private { .. })
            && config.pool_size > LARGEST_PRIVATE_POOL
        {
            return Err(Error(format!(
                "`pool_size` can be at most {LARGEST_PRIVATE_POOL} with the private database"
            )));
        }
        Ok(config)
    }

    /// Fails if tokens and answers would cross a network in the clear without anyone having chosen that.
    pub fn check_exposure(&self) -> Result<(), Error> {
        if self.tls.is_some()
            || self.allow_plain_http
            || self.listen.ip().to_canonical().is_loopback()
        {
            return Ok(());
        }
        Err(Error(format!(
            "`{}` is open to other hosts and TLS is off; set `tls.ssldir`, or `tls.cert` and `tls.key`, or `allow_plain_http = true` (`HOLDFAST_ALLOW_PLAIN_HTTP=true`)",
            self.listen
        )))
    }
}

impl Database {
    fn read(sources: &Sources) -> Result<Self, Error> {
        let Some((text, origin)) = sources.secret("database_url")? else {
            let data_dir = (sources.path("data_dir").or_else(places::default_data_dir))
                .ok_or_else(|| Error("this user has no home folder; give `--data-dir`".into()))?;
            return Ok(Self::Private { data_dir });
        };
        let wrong = |cause: &str| Error(format!("{origin} {cause}"));
        let url = database_url::parse(&text).map_err(|cause| wrong(&cause))?;
        let hosts = database_url::each_host(&url);
        let options = hosts.iter().map(|host| host.as_str().parse());
        let options = options.collect::<Result<Vec<PgConnectOptions>, _>>();
        let options =
            (options.map_err(|error| wrong(&format!("is not usable: {error}")))?).swap_remove(0);
        Ok(Self::External {
            url,
            options: Box::new(options),
        })
    }
}

impl Certificates {
    fn read(sources: &Sources, section: &str) -> Result<Self, Error> {
        let [ssldir, certname, cert, key, ca] =
            ["ssldir", "certname", "cert", "key", "ca"].map(|name| format!("{section}.{name}"));
        sources.require(&certname, &[&ssldir])?;
        sources.require(&cert, &[&key])?;
        sources.require(&key, &[&cert])?;
        Ok(Self {
            ssldir: sources.path(&ssldir),
            certname: sources.get(&certname, values::text)?,
            cert: sources.path(&cert),
            key: sources.path(&key),
            ca: sources.path(&ca),
        })
    }
}

impl Tls {
    fn read(sources: &Sources) -> Result<Option<Self>, Error> {
        sources.require("tls.ca", &["tls.cert", "tls.ssldir"])?;
        sources.require("tls.crl", &["tls.ca", "tls.ssldir"])?;
        let refuse_expired_crl = sources
            .get("tls.refuse_expired_crl", values::boolean)?
            .unwrap_or(false);
        if refuse_expired_crl {
            sources.require("tls.refuse_expired_crl", &["tls.crl", "tls.ssldir"])?;
        }
        let certificates = Certificates::read(sources, "tls")?;
        let wanted = certificates.ssldir.is_some() || certificates.cert.is_some();
        Ok(wanted.then(|| Self {
            certificates,
            crl: sources.path("tls.crl"),
            refuse_expired_crl,
        }))
    }
}

impl Limits {
    fn read(sources: &Sources) -> Result<Self, Error> {
        let usual = Self::default();
        let time = |setting| sources.get(setting, values::duration);
        let count = |setting| sources.get(setting, |text| Ok(values::count(text)? as usize));
        let memory = sources.get("limits.max_body_memory", values::memory)?;
        Ok(Self {
            header_timeout: time("limits.header_timeout")?.unwrap_or(usual.header_timeout),
            body_timeout: time("limits.body_timeout")?.unwrap_or(usual.body_timeout),
            max_requests: count("limits.max_requests")?.unwrap_or(usual.max_requests),
            max_body_memory: memory.unwrap_or(usual.max_body_memory),
            max_connections: count("limits.max_connections")?.unwrap_or(usual.max_connections),
        })
    }
}

impl PuppetDb {
    fn read(sources: &Sources) -> Result<Option<Self>, Error> {
        for setting in SETTINGS.iter().filter(|name| name.starts_with("puppetdb.")) {
            sources.require(setting, &["puppetdb.url"])?;
        }
        let Some(url) = sources.get("puppetdb.url", values::http_url)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            url,
            timeout: (sources.get("puppetdb.timeout", values::duration)?)
                .unwrap_or(Duration::from_secs(2)),
            certificates: Certificates::read(sources, "puppetdb")?,
        }))
    }
}
