//! `holdfast cert`: roles for client certificates.

use super::credentials::{self, GrantArgs, Kind, RevokeArgs};
use super::output::list::Layout;
use crate::client::Client;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a role to the certificate with this name
    #[command(after_help = "Examples:\n  holdfast cert grant puppet.example.com --role classifier")]
    Grant(GrantArgs),
    /// List the certificates that have a role
    #[command(after_help = "Examples:\n  holdfast cert list --format csv")]
    List(Layout),
    /// Take a certificate's role away; the certificate itself stays valid
    #[command(after_help = "Examples:\n  holdfast cert revoke puppet.example.com --reason retired")]
    Revoke(RevokeArgs),
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    match command {
        Command::Grant(args) => credentials::grant(Kind::Certificate, args, client).await,
        Command::List(layout) => credentials::list(Kind::Certificate, layout, client).await,
        Command::Revoke(args) => credentials::revoke(Kind::Certificate, args, client).await,
    }
}
