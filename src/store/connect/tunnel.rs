//! TLS to Postgres, as `psql` sets it up. sqlx always adds the system's authorities to `sslrootcert`, and takes no
//! verifier of ours. So it speaks in the clear to a socket in this process, and the tunnel encrypts.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use reqwest::Url;
use rustls::pki_types::ServerName;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::task::AbortOnDropHandle;

use crate::config::database_url::parameter;
use crate::store::{Error, Result};
use crate::tls::{self, ServerVerifier};

/// The message `SSLRequest`: its length, and its code.
const ASK_FOR_TLS: [u8; 8] = [0, 0, 0, 8, 0x04, 0xD2, 0x16, 0x2F];
const BUFFER_BYTES: usize = 64 << 10;

/// Encrypting a large report must not hold up the threads that answer.
static THREADS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.thread_name("tunnel").enable_all().build()
});

/// It takes new connections until it is dropped.
pub struct Tunnel {
    _listener: AbortOnDropHandle<()>,
}

struct Dialer {
    address: (String, u16),
    name: ServerName<'static>,
    connector: TlsConnector,
}

fn setting(url: &Url, name: &str) -> Option<String> {
    let variable = || std::env::var(format!("PG{}", name.to_uppercase())).ok();
    parameter(url, name)
        .or_else(variable)
        .filter(|it| !it.is_empty())
}

/// The mode, and the only authorities to trust in it. Without a file, those are the system's.
pub(crate) fn authorities_file(
    url: &Url,
    options: &PgConnectOptions,
) -> Result<(PgSslMode, Option<PathBuf>)> {
    let usual = || std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
    let (mode, named) = (options.get_ssl_mode(), setting(url, "sslrootcert"));
    if named.as_deref() == Some("system") {
        if setting(url, "sslmode").is_some() && !matches!(mode, PgSslMode::VerifyFull) {
            let cause = "anyone can get a certificate from the system's authorities, so `sslrootcert=system` needs `sslmode=verify-full`";
            return Err(Error::Unsuitable(cause.to_owned()));
        }
        return Ok((PgSslMode::VerifyFull, None));
    }
    let file = named
        .map(PathBuf::from)
        .or_else(|| usual().filter(|it| it.exists()));
    Ok(match mode {
        PgSslMode::Require if file.is_some() => (PgSslMode::VerifyCa, file),
        _ => (mode, file),
    })
}

impl Dialer {
    fn new(
        url: &Url,
        options: &PgConnectOptions,
        mode: PgSslMode,
        ca: Option<&Path>,
    ) -> Result<Self> {
        let unusable = |error: tls::Error| Error::Unsuitable(error.to_string());
        let mut verifier = match mode {
            PgSslMode::VerifyCa | PgSslMode::VerifyFull => {
                ServerVerifier::new(ca, None).map_err(unusable)?
            }
            _ => ServerVerifier::trusting_anyone(),
        };
        verifier.checks_name = matches!(mode, PgSslMode::VerifyFull);
        let identity = match ["sslcert", "sslkey"].map(|name| setting(url, name).map(PathBuf::from))
        {
            [Some(cert), Some(key)] => Some((cert, key)),
            [None, None] => None,
            _ => {
                return Err(Error::Unsuitable(
                    "`sslcert` and `sslkey` go together; set both".to_owned(),
                ));
            }
        };
        let config = tls::client_config(verifier, identity).map_err(unusable)?;
        let host = options.get_host().trim_matches(['[', ']']).to_owned();
        Ok(Self {
            address: (
                setting(url, "hostaddr").unwrap_or(host.clone()),
                options.get_port(),
            ),
            name: host.try_into().map_err(|_| {
                Error::Unsuitable("the database's host has no valid name".to_owned())
            })?,
            connector: Arc::new(config).into(),
        })
    }

    /// Gives nothing if the server has no TLS.
    async fn dial(&self) -> io::Result<Option<TlsStream<TcpStream>>> {
        let mut stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        stream.write_all(&ASK_FOR_TLS).await?;
        match stream.read_u8().await? {
            b'S' => Ok(Some(
                self.connector.connect(self.name.clone(), stream).await?,
            )),
            b'N' => Ok(None),
            _ => Err(io::Error::other(
                "it refused the connection, or is not PostgreSQL",
            )),
        }
    }

    async fn relay(self: Arc<Self>, mut inner: UnixStream) -> io::Result<()> {
        // Other programs can reach the socket, and would borrow this client's certificate.
        if inner.peer_cred()?.pid() != std::process::id().try_into().ok() {
            return Ok(());
        }
        let dialed = self
            .dial()
            .await
            .inspect_err(|error| tracing::warn!(%error, "no TLS connection to the database"));
        if let Some(mut outer) = dialed? {
            tokio::io::copy_bidirectional_with_sizes(
                &mut inner,
                &mut outer,
                BUFFER_BYTES,
                BUFFER_BYTES,
            )
            .await?;
        }
        Ok(())
    }
}

/// The options with which sqlx reaches this host, and the tunnel that they lead to, if the host speaks TLS.
pub async fn open(
    url: &Url,
    options: PgConnectOptions,
) -> Result<(PgConnectOptions, Option<Tunnel>)> {
    // As in libpq, a Unix socket never has TLS.
    if options.get_socket().is_some() || options.get_host().starts_with('/') {
        return Ok((options.ssl_mode(PgSslMode::Disable), None));
    }
    let (mode, ca) = authorities_file(url, &options)?;
    if matches!(mode, PgSslMode::Disable | PgSslMode::Allow) {
        return Ok((options, None));
    }
    let dialer = Dialer::new(url, &options, mode, ca.as_deref())?;
    match dialer
        .dial()
        .await
        .map_err(|error| explained(&error, ca.as_deref()))?
    {
        Some(mut trial) => drop(trial.shutdown().await),
        None if matches!(mode, PgSslMode::Prefer) => return Ok((options, None)),
        None => {
            return Err(Error::Unavailable(
                "it has no TLS, which `sslmode` asks for".to_owned(),
            ));
        }
    }
    let (folder, tunnel) = listen(dialer).map_err(|error| Error::Unavailable(error.to_string()))?;
    Ok((
        options.socket(folder).ssl_mode(PgSslMode::Disable),
        Some(tunnel),
    ))
}

fn explained(error: &io::Error, ca: Option<&Path>) -> Error {
    let cause = error.get_ref().and_then(|inner| inner.downcast_ref());
    let trusted = ca.map_or("the system's authorities".into(), |file| {
        format!("`{}`", file.display())
    });
    Error::Unavailable(match cause {
        Some(rustls::Error::InvalidCertificate(cause)) => format!(
            "its certificate was checked against {trusted}, and refused: {cause}; `sslrootcert` must hold its authority, and under `verify-full` the URL must name a host that it is for"
        ),
        _ => error.to_string(),
    })
}

/// Returns the folder of the socket. On Linux that is only a name, so no file system needs to be writable.
fn listen(dialer: Dialer) -> io::Result<(PathBuf, Tunnel)> {
    let threads = THREADS
        .as_ref()
        .map_err(|error| io::Error::from(error.kind()))?;
    let name = format!("holdfast-{:x}", rand::random::<u64>());
    let mut folder = PathBuf::from(format!("\0{name}"));
    if !cfg!(target_os = "linux") {
        folder = std::env::temp_dir().join(name);
        std::fs::create_dir(&folder)?;
    }
    let _entered = threads.enter();
    let listener = UnixListener::bind(folder.join(format!(".s.PGSQL.{}", dialer.address.1)))?;
    let dialer = Arc::new(dialer);
    let accepting = threads.spawn(async move {
        while let Ok((inner, _)) = listener.accept().await {
            tokio::spawn(dialer.clone().relay(inner));
        }
    });
    Ok((
        folder,
        Tunnel {
            _listener: AbortOnDropHandle::new(accepting),
        },
    ))
}
