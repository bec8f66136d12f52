//! A policy's file or folder, named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use crate::cli::exit::{Exit, Pointed};
use crate::cli::files;
use crate::client::{Client, Method, Request};
use crate::engine::names::PartName;
use crate::engine::policy::{Delegation, MAX_POLICY_BYTES, Policy};
use crate::formats::policy::Error;
use crate::formats::policy::folder::{self, File, Within};
use crate::wire::policy::Part;

#[derive(Clone, clap::Args)]
pub struct PartChoice {
    /// A delegated part, instead of the main document
    #[arg(long = "part", id = "part", value_name = "NAME")]
    pub name: Option<PartName>,
}

/// A folder's own YAML and JSON files. Editors and git hide their files behind a dot.
fn files_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let listing = std::fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> =
        listing.with_context(|| format!("cannot read {}", files::name(folder)))?;
    paths.retain(|path| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        !name.starts_with('.')
            && [".yaml", ".yml", ".json"]
                .iter()
                .any(|it| name.ends_with(it))
    });
    paths.sort();
    ensure!(
        !paths.is_empty(),
        "{} has no file that ends in `.yaml`, `.yml` or `.json`",
        files::name(folder)
    );
    Ok(paths)
}

/// Reads and compiles a policy, so that a fault is named with its file before anything is sent.
pub fn read(path: &Path, within: Option<Within>) -> anyhow::Result<(String, Policy)> {
    let paths = if path.is_dir() {
        files_in(path)?
    } else {
        vec![path.to_owned()]
    };
    let (mut all, mut size) = (Vec::new(), 0);
    for file in &paths {
        let bytes = files::read_within(file, MAX_POLICY_BYTES >> 20)?;
        size += bytes.len();
        ensure!(
            size <= MAX_POLICY_BYTES,
            "{}: {}",
            files::name(path),
            Error::TooLarge
        );
        let name = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        all.push(File { name, bytes });
    }
    folder::read(&all, within).map_err(|(index, error)| {
        let pointed = Pointed {
            message: error.to_string(),
            pointer: error.pointer().map(String::from),
            exit: Exit::Failure,
        };
        anyhow::Error::new(pointed).context(files::name(index.map_or(path, |it| &paths[it])))
    })
}

/// A main policy that only delegates every node.
pub fn under(terms: Delegation) -> anyhow::Result<Within> {
    let main =
        serde_json::from_value(json!({"groups": [{"name": terms.part, "delegate": terms}]}))?;
    Ok(Within {
        main,
        part: terms.part,
    })
}

/// The document to send. A part is checked against the terms that the server has for it.
pub async fn document(path: &Path, part: &PartChoice, client: &Client) -> anyhow::Result<String> {
    let Some(name) = &part.name else {
        return Ok(read(path, None)?.0);
    };
    let all = client
        .list::<Part>(Request::api(Method::GET, &["policy", "parts"])?)
        .await?;
    let found = all
        .into_iter()
        .find(|it| it.terms.part == *name)
        .ok_or_else(|| {
            anyhow!(
                "the policy delegates no part named `{name}`; `holdfast policy parts` lists them"
            )
        })?;
    Ok(read(path, Some(under(found.terms)?))?.0)
}
