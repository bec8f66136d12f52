//! `holdfast backup` and `holdfast restore`

use std::path::PathBuf;

use anyhow::Result;

use super::output::say;
use super::{Exit, database};
use crate::server::backup;

#[derive(clap::Args)]
#[command(args = database::not_for_the_server(["ssldir", "certname"]))]
pub struct Args {
    /// The backup, in the custom format of `pg_dump`
    file: PathBuf,
    #[command(flatten)]
    database: database::Options,
}

pub async fn save(args: Args) -> Result<Exit> {
    backup::save(&database::load(args.database.into())?, &args.file).await?;
    say!("Saved {}.", args.file.display())?;
    Ok(Exit::Success)
}

pub async fn restore(args: Args) -> Result<Exit> {
    backup::restore(&database::load(args.database.into())?, &args.file).await?;
    say!("Restored {}.", args.file.display())?;
    Ok(Exit::Success)
}
