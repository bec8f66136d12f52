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
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // Files that were joined with `cat` carry byte-order marks in the middle, too.
    let lines = text
        .lines()
        .map(|line| line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let text = lines.collect::<Vec<_>>().join("\n");
    Ok(text.replace("----------BEGIN", "-----\n-----BEGIN"))
}

/// At least one section of the wanted kind.
fn sections<T: PemObject>(path: &Path, text: &str, what: &'static str) -> Result<Vec<T>, Error> {
    let found: Vec<T> = T::pem_slice_iter(text.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| Error::invalid(path, "a PEM section is damaged or cut short"))?;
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
        let variants: [Vec<u8>; 5] = [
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
