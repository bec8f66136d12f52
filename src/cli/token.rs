//! `holdfast token`: bearer tokens.

use anyhow::anyhow;

use super::arguments::{Expiry, Reason};
use super::credentials::{self, GrantArgs, Kind, RevokeArgs};
use super::output::list::Layout;
use super::output::{self, Json, time};
use crate::client::{self, Client, Method, Request, Settings};
use crate::engine::names::Title;
use crate::wire::access::{Rotated, Rotation};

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
    /// Give a token a new secret, and print it once; the old one works for the overlap
    #[command(
        after_help = "The token keeps its name and its rights. Without --for or --until, it lasts as long as it did before.

Examples:
  (umask 077; holdfast token rotate compiler1 --overlap 1h > new.token) && mv new.token compiler1.token
  holdfast token rotate alice --overlap 0s --reason 'it was in a log'"
    )]
    Rotate(RotateArgs),
    /// End a token at once, on every replica
    #[command(after_help = "Examples:\n  holdfast token revoke alice --reason 'left the team'")]
    Revoke(RevokeArgs),
    /// Make an admin token with access to the database alone, whether or not the service is running
    #[command(after_help = "Examples:\n  holdfast token recover --save")]
    Recover(super::recover::Args),
}

#[derive(clap::Args)]
pub struct RotateArgs {
    /// The name, as `list` shows it
    name: Title,
    /// How long the old secret goes on working, up to `30d`
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    overlap: humantime::Duration,
    #[command(flatten)]
    expiry: Expiry,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

async fn rotate(args: RotateArgs, client: &Client) -> anyhow::Result<()> {
    let wanted = Rotation {
        overlap: args.overlap.as_secs(),
        expires_at: args.expiry.until,
        expires_in: args.expiry.seconds,
        reason: args.reason.text,
    };
    let request = Request::api(Method::POST, &["tokens", args.name.as_str(), "rotate"])?;
    let rotated: Rotated = client.json(request.json(&wanted)?).await?;
    let (token, end) = (&rotated.credential, time::exact(rotated.old_secret_ends_at));
    let printed = if args.json.wanted {
        output::json(&rotated)
    } else {
        let terms = credentials::terms(token.role, token.scope.as_ref(), token.expires_at);
        output::note(format!(
            "Rotated the token {}, with {terms}. The old secret ends at {end}, and the new one is shown only this once.",
            token.name
        ));
        output::line(token.token.as_deref().unwrap_or_default()).map_err(Into::into)
    };
    printed.map_err(|error| {
        anyhow!("the new secret cannot be printed: {error}; rotate again before {end}")
    })
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<()> {
    let client = || Client::new(&Settings::for_person(connection)?);
    match command {
        Command::Create(args) => credentials::grant(Kind::Token, args, &client()?).await,
        Command::List(layout) => credentials::list(Kind::Token, layout, &client()?).await,
        Command::Rotate(args) => rotate(args, &client()?).await,
        Command::Revoke(args) => credentials::revoke(Kind::Token, args, &client()?).await,
        Command::Recover(args) => super::recover::run(args).await,
    }
}
