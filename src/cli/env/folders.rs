//! Environments, and Salt's states, as they lie on disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use walkdir::WalkDir;

use crate::cli::exit;
use crate::engine::names::{EnvName, quoted};
use crate::wire::code::StateList;

/// Files that mark a folder as one environment, whose own folders are not environments.
const ENVIRONMENT_FILES: [&str; 4] = [
    "environment.conf",
    "Puppetfile",
    "manifests/site.pp",
    "top.sls",
];

pub fn environments_in(dir: &Path, is_for_salt: bool) -> anyhow::Result<BTreeSet<EnvName>> {
    let shown = dir.display();
    if let Some(file) = ENVIRONMENT_FILES
        .iter()
        .find(|file| dir.join(file).exists())
    {
        bail!("`{shown}` holds `{file}`, so it is one environment; give the folder above it");
    }
    let entries: Vec<_> = std::fs::read_dir(dir)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot list `{shown}`"))?;
    let mut names = BTreeSet::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        // Follows links, since deployments are often switched by one.
        let is_folder = match entry.path().metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => false,
            found => found
                .with_context(|| format!("cannot read {} in `{shown}`", quoted(&name)))?
                .is_dir(),
        };
        if !is_folder || name.starts_with('.') || name == "lost+found" {
            continue;
        }
        match name.parse::<EnvName>() {
            Ok(name) if is_for_salt || name.suits_puppet() => drop(names.insert(name)),
            _ => exit::warn(format!(
                "skipped {}, which is not a legal environment name",
                quoted(&name)
            )),
        }
    }
    ensure!(
        !names.is_empty(),
        "`{shown}` holds no environments, so the list stays as it is; to stop keeping one, run `holdfast env clear`"
    );
    Ok(names)
}

/// The states of one environment, from its folder in each of `dirs`.
pub fn states_of(dirs: &[PathBuf], name: &EnvName) -> StateList {
    let (mut states, mut complete) = (Vec::new(), true);
    let roots = dirs.iter().map(|dir| dir.join(name.as_str()));
    for root in roots.filter(|root| root.is_dir()) {
        let walk = WalkDir::new(&root).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                Err(error) => {
                    exit::warn(format!("the list of `{name}` is incomplete: {error}"));
                    complete = false;
                    continue;
                }
            };
            let relative = path.strip_prefix(&root).ok().and_then(Path::to_str);
            let state = relative.and_then(|it| it.strip_suffix(".sls"));
            states.extend(state.and_then(|it| it.parse().ok()));
        }
    }
    StateList { states, complete }
}
