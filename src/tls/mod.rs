//! Certificates: reading PEM files, finding a Puppet host's own, and both sides of TLS.

mod acceptor;
mod host;
mod identity;
mod pem;
mod revocations;
mod verifier;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use acceptor::{Acceptor, Caller, ClientTrust, ServerFiles};
pub use host::HostFiles;
pub(crate) use identity::client_config;
pub use pem::{load_certs, load_crls, load_key};
use rustls::crypto::CryptoProvider;
pub(crate) use verifier::ServerVerifier;

/// Why certificates could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read `{path}`: {cause}{}", remedy(cause))]
    Read { path: PathBuf, cause: io::Error },
    #[error("`{path}` holds no {what} in PEM format")]
    Missing { path: PathBuf, what: &'static str },
    #[error("`{path}` holds a key with a passphrase; remove it with `openssl pkey`")]
    EncryptedKey { path: PathBuf },
    #[error("cannot use `{path}`: {cause}")]
    Invalid { path: PathBuf, cause: String },
    #[error("the key `{key}` does not belong to the certificate `{cert}`")]
    KeyMismatch { cert: PathBuf, key: PathBuf },
    #[error("found no ssldir in {searched}; give what `puppet config print ssldir` prints")]
    NoSsldir { searched: String },
    #[error("`{dir}` holds no signed certificate with its key; run `puppet ssl bootstrap` first")]
    NoCertname { dir: PathBuf },
    #[error("`{dir}` holds certificates for {names}; set `certname` to one of them")]
    SeveralCertnames { dir: PathBuf, names: String },
    #[error("`{dir}` holds no certificate and key for `{certname}`, only for {names}")]
    UnknownCertname {
        dir: PathBuf,
        certname: String,
        names: String,
    },
}

impl Error {
    fn invalid(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Invalid {
            path: path.into(),
            cause: cause.to_string(),
        }
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::PermissionDenied => "; run as a user in the file's group, often `puppet`",
        _ => "",
    }
}

/// The one cryptography provider that is compiled in.
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}
