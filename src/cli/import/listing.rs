//! Finds the files of saved facts, a batch at a time.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::upload::{BATCH_BYTES, BATCH_REPORTS};
use crate::formats::saved_facts::{self, SavedFile};
use crate::wire::nodes::classify::MAX_REPORT_BYTES;

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// A file, or a path that could not be read with the cause.
pub type Listed = Result<SavedFile, (PathBuf, String)>;

/// Walks the folders without keeping their names in memory.
pub struct Listing {
    entries: Box<dyn Iterator<Item = Result<PathBuf, (PathBuf, String)>>>,
    /// Files named on the command line, which are always read.
    named: HashSet<PathBuf>,
    /// Files skipped because the same node has a newer one in the other format.
    pub superseded: usize,
    pub others: usize,
}

impl Listing {
    pub fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut entries: Box<dyn Iterator<Item = _>> = Box::new(std::iter::empty());
        let mut files = Vec::new();
        for path in paths {
            if path.is_file() {
                files.push(Ok(path.clone()));
                continue;
            }
            let mut folders = saved_facts::folders_under(path).to_vec();
            folders.retain(|folder| folder.is_dir());
            folders.extend(folders.is_empty().then(|| path.clone()));
            for folder in folders {
                let inside = fs::read_dir(&folder)
                    .with_context(|| format!("cannot read `{}`", folder.display()))?;
                let inside = inside.map(move |entry| {
                    entry
                        .map(|entry| entry.path())
                        .map_err(|error| (folder.clone(), error.to_string()))
                });
                entries = Box::new(entries.chain(inside));
            }
        }
        Ok(Self {
            entries: Box::new(entries.chain(files)),
            named: paths.iter().cloned().collect(),
            superseded: 0,
            others: 0,
        })
    }

    pub fn next_batch(&mut self) -> Option<Vec<Listed>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES as u64 && batch.len() < BATCH_REPORTS {
            let Some(entry) = self.entries.next() else {
                break;
            };
            let is_named = entry.as_ref().is_ok_and(|path| self.named.contains(path));
            if !is_named && entry.as_ref().is_ok_and(|path| !is_fact_file(path)) {
                self.others += 1;
                continue;
            }
            match entry.and_then(look_at) {
                Ok((file, _)) if !is_named && is_superseded(&file) => self.superseded += 1,
                Ok((file, size)) => {
                    bytes += size;
                    batch.push(Ok(file));
                }
                Err(failure) => batch.push(Err(failure)),
            }
        }
        (!batch.is_empty()).then_some(batch)
    }
}

fn is_fact_file(path: &Path) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_known = |found: &std::ffi::OsStr| {
        EXTENSIONS
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    };
    !is_hidden && path.extension().is_some_and(is_known)
}

fn look_at(path: PathBuf) -> Result<(SavedFile, u64), (PathBuf, String)> {
    match path
        .metadata()
        .and_then(|found| Ok((found.modified()?, found)))
    {
        Ok((_, found)) if !found.is_file() => Err((path, "it is not a file".to_owned())),
        Ok((_, found)) if found.len() > MAX_REPORT_BYTES as u64 => {
            Err((path, "it is larger than the limit of 32 MiB".to_owned()))
        }
        Ok((modified, found)) => Ok((SavedFile { path, modified }, found.len())),
        Err(error) => Err((path, error.to_string())),
    }
}

/// A change of store leaves the old format's files behind. JSON is the newer store, and wins a tie.
fn is_superseded(file: &SavedFile) -> bool {
    let is_json = file
        .path
        .extension()
        .is_some_and(|found| found.eq_ignore_ascii_case("json"));
    let other = file
        .path
        .with_extension(if is_json { "yaml" } else { "json" });
    let modified = other.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|other| (other, !is_json) > (file.modified, is_json))
}
