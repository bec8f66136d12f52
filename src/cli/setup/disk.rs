//! What lies at a path, and how to put something else there in one step.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cli::compiler::account::Account;

#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    Nothing,
    Folder,
    Link(PathBuf),
    File(Vec<u8>),
}

/// A [`Content`] in short, with a file's digest for its bytes.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fingerprint {
    Nothing,
    Folder,
    Link(PathBuf),
    File(String),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ownership {
    uid: u32,
    gid: Option<u32>,
    mode: u32,
}

impl Ownership {
    pub fn of_file(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok().filter(|it| it.is_file())?;
        Some(Self {
            uid: found.uid(),
            gid: Some(found.gid()),
            mode: found.mode(),
        })
    }

    /// For this user alone.
    pub fn private(owner: &Account, content: &Content) -> Self {
        let mode = if *content == Content::Folder {
            0o700
        } else {
            0o600
        };
        Self {
            uid: owner.uid,
            gid: owner.groups.first().copied(),
            mode,
        }
    }
}

impl Content {
    pub fn at(path: &Path) -> anyhow::Result<Self> {
        let read = || match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::Nothing),
            Err(error) => Err(error),
            Ok(found) if found.is_symlink() => path.read_link().map(Self::Link),
            Ok(found) if found.is_dir() => Ok(Self::Folder),
            Ok(_) => fs::read(path).map(Self::File),
        };
        read().with_context(|| format!("cannot read `{}`", path.display()))
    }

    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Nothing => Fingerprint::Nothing,
            Self::Folder => Fingerprint::Folder,
            Self::Link(target) => Fingerprint::Link(target.clone()),
            Self::File(bytes) => Fingerprint::File(hex::encode(&Sha256::digest(bytes)[..8])),
        }
    }

    /// Without an `owner`, a file takes after the one that it replaces, and anything new is for all to read.
    pub fn put(&self, path: &Path, owner: Option<Ownership>) -> anyhow::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let put = || match self {
            Self::Nothing if path.symlink_metadata()?.is_dir() => fs::remove_dir(path),
            Self::Nothing => fs::remove_file(path),
            Self::Folder => {
                fs::create_dir(path)?;
                set_access(&File::open(path)?, owner, 0o755)
            }
            Self::Link(target) => {
                let link = tempfile::Builder::new().make_in(folder, |it| symlink(target, it))?;
                Ok(link.persist(path)?)
            }
            Self::File(bytes) => {
                let mut file = tempfile::NamedTempFile::new_in(folder)?;
                file.write_all(bytes)?;
                set_access(file.as_file(), owner.or(Ownership::of_file(path)), 0o644)?;
                file.as_file().sync_all()?;
                Ok(file.persist(path).map(drop)?)
            }
        };
        put().with_context(|| format!("cannot change `{}`", path.display()))
    }
}

/// Whatever the umask is, since Puppet Server must read what root writes.
fn set_access(file: &File, owner: Option<Ownership>, usual_mode: u32) -> io::Result<()> {
    if let Some(owner) = owner {
        fchown(file, Some(owner.uid), owner.gid)?;
    }
    file.set_permissions(Permissions::from_mode(
        owner.map_or(usual_mode, |it| it.mode),
    ))
}

/// Where a link leads, so that it keeps pointing at the file once that is replaced.
pub fn resolve(path: &Path) -> PathBuf {
    let target = path.is_symlink().then(|| path.canonicalize().ok());
    target.flatten().unwrap_or_else(|| path.to_owned())
}
