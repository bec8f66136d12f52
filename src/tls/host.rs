//! Finds the certificate that Puppet keeps for this host.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;

/// Where the packages of Puppet Labs and OpenVox, and then those of Debian, keep the ssldir.
const USUAL_SSLDIRS: [&str; 3] = [
    "/etc/puppetlabs/puppet/ssl",
    "/var/lib/puppet/ssl",
    "/etc/puppet/ssl",
];

/// The PEM files of one Puppet host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
    pub ca: PathBuf,
    /// Absent from a host with `certificate_revocation = false`.
    pub crl: PathBuf,
}

impl HostFiles {
    /// The files under `dir`, where the word `auto` stands for the usual places.
    ///
    /// Without a `certname`, takes the only certificate with a key, or else the one for this host's name.
    pub fn from_ssldir(dir: impl AsRef<Path>, certname: Option<&str>) -> Result<Self, Error> {
        let dir = match dir.as_ref() {
            dir if dir == Path::new("auto") => usual_ssldir()?,
            dir => dir,
        };
        let system = rustix::system::uname();
        let name = choose(dir, certname, &system.nodename().to_string_lossy())?;
        Ok(Self {
            cert: dir.join(format!("certs/{name}.pem")),
            key: dir.join(format!("private_keys/{name}.pem")),
            ca: dir.join("certs/ca.pem"),
            crl: dir.join("crl.pem"),
        })
    }
}

fn usual_ssldir() -> Result<&'static Path, Error> {
    USUAL_SSLDIRS
        .into_iter()
        .map(Path::new)
        // A folder that is closed to us is chosen too, so that the error names the real cause.
        .find(|dir| dir.join("certs/ca.pem").try_exists().unwrap_or(true))
        .ok_or_else(|| Error::NoSsldir {
            searched: quoted(&USUAL_SSLDIRS),
        })
}

fn choose(dir: &Path, certname: Option<&str>, hostname: &str) -> Result<String, Error> {
    let names = certnames(dir)?;
    let hostname = hostname.to_lowercase();
    let fitting: Vec<&String> = names
        .iter()
        .filter(|name| match certname {
            Some(certname) => name.eq_ignore_ascii_case(certname),
            None => names.len() == 1 || is_name_of(name, &hostname),
        })
        .collect();
    let dir = dir.to_owned();
    match (fitting.as_slice(), certname) {
        ([name], _) => Ok((*name).clone()),
        _ if names.is_empty() => Err(Error::NoCertname { dir }),
        (_, Some(certname)) => Err(Error::UnknownCertname {
            dir,
            certname: certname.to_owned(),
            names: quoted(&names),
        }),
        (_, None) => Err(Error::SeveralCertnames {
            dir,
            names: quoted(&names),
        }),
    }
}

fn is_name_of(certname: &str, hostname: &str) -> bool {
    certname
        .strip_prefix(hostname)
        .is_some_and(|domain| domain.is_empty() || domain.starts_with('.'))
}

/// The names that have both a key and a signed certificate, sorted.
fn certnames(dir: &Path) -> Result<Vec<String>, Error> {
    let keys = dir.join("private_keys");
    let unreadable = |cause| Error::Read {
        path: keys.clone(),
        cause,
    };
    let mut names = Vec::new();
    for entry in fs::read_dir(&keys).map_err(unreadable)? {
        let file = entry.map_err(unreadable)?.file_name();
        if let Some(name) = file.to_str().and_then(|file| file.strip_suffix(".pem"))
            && name != "ca"
            && dir.join("certs").join(&file).exists()
        {
            names.push(name.to_owned());
        }
    }
    names.sort();
    Ok(names)
}

fn quoted(names: &[impl AsRef<str>]) -> String {
    let names = names.iter().map(|name| format!("`{}`", name.as_ref()));
    names.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ssldir(signed: &[&str]) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        for folder in ["certs", "private_keys"] {
            fs::create_dir(dir.path().join(folder)).unwrap();
            for name in signed {
                fs::write(dir.path().join(format!("{folder}/{name}.pem")), "").unwrap();
            }
        }
        fs::write(dir.path().join("certs/ca.pem"), "").unwrap();
        fs::write(dir.path().join("private_keys/unsigned.pem"), "").unwrap();
        dir
    }

    #[test]
    fn the_only_signed_certificate_is_taken() {
        let dir = ssldir(&["mill.example.test"]);
        let files = HostFiles::from_ssldir(dir.path(), None).unwrap();
        assert_eq!(files.cert, dir.path().join("certs/mill.example.test.pem"));
        assert!(files.key.exists() && files.ca.exists());
    }

    #[test]
    fn among_several_the_given_name_or_the_hosts_decides() {
        let dir = ssldir(&["mill.example.test", "mill2.example.test"]);
        let chosen = |certname, host| choose(dir.path(), certname, host);
        assert_eq!(chosen(None, "Mill").unwrap(), "mill.example.test");
        let given = chosen(Some("mill2.example.test"), "mill");
        assert_eq!(given.unwrap(), "mill2.example.test");
        let unsure = chosen(None, "other").unwrap_err().to_string();
        assert!(unsure.contains("`mill.example.test`, `mill2.example.test`; set `certname`"));
        let unknown = chosen(Some("../x"), "mill");
        assert!(matches!(unknown, Err(Error::UnknownCertname { .. })));
    }

    #[test]
    fn a_host_without_a_certificate_is_told_to_get_one() {
        let error = HostFiles::from_ssldir(ssldir(&[]).path(), None).unwrap_err();
        assert!(error.to_string().contains("puppet ssl bootstrap"));
    }
}
