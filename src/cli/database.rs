//! The flags of commands that open the database themselves instead of calling the service.

use std::path::PathBuf;

use clap::Arg;

use super::exit;
use crate::config::{self, Config, Database, Flags};

#[derive(clap::Args)]
#[group(id = "database")]
#[command(args = not_for_the_server(["url", "token_file", "ca_file", "crl_file", "cert_file", "key_file", "timeout"]))]
#[command(about = None, long_about = None)]
pub struct Options {
    /// The server's settings [env: HOLDFAST_SERVER_CONFIG] [default: /etc/holdfast/server.toml for root, else ~/.config/holdfast/server.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the private database lives [default: /var/lib/holdfast for root, else ~/.local/share/holdfast]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Use this PostgreSQL instead of a private one; give a URL with a password in HOLDFAST_DATABASE_URL
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

impl From<Options> for Flags {
    fn from(options: Options) -> Self {
        Self {
            config: options.config,
            data_dir: options.data_dir,
            database_url: options.database_url,
            ..Self::default()
        }
    }
}

pub fn load(flags: Flags) -> Result<Config, config::Error> {
    let names_folder = flags.data_dir.is_some();
    let config = Config::load(flags)?;
    if names_folder && matches!(config.database, Database::External { .. }) {
        exit::warn(
            "`--data-dir` has no effect, because `database_url` is set; remove that setting to use the private database",
        );
    }
    Ok(config)
}

/// Hides and refuses global flags of the client, which would otherwise be accepted and ignored.
pub fn not_for_the_server<const N: usize>(ids: [&'static str; N]) -> [Arg; N] {
    let refuse = |_: &str| {
        Err::<String, _>(
            "this flag is for commands that call the service; see `holdfast serve --help`",
        )
    };
    ids.map(|id| {
        Arg::new(id)
            .long(id.replace('_', "-").leak() as &str)
            .hide(true)
            .value_parser(refuse)
    })
}
