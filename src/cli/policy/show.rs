//! `holdfast policy show`.

use std::io::{self, IsTerminal};

use super::file::PartChoice;
use crate::cli::exit::{self};
use crate::cli::output::{self, Json};
use crate::client::{Client, Method, Request};
use crate::wire::policy::REDACTED_HEADER;

const EXAMPLES: &str = "Examples:
  holdfast policy show > policy.yaml
  holdfast policy show --version 12";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    part: PartChoice,
    /// An earlier version
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let request = Request::api(Method::GET, &["policy"])?
        .optional_query("part", args.part.name)
        .optional_query("version", args.version)
        .optional_query("format", args.json.wanted.then_some("json"));
    let response = client.send(request).await?;
    if args.json.wanted {
        output::json(&response.json::<serde_json::Value>()?)?;
    } else {
        output::document(&response.text())?;
    }
    if response.header(REDACTED_HEADER).is_some() {
        exit::warn("sensitive values are hidden from your role, so this copy cannot be applied");
    }
    if let (Some(tag), true) = (response.header("etag"), io::stdout().is_terminal()) {
        output::note(format!("This is version {}.", tag.trim_matches('"')));
    }
    Ok(())
}
