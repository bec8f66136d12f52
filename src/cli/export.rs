//! `holdfast export`: all that people have told holdfast, as text that `import` restores.

use std::path::{Path, PathBuf};

use super::exit::warn;
use super::files;
use super::output::{self, Json, progress, words};
use crate::client::{Client, Method, Request};
use crate::formats::export;
use crate::wire::transfer::{Export, MAX_EXPORT_MEBIBYTES};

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

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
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
            files::write_privately(&path, &text)?;
            let nodes = words::count(exported.nodes.len(), "node");
            output::note(format!(
                "Exported the policy and {nodes} to `{}`.",
                path.display()
            ));
        }
    }
    Ok(())
}
