//! `holdfast whoami`: who the server takes the caller to be.

use super::output::{self, Json, say, words};
use crate::client::{Client, Method, Request};
use crate::wire::access::Whoami;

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
    print(client, args.json).await
}

pub async fn print(client: &Client, json: Json) -> anyhow::Result<()> {
    let caller: Whoami = client.json(Request::new(Method::GET, &["whoami"])?).await?;
    if json.wanted {
        return output::json(&caller);
    }
    let mut rights = words::rights(caller.identity.role, caller.identity.scope.as_ref());
    for more in &caller.also {
        rights += &format!(", and {}", words::rights(more.role, more.scope.as_ref()));
    }
    let url = client.preferred_url().trim_end_matches('/');
    Ok(say!(
        "You are {} at {url}, with {rights}.",
        caller.identity.name
    )?)
}
