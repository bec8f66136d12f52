//! `holdfast policy`: the documents that classify every node.

mod apply;
mod check;
mod file;
mod history;
mod parts;
mod plan;
mod schema;
mod show;

use super::exit::Exit;
use super::output::list::Layout;
use crate::client::{self, Client, Settings};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the policy as it was written, comments included
    Show(show::Args),
    /// Check a file, and try it on a node's facts, without a server
    Check(check::Args),
    /// Show what a file would do to the known nodes
    Plan(plan::Args),
    /// Show the plan, ask, and put a file in force
    Apply(apply::Args),
    /// List the versions with their author, reason and diff
    History(history::Args),
    /// Show the plan, ask, and put an earlier version back in force
    Rollback(apply::RollbackArgs),
    /// List the parts that are delegated to teams
    #[command(after_help = "Examples:\n  holdfast policy parts")]
    Parts(Layout),
    /// Print the policy's JSON Schema, for editors
    Schema(schema::Args),
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<Exit> {
    let client = || Client::new(&Settings::for_person(connection)?);
    match command {
        Command::Show(args) => show::run(args, &client()?).await,
        Command::Check(args) => check::run(args),
        Command::Plan(args) => return plan::run(args, &client()?).await,
        Command::Apply(args) => apply::run(args, &client()?).await,
        Command::History(args) => history::run(args, &client()?).await,
        Command::Rollback(args) => apply::rollback(args, &client()?).await,
        Command::Parts(layout) => parts::run(layout, &client()?).await,
        Command::Schema(_) => schema::run(),
    }
    .map(Exit::from)
}
