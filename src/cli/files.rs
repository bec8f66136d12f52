//! The files that commands read and write. `-` is standard input.

use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::wire::nodes::classify::MAX_REPORT_BYTES;

/// How messages name a file.
pub fn name(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".to_owned(),
        _ => format!("`{}`", path.display()),
    }
}

/// Reads a file that is no larger than a fact report.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    read_within(path, MAX_REPORT_BYTES >> 20)
}

pub fn read_within(path: &Path, mebibytes: usize) -> anyhow::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), mebibytes << 20);
    let mut read = |source: &mut dyn Read| source.take(limit as u64 + 1).read_to_end(&mut bytes);
    let size = match path.to_str() {
        Some("-") => read(&mut io::stdin()),
        _ => std::fs::File::open(path).and_then(|mut file| read(&mut file)),
    }
    .with_context(|| format!("cannot read {}", name(path)))?;
    ensure!(
        size <= limit,
        "{} is larger than the limit of {mebibytes} MiB",
        name(path)
    );
    Ok(bytes)
}

/// Reads a file in some format, and names it in any error.
pub fn parse<T, E: Into<anyhow::Error>>(
    path: &Path,
    format: impl FnOnce(&[u8]) -> Result<T, E>,
) -> anyhow::Result<T> {
    format(&read(path)?).map_err(|error| error.into().context(name(path)))
}

/// Replaces a file whole or not at all, with one that only its owner can read.
pub fn write_privately(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        // A device or a pipe must not be replaced, and a link keeps pointing where it did.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, text);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|failed| failed.error)
    };
    write().with_context(|| format!("cannot write `{}`", path.display()))
}
