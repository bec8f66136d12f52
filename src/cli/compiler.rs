//! What the commands that run on a Puppet compiler share.

use std::path::PathBuf;

use anyhow::Context;

use crate::client::{self, Cache, LocalFacts, Settings};
use crate::formats::saved_facts::{self, SavedFile};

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
