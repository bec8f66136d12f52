//! What setup has changed, and a copy of each file that it replaced. Both are kept beside `puppet.conf`.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::conf;
use super::disk::{Content, Fingerprint, Ownership};
use crate::cli::compiler::layout::Layout;
use crate::cli::files::write_privately;
use crate::formats::puppet_conf::PuppetConf;

const FILE: &str = "record.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    #[serde(skip)]
    pub folder: PathBuf,
    /// In the order written.
    pub files: IndexMap<PathBuf, ReplacedFile>,
    /// The last answers, which go with their folder.
    pub cache: Option<PathBuf>,
    pub tokens: Vec<MadeToken>,
    /// `doctor` found problems after the last changes.
    pub awaits_restart: bool,
    puppet_conf: Option<ReplacedConf>,
}

#[derive(Serialize, Deserialize)]
pub struct ReplacedFile {
    pub before: Fingerprint,
    pub owner: Option<Ownership>,
    pub after: Fingerprint,
}

#[derive(Serialize, Deserialize)]
struct ReplacedConf {
    before: String,
    after: String,
}

#[derive(Serialize, Deserialize)]
pub struct MadeToken {
    pub name: String,
    pub urls: Vec<String>,
}

impl Record {
    /// Empty if setup has not run.
    pub fn load(layout: &Layout) -> anyhow::Result<Self> {
        let folder = layout.confdir.join("holdfast-setup");
        let file = folder.join(FILE);
        let record = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(anyhow::Error::from(error)),
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(Into::into),
        };
        let record = record.with_context(|| format!("cannot read `{}`", file.display()))?;
        Ok(Self { folder, ..record })
    }

    pub fn is_empty(&self) -> bool {
        self.puppet_conf.is_none()
    }

    /// Makes the folder, which shows before any other change whether this user may write here.
    pub fn open(&self) -> anyhow::Result<()> {
        let mut folder = DirBuilder::new();
        let made = folder.recursive(true).mode(0o700).create(&self.folder);
        made.with_context(|| format!("cannot make `{}`; run this as root", self.folder.display()))
    }

    /// Notes a change that is about to be made. After several runs, the way back still leads to before the first.
    pub fn note(&mut self, path: &Path, old: &Content, new: &Content) -> anyhow::Result<()> {
        let replaced = ReplacedFile {
            before: self.keep(path, old)?,
            owner: Ownership::of_file(path),
            after: new.fingerprint(),
        };
        let first = self.files.entry(path.into()).or_insert(replaced);
        first.after = new.fingerprint();
        Ok(())
    }

    pub fn note_conf(&mut self, old: &PuppetConf, new: &PuppetConf) -> anyhow::Result<()> {
        self.keep_conf(old)?;
        self.puppet_conf = Some(ReplacedConf {
            before: self.conf_without_setup(old).to_string(),
            after: new.to_string(),
        });
        Ok(())
    }

    pub fn keep_conf(&self, conf: &PuppetConf) -> anyhow::Result<()> {
        let text = Content::File(conf.to_string().into());
        self.keep(Path::new("puppet.conf"), &text).map(drop)
    }

    pub fn conf_without_setup(&self, now: &PuppetConf) -> PuppetConf {
        match &self.puppet_conf {
            None => now.clone(),
            Some(it) if it.after == now.to_string() => PuppetConf::parse(&it.before),
            Some(it) => conf::disconnect(&PuppetConf::parse(&it.before), now),
        }
    }

    pub fn original_classifier(&self) -> conf::Classifier {
        let before = self.puppet_conf.as_ref().map_or("", |it| &it.before);
        conf::classifier(&PuppetConf::parse(before))
    }

    /// What was at a path.
    pub fn recall(&self, path: &Path, before: &Fingerprint) -> anyhow::Result<Content> {
        Ok(match before {
            Fingerprint::Nothing => Content::Nothing,
            Fingerprint::Folder => Content::Folder,
            Fingerprint::Link(target) => Content::Link(target.clone()),
            Fingerprint::File(digest) => {
                let copy = self.copy_of(path, digest);
                let bytes = fs::read(&copy);
                Content::File(bytes.with_context(|| format!("cannot read `{}`", copy.display()))?)
            }
        })
    }

    pub fn save(&self) -> anyhow::Result<()> {
        let text = serde_json::to_string_pretty(self)?;
        write_privately(&self.folder.join(FILE), &text)
    }

    /// The copies stay.
    pub fn discard(&self) -> anyhow::Result<()> {
        Content::Nothing.put(&self.folder.join(FILE), None)
    }

    fn keep(&self, path: &Path, content: &Content) -> anyhow::Result<Fingerprint> {
        let fingerprint = content.fingerprint();
        if let Fingerprint::File(digest) = &fingerprint {
            content.put(&self.copy_of(path, digest), None)?;
        }
        Ok(fingerprint)
    }

    /// Named by its digest, so that no copy replaces another.
    fn copy_of(&self, path: &Path, digest: &str) -> PathBuf {
        let name = path.file_name().unwrap_or_default();
        self.folder.join(format!("{}.{digest}", name.display()))
    }
}
