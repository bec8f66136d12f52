//! `holdfast whoami`: who the server takes the caller to be.

use super::output::{self, Json, say};
use crate::client::{Client, Method, Request};
use crate::wire::access::Identity;

const EXAMPLES: &str = "Examples:
  holdfast whoami
  holdfast whoami --url https://holdfast.example.com:8144 --ssldir auto";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let identity: Identity = client.json(Request::new(Method::GET, &["whoami"])?).await?;
    if args.json.wanted {
        output::json(&identity)?;
    } else {
        say!(
            "You are {} at {}, with {}.",
            identity.name,
            client.preferred_url().trim_end_matches('/'),
            output::words::rights(identity.role, identity.scope.as_ref())
        )?;
    }
    Ok(())
}
