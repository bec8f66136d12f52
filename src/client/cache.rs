//! The last answer for each node, one private file each.
//!
//! Nothing is synced to disk: a file that a crash cuts short no longer parses, and counts as absent.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

/// No node's name starts with a dot.
const REPLICA_FILE: &str = ".replica";
/// How long `enc` avoids a replica that failed.
const REPLICA_MEMORY: Duration = Duration::from_secs(60);
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Cache {
    dir: PathBuf,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub yaml: String,
    /// Identifies the saved facts that the service already has.
    pub sent_facts: Option<String>,
    /// When the service last gave this answer; kept as the file's modification time.
    #[serde(skip, default = "SystemTime::now")]
    pub received_at: SystemTime,
}

impl Entry {
    pub const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

    pub fn new(yaml: String, sent_facts: Option<String>) -> Self {
        Self {
            yaml,
            sent_facts,
            received_at: SystemTime::now(),
        }
    }

    pub fn age(&self) -> Duration {
        distance_from_now(self.received_at)
    }
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The node's entry, of any age, unless it is damaged or someone else could have written it.
    pub fn load(&self, name: &str) -> Option<Entry> {
        let (text, received_at) = self.read(name)?;
        Some(Entry {
            received_at,
            ..serde_json::from_str(&text).ok()?
        })
    }

    /// Replaces the node's entry, or with `None` removes it.
    pub fn store(&self, name: &str, entry: Option<&Entry>) -> io::Result<()> {
        let _lock = self.lock()?;
        self.replace(name, entry)
    }

    /// As [`Self::store`], unless an answer was stored since `seen` was loaded: that one may be newer.
    pub fn store_if_unchanged(
        &self,
        name: &str,
        seen: &Entry,
        entry: Option<&Entry>,
    ) -> io::Result<bool> {
        let _lock = self.lock()?.ok_or(io::ErrorKind::ResourceBusy)?;
        let unchanged = self.load(name).as_ref() == Some(seen);
        if unchanged {
            self.replace(name, entry)?;
        }
        Ok(unchanged)
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let files = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?.collect::<io::Result<Vec<_>>>()?,
        };
        let names = files
            .into_iter()
            .filter_map(|file| file.file_name().into_string().ok());
        Ok(names.filter(|name| !name.starts_with('.')).collect())
    }

    /// The replica that recently answered in place of another.
    pub fn recent_replica(&self) -> Option<String> {
        self.read(REPLICA_FILE)
            .filter(|(_, at)| distance_from_now(*at) < REPLICA_MEMORY)
            .map(|(url, _)| url)
    }

    pub fn remember_replica(&self, url: &str) -> io::Result<()> {
        let _lock = self.lock()?;
        self.write(REPLICA_FILE, url, SystemTime::now())
    }

    /// Gives up after a moment, since a process that hangs with the lock must not hold up Puppet Server.
    /// A fresh answer is then stored all the same.
    fn lock(&self) -> io::Result<Option<File>> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.dir)?;
        let (dir, start) = (File::open(&self.dir)?, Instant::now());
        while start.elapsed() < LOCK_TIMEOUT {
            match dir.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                locked => return Ok(Some(locked.map(|()| dir)?)),
            }
        }
        Ok(None)
    }

    fn replace(&self, name: &str, entry: Option<&Entry>) -> io::Result<()> {
        let path = self.dir.join(name);
        let Some(entry) = entry else {
            return if path.exists() {
                fs::remove_file(path)
            } else {
                Ok(())
            };
        };
        let text = serde_json::to_string(entry)?;
        if self.read(name).is_some_and(|(stored, _)| stored == text) {
            return File::open(path)?.set_modified(entry.received_at);
        }
        // On a full disk the outdated answer must go, or an outage would move the node back.
        self.write(name, &text, entry.received_at)
            .inspect_err(|_| drop(fs::remove_file(path)))
    }

    fn read(&self, name: &str) -> Option<(String, SystemTime)> {
        let mut file = File::open(self.dir.join(name)).ok()?;
        let metadata = file.metadata().ok()?;
        if metadata.uid() != self.owner().ok()? || metadata.mode() & 0o022 != 0 {
            return None;
        }
        let mut text = String::new();
        file.read_to_string(&mut text).ok()?;
        Some((text, metadata.modified().ok()?))
    }

    fn write(&self, name: &str, text: &str, modified: SystemTime) -> io::Result<()> {
        let mut temporary = tempfile::NamedTempFile::new_in(&self.dir)?;
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().set_modified(modified)?;
        fchown(temporary.as_file(), Some(self.owner()?), None)?;
        temporary.persist(self.dir.join(name))?;
        Ok(())
    }

    /// Root acts for the folder's owner, so that trying `enc` by hand leaves no file that Puppet Server cannot read.
    fn owner(&self) -> io::Result<u32> {
        let user = rustix::process::geteuid();
        Ok(if user.is_root() {
            self.dir.metadata()?.uid()
        } else {
            user.as_raw()
        })
    }
}

/// A time in the future ages too, so that setting the clock back does not keep an entry for ever.
fn distance_from_now(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn entry(yaml: &str) -> Entry {
        Entry::new(yaml.into(), None)
    }

    #[test]
    fn a_refresh_does_not_undo_a_newer_answer() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().join("new"));
        cache.store("a", Some(&entry("first"))).unwrap();
        let seen = cache.load("a").unwrap();
        cache.store("a", Some(&entry("newer"))).unwrap();
        assert!(
            !cache
                .store_if_unchanged("a", &seen, Some(&entry("older")))
                .unwrap()
        );
        assert_eq!(cache.load("a").unwrap().yaml, "newer");
    }

    #[test]
    fn damaged_and_unprotected_files_count_as_absent() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().into());
        let name = "n".repeat(253);
        let path = dir.path().join(&name);
        cache.store(&name, Some(&entry("answer"))).unwrap();
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);

        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.load(&name), None);

        cache.store(&name, Some(&entry("answer"))).unwrap();
        assert!(cache.load(&name).is_some());
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len(12)
            .unwrap();
        assert_eq!(cache.load(&name), None);
    }
}
