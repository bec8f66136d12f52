//! `holdfast backup` and `holdfast restore`

use std::path::PathBuf;

use anyhow::Result;

use super::database;
use super::output::say;
use crate::server::backup;

#[derive(clap::Args)]
#[command(args = database::not_for_the_server(["ssldir", "certname"]))]
pub struct Args {
    /// The backup, in the custom format of `pg_dump`
    file: PathBuf,
    #[command(flatten)]
    database: database::Options,
}

pub async fn save(args: Args) -> Result<()> {
    backup::save(&database::load(args.database.into())?, &args.file).await?;
    Ok(say!("Saved {}.", args.file.display())?)
}

pub async fn restore(args: Args) -> Result<()> {
    backup::restore(&database::load(args.database.into())?, &args.file).await?;
    Ok(say!("Restored {}.", args.file.display())?)
}
