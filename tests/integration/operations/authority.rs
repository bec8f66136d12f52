//! A certificate authority shaped like Puppet's: a root, an intermediate, and a revocation list from each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, KeyUsagePurpose, RevokedCertParams, SerialNumber, date_time_ymd,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore};
use tempfile::TempDir;

type Signer = CertifiedIssuer<'static, KeyPair>;

pub struct Authority {
    root: Signer,
    intermediate: Signer,
    ssldir: TempDir,
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(serial(name));
    params
}

fn serial(name: &str) -> SerialNumber {
    SerialNumber::from_slice(name.as_bytes())
}

fn signer(name: &str) -> CertificateParams {
    let mut params = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn revocation_list(issuer: &Signer, names: &[&str], last_year: i32) -> String {
    let long_ago = date_time_ymd(2000, 1, 1);
    let revoked = |name: &&str| RevokedCertParams {
        serial_number: serial(name),
        revocation_time: long_ago,
        reason_code: None,
        invalidity_date: None,
    };
    let list = CertificateRevocationListParams {
        this_update: long_ago,
        next_update: date_time_ymd(last_year, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: names.iter().map(revoked).collect(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    list.signed_by(issuer).unwrap().pem().unwrap()
}

impl Authority {
    /// With the ssldir of a host named `localhost`.
    pub fn new() -> Self {
        let key = || KeyPair::generate().unwrap();
        let root = CertifiedIssuer::self_signed(signer("root"), key()).unwrap();
        let intermediate =
            CertifiedIssuer::signed_by(signer("intermediate"), key(), &root).unwrap();
        let authority = Self {
            root,
            intermediate,
            ssldir: TempDir::new().unwrap(),
        };
        authority.write(
            "certs/ca.pem",
            &(authority.intermediate.pem() + &authority.root.pem()),
        );
        authority.renew_server();
        authority.revoke(&[]);
        authority
    }

    pub fn ssldir(&self) -> &Path {
        self.ssldir.path()
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let (path, draft) = (self.ssldir().join(name), self.ssldir().join("draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    /// Returns the new certificate.
    pub fn renew_server(&self) -> Vec<u8> {
        let key = KeyPair::generate().unwrap();
        let cert = named("localhost")
            .signed_by(&key, &self.intermediate)
            .unwrap();
        self.write("private_keys/localhost.pem", &key.serialize_pem());
        self.write("certs/localhost.pem", &cert.pem());
        cert.der().to_vec()
    }

    pub fn revoke(&self, names: &[&str]) {
        self.revoke_until(names, 4000);
    }

    /// The root's list comes first, so that a server which read only one would fail.
    pub fn revoke_until(&self, names: &[&str], last_year: i32) {
        let lists = revocation_list(&self.root, &[], 4000)
            + &revocation_list(&self.intermediate, names, last_year);
        self.write("crl.pem", &lists);
    }

    /// A client that trusts only the root, and has no certificate.
    pub fn anonymous(&self) -> Arc<ClientConfig> {
        self.trusting().with_no_client_auth().into()
    }

    pub fn client(&self, name: &str) -> Arc<ClientConfig> {
        self.client_of(self, named(name))
    }

    pub fn expired_client(&self, name: &str) -> Arc<ClientConfig> {
        let mut params = named(name);
        params.not_after = date_time_ymd(2001, 1, 1);
        self.client_of(self, params)
    }

    pub fn client_of_another_authority(&self, name: &str) -> Arc<ClientConfig> {
        self.client_of(&Self::new(), named(name))
    }

    fn client_of(&self, issuer: &Self, params: CertificateParams) -> Arc<ClientConfig> {
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &issuer.intermediate).unwrap();
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        self.trusting()
            .with_client_auth_cert(vec![cert.into()], key)
            .unwrap()
            .into()
    }

    fn trusting(&self) -> rustls::ConfigBuilder<ClientConfig, rustls::client::WantsClientCert> {
        let mut roots = RootCertStore::empty();
        roots.add(self.root.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(holdfast::tls::provider());
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
    }
}
