//! Reads PEM files as people save them.

use std::fs;
use std::path::Path;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};

use super::Error;

/// Every certificate in the file. Puppet's `ca.pem` holds an intermediate and a root.
pub fn load_certs(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    sections(path, &read(path)?, "certificate")
}

/// Every revocation list in the file. Puppet's `crl.pem` holds one for each CA.
pub fn load_crls(path: &Path) -> Result<Vec<CertificateRevocationListDer<'static>>, Error> {
    sections(path, &read(path)?, "revocation list")
}

/// The first key in the file, whether PKCS#1 (Puppet's), PKCS#8 or SEC1.
pub fn load_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    let text = read(path)?;
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(Error::EncryptedKey { path: path.into() });
    }
    sections(path, &text, "private key").map(|mut keys| keys.swap_remove(0))
}

fn read(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(|cause| Error::Read {
        path: path.into(),
        cause,
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// At least one section of the wanted kind.
fn sections<T: PemObject>(path: &Path, text: &str, what: &'static str) -> Result<Vec<T>, Error> {
    // The parser would take what precedes a blank line for headers, and skip a section that has no end.
    let all = pem::parse_many(text.replace('\n', " "))
        .ok()
        .filter(|all| all.len() == text.matches("-----BEGIN ").count())
        .ok_or_else(|| Error::invalid(path, "a PEM section is damaged or cut short"))?;
    let wanted = |section: pem::Pem| {
        T::from_pem(
            section.tag().as_bytes().try_into().ok()?,
            section.into_contents(),
        )
    };
    let found: Vec<T> = all.into_iter().filter_map(wanted).collect();
    if found.is_empty() {
        return Err(Error::Missing {
            path: path.into(),
            what,
        });
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn certs(bytes: impl AsRef<[u8]>) -> Result<Vec<CertificateDer<'static>>, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        load_certs(file.path())
    }

    fn one() -> String {
        let made = rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap();
        made.cert.pem()
    }

    #[test]
    fn a_bundle_reads_the_same_however_it_was_saved() {
        let (first, second) = (one(), one());
        let clean = format!("{first}{second}");
        let expected = certs(&clean).unwrap();
        assert_eq!(expected.len(), 2);
        let utf16 = format!("\u{feff}{clean}");
        let variants: [Vec<u8>; 6] = [
            clean.replace('\n', "\n\n").into(),
            format!("\u{feff}{first}\u{feff}{second}").into(),
            clean.replace('\n', " \r\n  ").into(),
            format!("subject=a\n{first}\nsubject=b\n{second}").into(),
            format!("{}{}", first.trim(), second.trim()).into(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        for variant in variants {
            assert_eq!(certs(variant).unwrap(), expected);
        }
    }

    #[test]
    fn an_empty_or_half_written_bundle_is_refused() {
        assert!(matches!(certs(""), Err(Error::Missing { .. })));
        let cut = format!("{}{}", one(), &one()[..200]);
        assert!(matches!(certs(cut), Err(Error::Invalid { .. })));
    }
}
