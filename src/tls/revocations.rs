//! Revocation lists of version 1, which `openssl ca` writes by default and rustls refuses.

use std::path::Path;

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate};

use super::Error;

/// The lists of one file. They come from the operator, like the authorities, so their signatures are not checked.
#[derive(Debug, Default)]
pub(crate) struct Revocations(Vec<List>);

#[derive(Debug)]
struct List {
    issuer: Vec<u8>,
    /// Sorted.
    serials: Vec<Vec<u8>>,
    expires_at: Option<i64>,
    /// Without extensions, as in version 1, rustls cannot read it.
    is_bare: bool,
}

impl Revocations {
    pub fn parse(path: &Path, lists: &[CertificateRevocationListDer<'_>]) -> Result<Self, Error> {
        let parse = |der: &CertificateRevocationListDer<'_>| {
            let (_, list) = CertificateRevocationList::from_der(der).map_err(|error| {
                Error::invalid(
                    path,
                    format!("a revocation list is damaged ({error}); fetch it from the CA again"),
                )
            })?;
            let mut serials = Vec::from_iter(
                list.iter_revoked_certificates()
                    .map(|it| it.raw_serial().to_vec()),
            );
            serials.sort();
            Ok(List {
                issuer: list.issuer().as_raw().to_vec(),
                serials,
                expires_at: list.next_update().map(|time| time.timestamp()),
                is_bare: list.extensions().is_empty() || list.next_update().is_none(),
            })
        };
        lists.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// Whether rustls can check these lists itself.
    pub fn are_modern(&self) -> bool {
        self.0.iter().all(|list| !list.is_bare)
    }

    fn lists_for<'a>(&'a self, cert: &'a X509Certificate<'_>) -> impl Iterator<Item = &'a List> {
        self.0
            .iter()
            .filter(|list| list.issuer == cert.issuer().as_raw())
    }

    /// Refuses a chain with a certificate that is on a list.
    pub fn check<'a>(
        &self,
        chain: impl IntoIterator<Item = &'a CertificateDer<'a>>,
    ) -> Result<(), CertificateError> {
        for der in chain {
            let (_, cert) =
                X509Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?;
            let serial = cert.raw_serial().to_vec();
            if self
                .lists_for(&cert)
                .any(|list| list.serials.binary_search(&serial).is_ok())
            {
                return Err(CertificateError::Revoked);
            }
        }
        Ok(())
    }

    /// Refuses a certificate whose issuer has no list that is good at `time`.
    pub fn require_list(
        &self,
        der: &CertificateDer<'_>,
        time: i64,
    ) -> Result<(), CertificateError> {
        let (_, cert) =
            X509Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?;
        let ends = self
            .lists_for(&cert)
            .map(|list| list.expires_at.unwrap_or(i64::MAX));
        match ends.max() {
            None => Err(CertificateError::UnknownRevocationStatus),
            Some(end) if end < time => Err(CertificateError::ExpiredRevocationList),
            Some(_) => Ok(()),
        }
    }
}
