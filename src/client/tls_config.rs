//! Whom the client trusts, and which certificate it shows.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::{ClientConfig, RootCertStore};

use super::{Error, Settings};
use crate::tls::{self, HostFiles};

pub fn load(settings: &Settings) -> Result<ClientConfig, Error> {
    let host = settings.host_files()?;
    let builder = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .map_err(invalid)?
        .with_webpki_verifier(verifier(settings, host.as_ref())?);
    let of_host = host.map(|host| (host.cert, host.key));
    let Some((cert, key)) = settings.identity.clone().or(of_host) else {
        return Ok(builder.with_no_client_auth());
    };
    builder
        .with_client_auth_cert(tls::load_certs(&cert)?, tls::load_key(&key)?)
        .map_err(|error| {
            let (cert, key) = (cert.display(), key.display());
            invalid(format!("`{cert}` with `{key}`: {error}"))
        })
}

fn verifier(
    settings: &Settings,
    host: Option<&HostFiles>,
) -> Result<Arc<WebPkiServerVerifier>, Error> {
    // The ssldir's revocation lists are used only together with its authorities.
    let (authorities, own_crl) = match (&settings.ca_file, host) {
        (Some(ca), _) => (tls::load_certs(ca)?, None),
        (None, Some(host)) => (tls::load_certs(&host.ca)?, Some(&host.crl)),
        (None, None) => (rustls_native_certs::load_native_certs().certs, None),
    };
    let own_crl = own_crl.filter(|path| path.exists());
    let crls = match settings.crl_file.as_ref().or(own_crl) {
        Some(path) => tls::load_crls(path)?,
        None => Vec::new(),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    WebPkiServerVerifier::builder_with_provider(Arc::new(roots), tls::provider())
        .with_crls(crls)
        .allow_unknown_revocation_status()
        .build()
        .map_err(|error| invalid(format!("{error}; check the setting `ca_file` or `ssldir`")))
}

fn invalid(cause: impl Display) -> Error {
    Error::Invalid(format!("cannot set up TLS: {cause}"))
}
