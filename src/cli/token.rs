//! `holdfast token`: bearer tokens.

use super::credentials::{self, GrantArgs, Kind, RevokeArgs};
use super::output::list::Layout;
use crate::client::{self, Client, Settings};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and print it once
    #[command(after_help = "Only the token goes to standard output.

Examples:
  (umask 077; holdfast token create compiler1 --role classifier > compiler1.token)
  holdfast token create alice --role operator --names 'lab*' --environments 'feature_*' --for 90d")]
    Create(GrantArgs),
    /// List the tokens, with their expiry and last use
    #[command(after_help = "Examples:\n  holdfast token list --format csv")]
    List(Layout),
    /// End a token at once, on every replica
    #[command(after_help = "Examples:\n  holdfast token revoke alice --reason 'left the team'")]
    Revoke(RevokeArgs),
    /// Make an admin token with access to the database alone, whether or not the service is running
    #[command(after_help = "Examples:\n  holdfast token recover --save")]
    Recover(super::recover::Args),
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<()> {
    let client = || Client::new(&Settings::load(connection)?);
    match command {
        Command::Create(args) => credentials::grant(Kind::Token, args, &client()?).await,
        Command::List(layout) => credentials::list(Kind::Token, layout, &client()?).await,
        Command::Revoke(args) => credentials::revoke(Kind::Token, args, &client()?).await,
        Command::Recover(args) => super::recover::run(args).await,
    }
}
