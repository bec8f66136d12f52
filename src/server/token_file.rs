//! Saves an admin token where the same user's commands find it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// Writes `token` to `path`, for its owner's eyes only. Says where an earlier token was moved to.
pub fn save(path: &Path, token: &str) -> io::Result<Option<PathBuf>> {
    let dir = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    let earlier = set_aside(path)?;
    draft.persist(path)?;
    File::open(dir)?.sync_all()?;
    Ok(earlier)
}

/// The earlier token may be the only key to another database.
fn set_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut number = 1;
    loop {
        let aside = path.with_extension(format!("old.{number}"));
        match fs::hard_link(path, &aside) {
            Ok(()) => return Ok(Some(aside)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_token_is_private_and_no_earlier_one_is_lost() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("holdfast/token");
        assert_eq!(save(&path, "first").unwrap(), None);
        let first = save(&path, "second").unwrap().unwrap();
        let second = save(&path, "third").unwrap().unwrap();
        for (file, token) in [(first, "first\n"), (second, "second\n"), (path, "third\n")] {
            assert_eq!(fs::read_to_string(&file).unwrap(), token);
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}
