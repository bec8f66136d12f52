//! The command line: one file for each command.

mod cache;
mod compiler;
mod doctor;
mod enc;
mod exit;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::client;
pub use exit::Exit;

/// An external node classifier for Puppet and Salt that gives the same answer every time
#[derive(Parser)]
#[command(name = "holdfast", version, after_long_help = exit::HELP, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: client::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Classify a node for Puppet Server, as its `external_nodes` command
    Enc(enc::Args),
    /// Look after the last answers that `enc` keeps for an outage
    #[command(subcommand)]
    Cache(cache::Command),
    /// Check this Puppet compiler, and find out why a node changes its environment
    Doctor(doctor::Args),
}

pub fn run() -> ExitCode {
    let Cli {
        command,
        connection,
    } = Cli::parse();
    exit::finish(match command {
        Command::Enc(args) => block_on(enc::run(args, &connection)),
        Command::Doctor(args) => block_on(doctor::run(args, &connection)),
        Command::Cache(command) => block_on(cache::run(command, &connection)),
    })
}

/// Runs a client command on this thread, since starting more would take longer than most requests.
fn block_on(command: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // A name lookup that timed out would otherwise keep the process waiting.
    runtime.shutdown_background();
    outcome
}
