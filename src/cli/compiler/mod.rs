//! What the commands that run on a Puppet compiler share.

pub mod account;
pub mod layout;

use std::path::PathBuf;

use anyhow::Context;

use crate::client::{self, Cache, LocalFacts, Settings};
use crate::formats::saved_facts::{self, SavedFile};
use crate::tls;

#[derive(Default, clap::Args)]
pub struct Folders {
    /// Where Puppet Server saves facts [env: HOLDFAST_FACTS_DIR] [default: Puppet's usual folders]
    #[arg(long, value_name = "DIR")]
    pub facts_dir: Option<PathBuf>,
    #[command(flatten)]
    pub cache: CacheFolder,
}

#[derive(Default, clap::Args)]
pub struct CacheFolder {
    /// Where the last answers are kept [env: HOLDFAST_CACHE_DIR] [default: ~/.cache/holdfast]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
}

impl Folders {
    pub fn options(self, connection: &client::Options) -> client::Options {
        client::Options {
            facts_dir: self.facts_dir,
            cache_dir: self.cache.cache_dir,
            ..connection.clone()
        }
    }
}

/// For talking to Puppet Server or PuppetDB: the `ssldir` given, else the certificate shown to holdfast, else this host's.
pub fn puppet_certificates(
    settings: &Settings,
    ssldir: Option<PathBuf>,
    certname: Option<String>,
) -> client::Options {
    let (cert_file, key_file) = settings.identity.clone().unzip();
    let shared = client::Options {
        ssldir: settings.ssldir.clone(),
        certname: certname.clone().or(settings.certname.clone()),
        ca_file: settings.ca_file.clone(),
        crl_file: settings.crl_file.clone(),
        cert_file,
        key_file,
        ..client::Options::default()
    };
    let is_puppet_host = || {
        !matches!(
            tls::HostFiles::from_ssldir("auto", None),
            Err(tls::Error::NoSsldir { .. })
        )
    };
    let has_certificate = shared.ssldir.is_some() || shared.cert_file.is_some();
    if ssldir.is_none() && (has_certificate || !is_puppet_host()) {
        return shared;
    }
    client::Options {
        ssldir: Some(ssldir.unwrap_or("auto".into())),
        certname,
        ..client::Options::default()
    }
}

pub fn cache(settings: &Settings) -> anyhow::Result<Cache> {
    let dir = settings.cache_dir.clone();
    dir.map(Cache::new)
        .context("there is no home folder to keep answers in; set `cache_dir`")
}

pub fn facts_folders(settings: &Settings) -> Vec<PathBuf> {
    settings
        .facts_dir
        .clone()
        .map_or_else(saved_facts::usual_folders, |dir| vec![dir])
}

pub fn read_report(file: &SavedFile) -> anyhow::Result<LocalFacts> {
    let facts = saved_facts::read(&file.path)
        .with_context(|| format!("cannot read `{}`", file.path.display()))?;
    Ok(LocalFacts {
        facts,
        saved_at: file.modified,
    })
}
