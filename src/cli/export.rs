//! `holdfast export`: all that people have told holdfast, as text that `import` restores.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::exit::{Exit, warn};
use super::output::{self, Json, progress, words};
use crate::client::{Client, Method, Request};
use crate::formats::export;
use crate::wire::migration::{Export, MAX_EXPORT_MEBIBYTES};

const EXAMPLES: &str = "The export holds the policy's and the assignments' secrets. It leaves out facts, events and tokens.

Examples:
  holdfast export --output holdfast.yaml
  holdfast import holdfast.yaml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write to this file, which only you can read, instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<Exit> {
    let request = Request::api(Method::GET, &["export"])?;
    let exported: Export = progress::during("exporting", client.json(request)).await?;
    let text = match args.json.wanted {
        true => serde_json::to_string_pretty(&exported)? + "\n",
        false => export::write(&exported),
    };
    if text.len() > MAX_EXPORT_MEBIBYTES << 20 {
        warn(format!(
            "the export is larger than the {MAX_EXPORT_MEBIBYTES} MiB that `import` takes; split its `nodes`, and restore each part with `--merge`"
        ));
    }
    match args.output.filter(|path| path != Path::new("-")) {
        None => output::document(&text)?,
        Some(path) => {
            write_privately(&path, &text)?;
            let nodes = words::count(exported.nodes.len(), "node");
            output::note(format!(
                "Exported the policy and {nodes} to `{}`.",
                path.display()
            ));
        }
    }
    Ok(Exit::Success)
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
