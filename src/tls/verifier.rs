//! Checks a server's certificate as OpenSSL's users expect.
//!
//! rustls keeps to the rules of the public web. Under a private authority, `psql` and Puppet also take a certificate of
//! version 1, one that has its name only in the CN, and one that is itself in the file of authorities.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Version};

use super::revocations::Revocations;
use super::{Error, load_certs, load_crls, provider};

const LONGEST_CHAIN: u32 = 6;

#[derive(Debug)]
pub(crate) struct ServerVerifier {
    /// Without it, any certificate is taken, and the connection is only encrypted.
    strict: Option<Arc<WebPkiServerVerifier>>,
    /// Empty where the system's authorities are trusted.
    private: Vec<CertificateDer<'static>>,
    revocations: Revocations,
    pub checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerVerifier {
    pub fn trusting_anyone() -> Self {
        Self {
            strict: None,
            private: Vec::new(),
            revocations: Revocations::default(),
            checks_name: false,
            algorithms: provider().signature_verification_algorithms,
        }
    }

    /// Trusts only the authorities in `ca`, or without it the system's.
    pub fn new(ca: Option<&Path>, crl: Option<&Path>) -> Result<Self, Error> {
        let private = ca.map(load_certs).transpose()?.unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match ca {
            Some(_) => private.clone(),
            None => rustls_native_certs::load_native_certs().certs,
        });
        let revocations = crl.map(|path| Revocations::parse(path, &load_crls(path)?));
        let strict =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider()).build();
        let unusable = |_| {
            let place = ca.unwrap_or(Path::new("the system's trust store"));
            Error::invalid(
                place,
                "it holds no usable authority; name a file with the server's CA",
            )
        };
        Ok(Self {
            strict: Some(strict.map_err(unusable)?),
            private,
            revocations: revocations.transpose()?.unwrap_or_default(),
            checks_name: true,
            ..Self::trusting_anyone()
        })
    }

    /// Follows the signatures from `cert` to a private authority.
    fn check_chain(
        &self,
        cert: &X509Certificate<'_>,
        known: &[X509Certificate<'_>],
        below: u32,
    ) -> Result<(), CertificateError> {
        if !cert.validity().is_valid() {
            return Err(CertificateError::Expired);
        }
        if self
            .private
            .iter()
            .any(|trusted| trusted.as_ref() == cert.as_raw())
        {
            return Ok(());
        }
        if [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&cert.signature_algorithm.algorithm)
        {
            return Err(refusal(
                "it is signed with SHA-1; issue it again with SHA-256",
            ));
        }
        let may_issue = |issuer: &&X509Certificate<'_>| match issuer.basic_constraints() {
            Ok(Some(limits)) => {
                limits.value.ca
                    && limits
                        .value
                        .path_len_constraint
                        .is_none_or(|most| below <= most)
            }
            _ => {
                issuer.version() == X509Version::V1
                    && self.private.iter().any(|it| it.as_ref() == issuer.as_raw())
            }
        };
        let issuer = known.iter().filter(may_issue).find(|issuer| {
            issuer.subject() == cert.issuer()
                && cert.verify_signature(Some(issuer.public_key())).is_ok()
        });
        match issuer.filter(|_| below < LONGEST_CHAIN) {
            Some(issuer) => self.check_chain(issuer, known, below + 1),
            None => Err(CertificateError::UnknownIssuer),
        }
    }

    /// Decides on a certificate that rustls has refused with `error`.
    fn reconsider(
        &self,
        der: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        error: CertificateError,
    ) -> Result<(), CertificateError> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        // rustls looks at the name last, so all else is then in order.
        let is_name = matches!(error, NotValidForName | NotValidForNameContext { .. });
        if is_name && !self.checks_name {
            return Ok(());
        }
        let cert = parse(der)?;
        let is_old = cert.version() == X509Version::V1;
        if self.private.is_empty() && is_old {
            return Err(refusal(
                "it is of version 1, which is taken only from an authority that is named in a file",
            ));
        }
        if self.private.is_empty() || !(is_name || is_old || self.private.contains(der)) {
            return Err(error);
        }
        let known = Vec::from_iter(self.private.iter().chain(sent).flat_map(parse));
        if known
            .iter()
            .any(|it| !matches!(it.name_constraints(), Ok(None)))
        {
            let cause = "its authority limits names, so it must have version 3 and this host in subjectAltName";
            return Err(if is_name { error } else { refusal(cause) });
        }
        if !is_name {
            self.check_chain(&cert, &known, 0)?;
        }
        match !self.checks_name || is_for(&cert, &name.to_str()) {
            true => Ok(()),
            false => Err(if is_name { error } else { NotValidForName }),
        }
    }
}

fn refusal(cause: &'static str) -> CertificateError {
    let cause: Box<dyn std::error::Error + Send + Sync> = cause.into();
    CertificateError::Other(rustls::OtherError(cause.into()))
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, CertificateError> {
    let parsed = X509Certificate::from_der(der).map(|(_, cert)| cert);
    parsed.map_err(|_| CertificateError::BadEncoding)
}

/// As in libpq, the CN counts only if subjectAltName has no name of the host's kind.
fn is_for(cert: &X509Certificate<'_>, host: &str) -> bool {
    let address = host.parse::<IpAddr>().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let matches = |name: &str| match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => address.is_none() && domain.eq_ignore_ascii_case(rest),
        _ => name.eq_ignore_ascii_case(host),
    };
    let Ok(extension) = cert.subject_alternative_name() else {
        return false;
    };
    let names = extension.iter().flat_map(|it| &it.value.general_names);
    let verdicts = Vec::from_iter(names.filter_map(|name| match (name, &address) {
        (GeneralName::DNSName(name), None) => Some(matches(name)),
        (GeneralName::IPAddress(bytes), Some(address)) => Some(bytes == address),
        _ => None,
    }));
    let common_name = cert
        .subject()
        .iter_common_name()
        .next()
        .filter(|_| verdicts.is_empty());
    verdicts.contains(&true) || common_name.is_some_and(|name| name.as_str().is_ok_and(matches))
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        cert: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict =
            (self.strict.as_ref()).map(|it| it.verify_server_cert(cert, sent, name, ocsp, now));
        match verdict {
            Some(Err(rustls::Error::InvalidCertificate(error))) => {
                self.reconsider(cert, sent, name, error)?
            }
            Some(Err(error)) => return Err(error),
            _ => {}
        }
        self.revocations.check(std::iter::once(cert).chain(sent))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let cert = parse(cert)?;
        let key = &cert.public_key().subject_public_key.data;
        let schemes = self
            .algorithms
            .mapping
            .iter()
            .filter(|it| it.0 == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|it| {
            it.verify_signature(key, message, signed.signature())
                .is_ok()
        }) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let parsed = parse(cert)?;
        let key = parsed.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
