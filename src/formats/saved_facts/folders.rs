//! Where Puppet Server keeps saved facts.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The `vardir` of Puppet's and OpenVox's packages, of Debian's and of FreeBSD's.
const VARDIRS: [&str; 4] = [
    "/opt/puppetlabs/server/data/puppetserver",
    "/var/lib/puppetserver",
    "/var/lib/puppet",
    "/var/puppet/server",
];

#[derive(Debug, PartialEq, Eq)]
pub struct SavedFile {
    pub path: PathBuf,
    /// The only time in a saved file that comes from this machine's clock.
    pub modified: SystemTime,
}

pub fn usual_folders() -> Vec<PathBuf> {
    VARDIRS
        .iter()
        .flat_map(|vardir| folders_under(Path::new(vardir)))
        .collect()
}

/// The folders of the JSON and the YAML store.
pub fn folders_under(vardir: &Path) -> [PathBuf; 2] {
    [vardir.join("server_data/facts"), vardir.join("yaml/facts")]
}

/// The most recently written `NAME.json` or `NAME.yaml`, since a change of store leaves old files behind.
///
/// A folder that cannot be searched is an error only if no other has a file.
pub fn newest(folders: &[PathBuf], name: &str) -> io::Result<Option<SavedFile>> {
    if name.contains(['/', '\0']) {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "a node's name cannot be a path",
        ));
    }
    let mut found = Vec::new();
    let mut failure = None;
    for folder in folders {
        for extension in ["yaml", "json"] {
            let path = folder.join(format!("{name}.{extension}"));
            match path.metadata().and_then(|metadata| metadata.modified()) {
                Ok(modified) => found.push(SavedFile { path, modified }),
                // The longest names do not fit a file name, so Puppet cannot have saved them.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
                    ) => {}
                Err(error) => {
                    failure = Some(io::Error::new(
                        error.kind(),
                        format!("cannot read `{}`: {error}", path.display()),
                    ));
                }
            }
        }
    }
    match (found.into_iter().max_by_key(|file| file.modified), failure) {
        (None, Some(error)) => Err(error),
        (file, _) => Ok(file),
    }
}
