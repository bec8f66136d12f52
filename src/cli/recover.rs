//! `holdfast token recover`

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::{self, Json, say};
use super::{credentials, database};
use crate::config;
use crate::engine::names::Title;
use crate::server::{Database, token_file};
use crate::service::Service;
use crate::service::access::credentials::recover_admin;
use crate::store::{self, Contents, Store};

#[derive(clap::Args)]
#[command(args = database::not_for_the_server(["ssldir", "certname"]))]
pub struct Args {
    /// The token's name; an earlier token of that name is revoked
    #[arg(default_value = "admin")]
    name: Title,
    /// Save the token where your commands on this host find it, instead of printing it
    #[arg(long, conflicts_with = "json")]
    save: bool,
    #[command(flatten)]
    database: database::Options,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args) -> Result<()> {
    let config = database::load(args.database.into())?;
    let database = Database::attach(&config)?;
    let target = database.target(&config)?;
    let contents = store::inventory(&target).await?.survey.contents;
    ensure!(
        contents == Contents::Holdfast,
        "this database holds nothing of holdfast's; check its URL"
    );
    let service = Service::start(Store::connect(target, 1).await?).await?;
    let token = recover_admin(&service, &args.name).await?;
    if !args.save {
        let printed = match args.json.wanted {
            true => output::json(&json!({"name": args.name, "token": token})),
            false => say!("{token}").map_err(Into::into),
        };
        return printed.map_err(|error| credentials::unseen_token(&args.name, error));
    }
    let path =
        config::admin_token_path().context("this user has no home folder; leave out `--save`")?;
    let earlier = token_file::save(&path, &token)
        .with_context(|| format!("cannot write `{}`", path.display()))?;
    if let Some(earlier) = earlier {
        output::note(format!(
            "The earlier token is now in {}.",
            earlier.display()
        ));
    }
    Ok(say!("Saved the token in {}.", path.display())?)
}
