//! A certificate with its key, and the client's side of TLS.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::{Error, ServerVerifier, load_certs, load_key, provider};

/// `chain` is from the file `cert`. rustls's own check of the pair would refuse a certificate of version 1.
pub(super) fn certified(
    chain: Vec<CertificateDer<'static>>,
    cert: &Path,
    key: &Path,
) -> Result<CertifiedKey, Error> {
    let signer = provider().key_provider.load_private_key(load_key(key)?);
    let signer = signer.map_err(|error| Error::invalid(key, error))?;
    let first = chain.first().map_or(&[][..], |der| der);
    let (_, parsed) = X509Certificate::from_der(first).map_err(|error| {
        Error::invalid(
            cert,
            format!("the certificate is damaged ({error}); issue it again"),
        )
    })?;
    if signer
        .public_key()
        .is_some_and(|public| public.as_ref() != parsed.public_key().raw)
    {
        let (cert, key) = (cert.into(), key.into());
        return Err(Error::KeyMismatch { cert, key });
    }
    Ok(CertifiedKey::new(chain, signer))
}

/// `identity` is the files of a certificate to show, and of its key.
pub(crate) fn client_config(
    verifier: ServerVerifier,
    identity: Option<(PathBuf, PathBuf)>,
) -> Result<ClientConfig, Error> {
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder
        .map_err(|error| Error::invalid("TLS", error))?
        .dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
    let Some((cert, key)) = identity else {
        return Ok(builder.with_no_client_auth());
    };
    let identity = SingleCertAndKey::from(certified(load_certs(&cert)?, &cert, &key)?);
    Ok(builder.with_client_cert_resolver(Arc::new(identity)))
}
