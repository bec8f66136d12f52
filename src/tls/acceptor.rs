//! Accepts TLS connections, and follows changes to the files behind them.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{HandshakeKind, RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate};

use super::identity::certified;
use super::revocations::Revocations;
use super::{Error, load_certs, load_crls, provider};

const POLL: Duration = Duration::from_secs(1);
/// How often an open connection's certificate is checked for expiry.
const RECHECK: Duration = Duration::from_secs(60);
const REMIND: Duration = Duration::from_secs(3600);
const WARN_BEFORE_EXPIRY_SECONDS: i64 = 14 * 24 * 3600;
const RESUMABLE_SESSIONS: usize = 4096;

/// The server's own certificate, and whose certificates it accepts.
#[derive(Clone, Debug)]
pub struct ServerFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
    /// Without it, no caller is asked for a certificate.
    pub clients: Option<ClientTrust>,
}

/// The authority behind client certificates.
#[derive(Clone, Debug)]
pub struct ClientTrust {
    pub ca: PathBuf,
    pub crl: Option<PathBuf>,
    /// An expired list always refuses those that it names. This refuses all others too.
    pub refuse_expired_crl: bool,
}

/// How client certificates are judged.
struct Trust {
    verifier: Arc<dyn ClientCertVerifier>,
    /// Lists that the verifier cannot read, and that are thus checked after the handshake.
    old_lists: Option<Revocations>,
}

/// One load of the files. Each has its own session cache, so none resumes across a reload.
struct Loaded {
    identity: Arc<CertifiedKey>,
    trust: Arc<Trust>,
    config: Arc<ServerConfig>,
}

/// The server's side of TLS. A client certificate is optional, but must be good if shown.
pub struct Acceptor {
    files: ServerFiles,
    first_fingerprint: Vec<u8>,
    loaded: watch::Sender<Loaded>,
}

impl Acceptor {
    pub fn load(files: ServerFiles) -> Result<Self, Error> {
        let first_fingerprint = files.fingerprint();
        let loaded = files.combine(files.identity()?, files.trust()?)?;
        files.warn_of_expiry();
        Ok(Self {
            files,
            first_fingerprint,
            loaded: watch::Sender::new(loaded),
        })
    }

    /// Does the TLS handshake, and returns the holder of the client certificate, if any.
    pub async fn accept(
        &self,
        stream: TcpStream,
    ) -> io::Result<(TlsStream<TcpStream>, Option<Caller>)> {
        let loaded = self.loaded.subscribe();
        let config = Arc::clone(&loaded.borrow().config);
        let stream = TlsAcceptor::from(config).accept(stream).await?;
        let (_, session) = stream.get_ref();
        let Some(chain) = session.peer_certificates() else {
            return Ok((stream, None));
        };
        let caller = Caller {
            certname: chain.first().and_then(|cert| common_name(cert)),
            chain: chain.to_vec(),
            loaded,
            refuses_expired_lists: self
                .files
                .clients
                .as_ref()
                .is_some_and(|it| it.refuse_expired_crl),
        };
        // Resumption skips the check, and the files may have changed during a slow handshake.
        if session.handshake_kind() == Some(HandshakeKind::Resumed)
            || caller.loaded.has_changed().unwrap_or(true)
            || caller.loaded.borrow().trust.old_lists.is_some()
        {
            caller.verify().map_err(io::Error::other)?;
        }
        Ok((stream, Some(caller)))
    }

    /// Reloads the files whenever they change.
    pub async fn follow_files(self: Arc<Self>) -> Infallible {
        let mut seen = self.first_fingerprint.clone();
        let mut reminded = Instant::now();
        loop {
            tokio::time::sleep(POLL).await;
            let remind = reminded.elapsed() > REMIND;
            if remind {
                reminded = Instant::now();
            }
            let (this, before) = (Arc::clone(&self), seen.clone());
            let poll = tokio::task::spawn_blocking(move || {
                let now = this.files.fingerprint();
                if now != before {
                    this.reload();
                }
                if now != before || remind {
                    this.files.warn_of_expiry();
                }
                now
            });
            seen = poll.await.unwrap_or(seen);
        }
    }

    /// The server's key and the clients' authorities load separately, so that a broken key cannot delay a revocation.
    fn reload(&self) {
        let (identity, trust) = (self.files.identity(), self.files.trust());
        let complete = identity.is_ok() && trust.is_ok();
        let keep = |error: &Error| tracing::error!(%error, "keeping the earlier TLS files");
        let (identity, trust) = {
            let old = self.loaded.borrow();
            (
                (identity.inspect_err(keep)).unwrap_or_else(|_| Arc::clone(&old.identity)),
                (trust.inspect_err(keep)).unwrap_or_else(|_| Arc::clone(&old.trust)),
            )
        };
        if let Ok(loaded) = self.files.combine(identity, trust).inspect_err(keep) {
            self.loaded.send_replace(loaded);
            if complete {
                tracing::info!("reloaded the TLS files");
            }
        }
    }
}

/// The holder of a client certificate, on one connection.
pub struct Caller {
    /// The certificate's common name, if it has exactly one.
    pub certname: Option<Arc<str>>,
    chain: Vec<CertificateDer<'static>>,
    loaded: watch::Receiver<Loaded>,
    refuses_expired_lists: bool,
}

impl Caller {
    /// Waits until the certificate is revoked, expires or loses its authority.
    pub async fn distrusted(&mut self) -> rustls::Error {
        loop {
            if let Ok(Err(_)) = tokio::time::timeout(RECHECK, self.loaded.changed()).await {
                return rustls::Error::General("the listener has closed".into());
            }
            if let Err(error) = self.verify() {
                return error;
            }
        }
    }

    fn verify(&self) -> Result<(), rustls::Error> {
        let (trust, now) = (Arc::clone(&self.loaded.borrow().trust), UnixTime::now());
        let (cert, issuers) =
            (self.chain.split_first()).ok_or(rustls::Error::NoCertificatesPresented)?;
        trust.verifier.verify_client_cert(cert, issuers, now)?;
        if let Some(lists) = &trust.old_lists {
            lists.check(&self.chain)?;
            let time = now.as_secs().cast_signed() * i64::from(self.refuses_expired_lists);
            lists.require_list(cert, time)?;
        }
        Ok(())
    }
}

fn common_name(cert: &[u8]) -> Option<Arc<str>> {
    let (_, cert) = X509Certificate::from_der(cert).ok()?;
    match cert.subject().iter_common_name().collect::<Vec<_>>()[..] {
        [name] => name.as_str().ok().map(Arc::from),
        _ => None,
    }
}

impl ServerFiles {
    fn identity(&self) -> Result<Arc<CertifiedKey>, Error> {
        let mut chain = load_certs(&self.cert)?;
        if let (Some(clients), [cert]) = (&self.clients, chain.as_slice()) {
            // Puppet's host certificate comes without the intermediate, which some clients lack.
            let issuer = intermediate(cert, &clients.ca);
            chain.extend(issuer);
        }
        certified(chain, &self.cert, &self.key).map(Arc::new)
    }

    fn trust(&self) -> Result<Arc<Trust>, Error> {
        let mut trust = Trust {
            verifier: WebPkiClientVerifier::no_client_auth(),
            old_lists: None,
        };
        let Some(clients) = &self.clients else {
            return Ok(Arc::new(trust));
        };
        let mut roots = RootCertStore::empty();
        for cert in load_certs(&clients.ca)? {
            (roots.add(cert)).map_err(|error| Error::invalid(&clients.ca, error))?;
        }
        let mut builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
            .allow_unauthenticated();
        if let Some(crl) = &clients.crl {
            let lists = load_crls(crl)?;
            match Revocations::parse(crl, &lists)? {
                parsed if parsed.are_modern() => builder = builder.with_crls(lists),
                parsed => trust.old_lists = Some(parsed),
            }
        }
        if clients.refuse_expired_crl {
            builder = builder.enforce_revocation_expiration();
        }
        let blamed = clients.crl.as_ref().unwrap_or(&clients.ca);
        let unusable =
            |error| Error::invalid(blamed, format!("{error}; have the CA issue it again"));
        trust.verifier = builder.build().map_err(unusable)?;
        Ok(Arc::new(trust))
    }

    fn combine(&self, identity: Arc<CertifiedKey>, trust: Arc<Trust>) -> Result<Loaded, Error> {
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::invalid(&self.cert, error))?
            .with_client_cert_verifier(Arc::clone(&trust.verifier))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(Arc::clone(&identity))));
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        config.session_storage = ServerSessionMemoryCache::new(RESUMABLE_SESSIONS);
        Ok(Loaded {
            identity,
            trust,
            config: Arc::new(config),
        })
    }

    fn crl(&self) -> Option<&PathBuf> {
        self.clients.as_ref()?.crl.as_ref()
    }

    /// Compares content, because tools that copy files often keep their modification times.
    fn fingerprint(&self) -> Vec<u8> {
        let ca = self.clients.as_ref().map(|clients| &clients.ca);
        let paths = [Some(&self.cert), Some(&self.key), ca, self.crl()];
        (paths.into_iter().flatten())
            .flat_map(|path| Sha256::digest(fs::read(path).unwrap_or_default()))
            .collect()
    }

    fn warn_of_expiry(&self) {
        let now = chrono::Utc::now().timestamp();
        let certs = load_certs(&self.cert).unwrap_or_default();
        if let Some(Ok((_, cert))) = certs.first().map(|cert| X509Certificate::from_der(cert))
            && let expiry = cert.validity().not_after
            && expiry.timestamp() < now + WARN_BEFORE_EXPIRY_SECONDS
        {
            let file = self.cert.display();
            tracing::warn!(%file, %expiry, "the server's certificate needs renewing");
        }
        let Some(path) = self.crl() else { return };
        for crl in load_crls(path).unwrap_or_default() {
            if let Ok((_, crl)) = CertificateRevocationList::from_der(&crl)
                && let Some(expiry) = crl.next_update()
                && expiry.timestamp() < now
            {
                let file = path.display();
                tracing::warn!(%file, %expiry, "a revocation list has expired; fetch a new one from the CA");
            }
        }
    }
}

/// The certificate in `bundle` that issued `cert`, unless that is a root.
fn intermediate(cert: &[u8], bundle: &Path) -> Option<CertificateDer<'static>> {
    let (_, cert) = X509Certificate::from_der(cert).ok()?;
    load_certs(bundle).ok()?.into_iter().find(|candidate| {
        X509Certificate::from_der(candidate)
            .is_ok_and(|(_, ca)| ca.subject() == cert.issuer() && ca.subject() != ca.issuer())
    })
}
