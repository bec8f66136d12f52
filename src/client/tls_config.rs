//! Whom the client trusts, and which certificate it shows.

use rustls::ClientConfig;

use super::{Error, Settings};
use crate::tls::{self, ServerVerifier};

pub fn load(settings: &Settings) -> Result<ClientConfig, Error> {
    let host = settings.host_files()?;
    // The ssldir's revocation lists are used only together with its authorities.
    let (ca, own_crl) = match (&settings.ca_file, &host) {
        (None, Some(host)) => (Some(&host.ca), Some(&host.crl).filter(|it| it.exists())),
        (ca, _) => (ca.as_ref(), None),
    };
    let crl = settings.crl_file.as_ref().or(own_crl);
    let verifier = ServerVerifier::new(ca.map(AsRef::as_ref), crl.map(AsRef::as_ref))?;
    let of_host = host.map(|host| (host.cert, host.key));
    Ok(tls::client_config(
        verifier,
        settings.identity.clone().or(of_host),
    )?)
}
