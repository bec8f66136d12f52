//! `holdfast demo`: a throw-away server with a made-up fleet.

mod fleet;
mod story;

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use story::Story;

use super::database;
use super::output::{self, say};
use crate::config::{Config, Database, Limits, Log, LogFormat};
use crate::server::{self, token_file};
use crate::service::access::authenticate::authenticate;
use crate::service::access::sessions;
use crate::service::{Presented, Service};

#[derive(clap::Args)]
#[command(args = database::not_for_the_server(["url", "token_file", "config", "ssldir", "certname", "ca_file", "crl_file", "cert_file", "key_file", "timeout"]))]
pub struct Args {
    /// A loopback address to listen on; port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "the demo has no TLS, so it listens only on loopback; from elsewhere, reach it with `ssh -L`"
    );
    let folder = tempfile::Builder::new()
        .prefix("holdfast-demo-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let (token, token_path) = (
        hex::encode(rand::random::<[u8; 32]>()),
        folder.path().join("token"),
    );
    token_file::save(&token_path, &token).context("cannot save the demo's token")?;
    // No file or variable is read, so that the demo can never reach a real database.
    let config = Config {
        listen: args.listen,
        allow_plain_http: false,
        database: Database::Private {
            data_dir: folder.path().join("data"),
        },
        postgres_bin: std::env::var_os("HOLDFAST_POSTGRES_BIN").map(Into::into),
        pool_size: 8,
        admin_token: Some(token.clone()),
        shutdown_timeout: Duration::from_secs(2),
        log: Log {
            format: LogFormat::Text,
            level: tracing::Level::ERROR,
        },
        tls: None,
        limits: Limits::default(),
        puppetdb: None,
        oidc: None,
        webhooks: Default::default(),
    };
    output::note("Starting a throw-away holdfast with a made-up fleet…");
    server::run_beside(&config, async |service: &Service, url: &str| {
        let story = Story::begin(url, &token).await?;
        let admin = authenticate(service, Presented::Token(&token)).await?;
        welcome(
            url,
            &sessions::issue_ticket(&admin.permit()?).await?,
            &token_path,
        )?;
        story.go_on().await;
        Ok(())
    })?;
    Ok(())
}

fn welcome(url: &str, ticket: &str, token_path: &Path) -> std::io::Result<()> {
    say!()?;
    say!("Open this link to sign in. It works once, within the hour.")?;
    say!()?;
    say!("  {url}/console/sign-in?ticket={ticket}")?;
    say!()?;
    say!(
        "Each made-up node runs every {} seconds. Look for:",
        story::RUN_INTERVAL.as_secs()
    )?;
    say!("  a roll-out of web servers that advances, and one of caches that halts,")?;
    say!(
        "  {}, which flips between two environments,",
        fleet::FLIPPING
    )?;
    say!("  {}, which is pinned to a branch, and", story::PINNED)?;
    say!(
        "  {}, which is held because its rules loop.",
        fleet::LOOPING
    )?;
    say!()?;
    say!("To sign in again, use the token in this file. The commands work too:")?;
    say!()?;
    say!(
        "  export HOLDFAST_URL={url} HOLDFAST_TOKEN_FILE={}",
        output::shell_word(token_path)
    )?;
    say!(
        "  {} why {}",
        output::shell_word(Path::new(&std::env::args_os().next().unwrap_or_default())),
        fleet::LOOPING
    )?;
    say!()?;
    say!("Ctrl-C stops the demo and deletes its data.")
}
