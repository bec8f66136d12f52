//! `holdfast serve`

use std::path::PathBuf;

use anyhow::Result;

use super::database;
use crate::config::{self, Flags};
use crate::server;

const EXAMPLES: &str = "Examples:
  holdfast serve
  holdfast serve --listen 0.0.0.0:8144 --ssldir auto";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, after_long_help = settings_help())]
pub struct Args {
    /// The address to listen on [default: 127.0.0.1:8144]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    database: database::Options,
    /// Refuse to start unless a setting names the database or its data directory
    #[arg(long)]
    explicit_database: bool,
    /// Serve TLS with this Puppet host's certificate and CA, from its ssldir or with `auto`
    #[arg(long, value_name = "DIR")]
    ssldir: Option<PathBuf>,
    /// Which certificate to use, if the ssldir holds several
    #[arg(long, value_name = "NAME")]
    certname: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let config = database::load(Flags {
        listen: args.listen,
        ssldir: args.ssldir,
        certname: args.certname,
        explicit_database: args.explicit_database,
        ..args.database.into()
    })?;
    server::run(&config)?;
    Ok(())
}

fn settings_help() -> String {
    format!(
        "Settings in the file:\n{}\n\nEach has a variable that beats the file: `tls.ssldir` is HOLDFAST_TLS_SSLDIR. Flags beat both.\n\n{EXAMPLES}",
        Vec::from_iter(config::settings()).join(", ")
    )
}
