//! Finds PostgreSQL's programs, which distributions keep off the `PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::error::{Error, OLDEST};

/// Folders that hold one installation for each version, and how such an installation's name starts.
const VERSIONED: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/lib", "postgresql1"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The `bin` folder of one installation.
#[derive(Clone, Debug)]
pub struct Programs(PathBuf);

impl Programs {
    /// The server of the `wanted` major version, or else the newest. Looks only in `bin`, if given.
    pub(super) fn find(bin: Option<&Path>, wanted: Option<u32>) -> Result<Self, Error> {
        let found = installations(bin, "postgres");
        match wanted {
            Some(wanted) => (found.into_iter().find(|(version, _)| *version == wanted))
                .ok_or(Error::VersionNotInstalled(wanted)),
            None => newest(found),
        }
        .map(|(_, dir)| Self(dir))
    }

    /// The oldest client that can work with the `server`: newer ones write what it may not understand.
    pub fn for_client(bin: Option<&Path>, program: &str, server: u32) -> Result<Self, Error> {
        (installations(bin, program)
            .into_iter()
            .filter(|(version, _)| *version >= server))
        .min_by_key(|(version, _)| *version)
        .map(|(_, dir)| Self(dir))
        .ok_or_else(|| Error::ClientNotInstalled(program.to_owned(), server))
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.0.join(program)
    }
}

fn newest(found: Vec<(u32, PathBuf)>) -> Result<(u32, PathBuf), Error> {
    (found.into_iter().filter(|(version, _)| *version >= OLDEST))
        .max_by_key(|(version, _)| *version)
        .ok_or(Error::NotInstalled)
}

fn installations(bin: Option<&Path>, program: &str) -> Vec<(u32, PathBuf)> {
    let dirs = bin.map_or_else(usual_dirs, |bin| vec![bin.to_owned()]);
    let installation = |dir: PathBuf| {
        // Follows a link on the `PATH`, since the other programs may be only beside its target.
        let real = dir.join(program).canonicalize().ok()?;
        // Debian's links lead to a wrapper, which picks a version of its own.
        let dir = real
            .parent()
            .filter(|_| real.ends_with(program))?
            .to_owned();
        let output = Command::new(dir.join(program)).arg("--version").output();
        Some((major(&String::from_utf8(output.ok()?.stdout).ok()?)?, dir))
    };
    dirs.into_iter().filter_map(installation).collect()
}

fn usual_dirs() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut dirs: Vec<_> = (env::split_paths(&path).filter(|dir| dir.is_absolute())).collect();
    for (parent, prefix) in VERSIONED {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        dirs.extend(
            entries
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
                .map(|entry| entry.path().join("bin")),
        );
    }
    dirs
}

fn major(banner: &str) -> Option<u32> {
    let (_, version) = banner.split_once("(PostgreSQL) ")?;
    let digits = version.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::major;

    #[test]
    fn reads_the_major_version() {
        let debian = "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)\n";
        assert_eq!(major(debian), Some(15));
        assert_eq!(major("pg_dump (PostgreSQL) 19beta1\n"), Some(19));
        assert_eq!(major("something else 3"), None);
    }
}
