//! `holdfast import`: facts, groups and assignments from other tools, or an export.

mod assignments;
mod csv;
mod enc;
mod facts;
mod grains;
mod listing;
mod pe;
mod puppetdb;
mod restore;
mod tally;
mod terms;
mod upload;

use terms::Terms;

use super::exit::{self, Exit};
use crate::client::{self, Client, Settings};

const EXAMPLES: &str =
    "Every import has a dry run, is audited, and changes nothing when it is run again.

Examples:
  holdfast import facts /opt/puppetlabs/server/data/puppetserver
  holdfast import puppetdb https://puppetdb.example.com:8081
  holdfast import pe groups.json --dry-run
  holdfast import csv nodes.csv
  holdfast import enc /etc/puppet/enc.sh
  holdfast import holdfast.yaml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    source: Option<Source>,
    #[command(flatten)]
    restore: restore::Args,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Load the facts that Puppet Server has saved
    Facts(facts::Args),
    /// Load the grains that `salt` or `salt-call` has printed
    Grains(grains::Args),
    /// Load the facts of every active node in PuppetDB
    Puppetdb(puppetdb::Args),
    /// Turn Puppet Enterprise's node groups into the policy
    Pe(pe::Args),
    /// Assign environments and labels from a spreadsheet
    Csv(csv::Args),
    /// Run the old ENC for each node, and assign what the policy does not give
    Enc(enc::Args),
}

pub async fn run(args: Args, connection: &client::Options) -> anyhow::Result<Exit> {
    let settings = Settings::for_person(connection)?;
    let (client, terms) = (&Client::new(&settings)?, &args.terms);
    let is_counted = matches!(args.source, Some(Source::Csv(_) | Source::Enc(_)));
    if terms.max_changes.is_some() && !is_counted {
        return Err(exit::usage(
            "`--max-changes` goes only with `import csv` and `import enc`",
        ));
    }
    match args.source {
        None => Ok(restore::run(args.restore, terms, client).await?.into()),
        Some(_) if args.restore.is_given() => Err(exit::usage(
            "an export, `--merge` and `--yes` do not go with another kind of import",
        )),
        Some(Source::Facts(args)) => facts::run(args, terms, client, &settings).await,
        Some(Source::Grains(args)) => grains::run(args, terms, client).await,
        Some(Source::Puppetdb(args)) => puppetdb::run(args, terms, client, &settings).await,
        Some(Source::Pe(args)) => pe::run(args, terms, client).await,
        Some(Source::Csv(args)) => Ok(csv::run(args, terms, client).await?.into()),
        Some(Source::Enc(args)) => Ok(enc::run(args, terms, client).await?.into()),
    }
}
