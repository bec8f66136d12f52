//! Certificates as the `openssl` command makes them by default, which rcgen cannot.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::run;

/// A folder that everyone can read, with the authorities `ca` and `other`.
pub struct Pki(TempDir);

const CONFIG: &str =
    "[ca]\ndefault_ca = it\n[it]\ndatabase = index\ndefault_md = sha256\ndefault_crl_days = 30\n";

impl Pki {
    pub fn new() -> Self {
        let pki = Self(TempDir::new().unwrap());
        fs::set_permissions(pki.0.path(), fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(pki.path("ca.cnf"), CONFIG).unwrap();
        fs::write(pki.path("index"), "").unwrap();
        pki.self_signed("ca", "ca");
        pki.self_signed("other", "other");
        pki
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn openssl(&self, arguments: &str) -> String {
        run(Command::new("openssl")
            .args(arguments.split_whitespace())
            .current_dir(self.0.path()))
        .ok()
    }

    fn request(&self, file: &str, common_name: &str, more: &str) {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {file}.key");
        self.openssl(&format!("req {key} -subj /CN={common_name} {more}"));
        fs::set_permissions(
            self.path(&format!("{file}.key")),
            fs::Permissions::from_mode(0o644),
        )
        .unwrap();
    }

    /// Makes `FILE.pem` and `FILE.key`.
    pub fn self_signed(&self, file: &str, common_name: &str) {
        self.request(file, common_name, &format!("-x509 -out {file}.pem"));
    }

    /// The same, signed by `ca`. Without extensions, OpenSSL 3.0 makes version 1.
    pub fn issue(&self, file: &str, common_name: &str, extensions: &str, options: &str) {
        self.request(file, common_name, "-out request");
        fs::write(self.path("extensions"), extensions).unwrap();
        let extensions = if extensions.is_empty() {
            ""
        } else {
            "-extfile extensions"
        };
        self.openssl(&format!(
            "x509 -req -in request -CA ca.pem -CAkey ca.key -out {file}.pem {extensions} {options}"
        ));
    }

    /// Writes `crl.pem`, in version 1.
    pub fn revoke(&self, files: &[&str]) {
        let authority = "ca -config ca.cnf -cert ca.pem -keyfile ca.key";
        for file in files {
            self.openssl(&format!("{authority} -revoke {file}.pem"));
        }
        self.openssl(&format!("{authority} -gencrl -out draft"));
        fs::rename(self.path("draft"), self.path("crl.pem")).unwrap();
        assert!(
            self.openssl("crl -in crl.pem -text -noout")
                .contains("Version 1")
        );
    }
}
