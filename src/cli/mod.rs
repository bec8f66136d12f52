//! The command line.

mod arguments;
mod assign;
mod backup;
mod cache;
mod cert;
mod change;
mod compare;
mod compiler;
mod credentials;
mod database;
mod demo;
mod doctor;
mod enc;
mod env;
mod events;
mod exit;
mod export;
mod ext_nodes;
mod facts;
mod files;
mod freeze;
mod import;
mod inventory;
mod login;
mod manual;
mod nodes;
mod old_enc;
mod output;
mod pin;
mod pins;
mod policy;
mod recover;
mod rename;
mod rollout;
mod runs;
mod search;
mod serve;
mod setup;
mod sso;
mod status;
mod token;
mod unassign;
mod webhook;
mod whoami;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
pub use exit::Exit;

use crate::client;
use crate::wire::nodes::changes::Action;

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
    /// Show the fleet's state, and what needs attention
    Status(status::Args),
    /// Explain what a node gets, now or in the past
    Why(why::Args),
    /// Search and count the nodes
    Nodes(nodes::Args),
    /// List what a node's agent did in its last runs
    Runs(runs::Args),
    /// Show a node's cached facts and grains
    Facts(facts::Args),
    /// Read, follow or prune the audit trail
    Events(events::Args),
    /// Keep nodes in an environment, whatever their facts say
    Pin(pin::Args),
    /// End the pins of nodes, and cancel scheduled ones
    #[command(after_help = "Examples:
  holdfast unpin web1.example.com web2.example.com --reason merged
  holdfast unpin --query 'environment = \"feature_ntp\"' --dry-run")]
    Unpin(change::Nodes),
    /// List the pins, with owner, reason, age and expiry
    Pins(pins::Args),
    /// Keep nodes on their whole last answers, as during an incident
    Freeze(freeze::Args),
    /// End the freezes of nodes
    #[command(after_help = "Examples:
  holdfast thaw db1.example.com --reason 'the incident is over'
  holdfast thaw --query 'source = \"freeze\"' --dry-run")]
    Thaw(change::Nodes),
    /// Give nodes a lasting environment, labels, classes, parameters or states
    Assign(assign::Args),
    /// Remove the assignment of nodes, or parts of it
    Unassign(unassign::Args),
    /// End the hold on nodes whose rules looped
    #[command(after_help = "Examples:
  holdfast release web1.example.com --reason 'the fact now ships in both environments'
  holdfast release --query 'source = \"hold\"' --dry-run")]
    Release(change::Nodes),
    /// Drop the facts, runs, pin and assignment of nodes; their events stay
    #[command(after_help = "Examples:
  holdfast forget web1.example.com --reason 'rebuilt as a database server'
  holdfast forget --query 'last_seen < \"90d\"' --dry-run")]
    Forget(change::Nodes),
    /// Move a node's assignment and pin to a new name, and link the two histories
    Rename(rename::Args),
    /// Check, plan, apply and roll back the policy
    #[command(subcommand)]
    Policy(policy::Command),
    /// Watch and steer roll-outs
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Keep the lists of deployed environments, and of their classes and states
    #[command(subcommand)]
    Env(env::Command),
    /// Create, list, rotate and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Give roles to client certificates
    #[command(subcommand)]
    Cert(cert::Command),
    /// Give roles to the identity provider's groups and people
    #[command(subcommand)]
    Sso(sso::Command),
    /// Sign in through the identity provider
    Login(login::Args),
    /// End the login, here and on the server
    #[command(after_help = "Examples:\n  holdfast logout")]
    Logout,
    /// Send events to chat or to other systems
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// Bring in facts, groups or assignments from another classifier, or restore an export
    Import(import::Args),
    /// Write the policy, environment lists, pins and assignments as text
    Export(export::Args),
    /// Run the old ENC and holdfast for every node, and show where they differ
    Compare(compare::Args),
    /// Print the fleet as an inventory script for Ansible does
    Inventory(inventory::Args),
    /// Show who the server takes you to be
    Whoami(whoami::Args),
    /// Classify a minion for Salt's stock `ext_nodes` adapter
    ExtNodes(ext_nodes::Args),
    /// Run the service
    Serve(serve::Args),
    /// Try holdfast: a throw-away server with a made-up fleet, and a link to its console
    Demo(demo::Args),
    /// Save the whole database to a file, whether or not the service is running
    #[command(after_help = "Examples:\n  holdfast backup holdfast.dump")]
    Backup(backup::Args),
    /// Fill a new database from a backup
    #[command(
        after_help = "Examples:\n  holdfast restore holdfast.dump --data-dir /var/lib/holdfast-new"
    )]
    Restore(backup::Args),
    /// Classify a node for Puppet Server, as its `external_nodes` command
    Enc(enc::Args),
    /// Look after the last answers that `enc` keeps for an outage
    #[command(subcommand)]
    Cache(cache::Command),
    /// Connect this host's Puppet Server to holdfast, or undo that
    #[command(subcommand)]
    Setup(setup::Command),
    /// Check this Puppet compiler, and find out why a node changes its environment
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages to a folder
    #[command(hide = true)]
    Manpages { dir: std::path::PathBuf },
}

pub fn run() -> ExitCode {
    let Cli {
        command,
        connection,
    } = Cli::parse();
    exit::finish(match command {
        Command::Status(args) => with_client(&connection, status::run, args),
        Command::Runs(args) => with_client(&connection, runs::run, args),
        Command::Why(args) => with_client(&connection, why::run, args),
        Command::Nodes(args) => with_client(&connection, nodes::run, args),
        Command::Facts(args) => with_client(&connection, facts::run, args),
        Command::Events(args) => with_client(&connection, events::run, args),
        Command::Pin(args) => with_client(&connection, pin::run, args),
        Command::Unpin(nodes) => with_client(&connection, change::plain, (Action::Unpin, nodes)),
        Command::Pins(args) => with_client(&connection, pins::run, args),
        Command::Freeze(args) => with_client(&connection, freeze::run, args),
        Command::Thaw(nodes) => with_client(&connection, change::plain, (Action::Thaw, nodes)),
        Command::Assign(args) => with_client(&connection, assign::run, args),
        Command::Unassign(args) => with_client(&connection, unassign::run, args),
        Command::Release(nodes) => {
            with_client(&connection, change::plain, (Action::Release, nodes))
        }
        Command::Forget(nodes) => with_client(&connection, change::plain, (Action::Forget, nodes)),
        Command::Rollout(command) => with_client(&connection, rollout::run, command),
        Command::Env(args) => block_on(env::run(args, &connection)),
        Command::Cert(args) => with_client(&connection, cert::run, args),
        Command::Sso(command) => with_client(&connection, sso::run, command),
        Command::Login(args) => block_on(login::run(args, &connection)),
        Command::Logout => block_on(login::end(&connection)),
        Command::Rename(args) => with_client(&connection, rename::run, args),
        Command::Webhook(command) => with_client(&connection, webhook::run, command),
        Command::Import(args) => block_on(import::run(args, &connection)),
        Command::Export(args) => with_client(&connection, export::run, args),
        Command::Compare(args) => with_client(&connection, compare::run, args),
        Command::Inventory(args) => with_client(&connection, inventory::run, args),
        Command::Whoami(args) => with_client(&connection, whoami::run, args),
        Command::Policy(command) => block_on(policy::run(command, &connection)),
        Command::Token(command) => block_on(token::run(command, &connection)),
        Command::ExtNodes(args) => block_on(ext_nodes::run(args, &connection)),
        Command::Serve(args) => serve::run(args).map(Exit::from),
        Command::Demo(args) => demo::run(args).map(Exit::from),
        Command::Backup(args) => block_on(backup::save(args)),
        Command::Restore(args) => block_on(backup::restore(args)),
        Command::Completions { shell } => {
            manual::completions(Cli::command(), shell).map(Exit::from)
        }
        Command::Manpages { dir } => manual::manpages(Cli::command(), &dir).map(Exit::from),
        Command::Enc(args) => block_on(enc::run(args, &connection)),
        Command::Setup(command) => block_on(setup::run(command, &connection)),
        Command::Doctor(args) => block_on(doctor::run(args, &connection)),
        Command::Cache(command) => block_on(cache::run(command, &connection)),
    })
}

fn with_client<Args, End: Into<Exit>>(
    connection: &client::Options,
    command: impl AsyncFnOnce(Args, &client::Client) -> anyhow::Result<End>,
    args: Args,
) -> anyhow::Result<Exit> {
    let client = client::Client::new(&client::Settings::for_person(connection)?)?;
    block_on(command(args, &client))
}

/// Runs a client command on this thread, since starting more would take longer than most requests.
fn block_on(
    command: impl Future<Output = anyhow::Result<impl Into<Exit>>>,
) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // A name lookup that timed out would otherwise keep the process waiting.
    runtime.shutdown_background();
    outcome.map(Into::into)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_collide() {
        super::Cli::command().debug_assert();
    }

    /// clap would give its value to the global flag too, and a `url` would then be sent the token.
    #[test]
    fn no_positional_argument_is_named_like_a_global_flag() {
        let cli = super::Cli::command();
        let mut open = Vec::from_iter(cli.get_subcommands());
        while let Some(command) = open.pop() {
            for argument in command.get_positionals() {
                let mut globals = cli.get_arguments();
                assert!(
                    globals.all(|it| it.get_id() != argument.get_id()),
                    "{command}: {argument}"
                );
            }
            open.extend(command.get_subcommands());
        }
    }
}
