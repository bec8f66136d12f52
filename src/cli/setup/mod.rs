//! `holdfast setup puppet`: connects the Puppet Server on this host, and can take that back.

mod access;
mod conf;
mod disk;
mod install;
mod plan;
mod plugins;
mod record;
mod review;
mod service;
mod settings;
mod undo;

use super::compiler::layout::{Layout, Places};
use super::exit::{self, Exit};
use crate::client;
use plugins::Mode;
use review::Consent;
use service::Service;

const EXAMPLES: &str = "It shows its changes and asks, keeps a copy of each file that it replaces, and runs `doctor`.

The compiler needs the role `classifier`. With an admin's token, setup makes a token for it. A classifier's token is \
saved for it. If its Puppet certificate has the role, no token is needed.

Examples:
  sudo holdfast setup puppet --token-file /var/lib/holdfast/token
  sudo holdfast setup puppet --watch-only --url https://holdfast.example.com:8144
  sudo holdfast setup puppet --undo";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make this Puppet Server ask holdfast about its nodes, and report their runs
    Puppet(Args),
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Install only the report processor, and leave the present classifier in charge
    #[arg(long, group = "mode")]
    watch_only: bool,
    /// Classify with the node terminus inside Puppet Server, in place of `holdfast enc`
    #[arg(long, group = "mode")]
    terminus: bool,
    /// Put back what setup has changed
    #[arg(long, group = "mode")]
    undo: bool,
    /// Leave the restart of Puppet Server to you
    #[arg(long)]
    no_restart: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    places: Places,
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<Exit> {
    let Command::Puppet(args) = command;
    let layout = Layout::find(&args.places);
    if let Some(fault) = &layout.fault {
        let remedy = match std::fs::File::open(&layout.puppet_conf) {
            Ok(_) => "",
            Err(_) => "; run this on a compiler, as root, or give `--puppet-conf`",
        };
        return Err(exit::usage(format!("{fault:#}{remedy}")));
    }
    // The system's service reads only the usual `puppet.conf`.
    let may_restart = !args.no_restart && args.places.puppet_conf.is_none();
    let service = Service::running_if(may_restart);
    if args.undo {
        return undo::run(&layout, &service, &args.consent, connection).await;
    }
    let mode = match (args.watch_only, args.terminus) {
        (true, _) => Mode::Watch,
        (_, true) => Mode::Terminus,
        _ => Mode::Enc,
    };
    let compiler = (&layout, &args.places);
    install::run(compiler, mode, &service, &args.consent, connection).await
}
