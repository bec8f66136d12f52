//! `holdfast pin`: overrides the environment of nodes, for a while or until `unpin`.

use chrono::{DateTime, Utc};

use super::arguments::{self, Expiry};
use super::change::{self, Waivers};
use super::exit::{self};
use crate::client::Client;
use crate::engine::names::{EnvName, NodeName, quoted};
use crate::wire::nodes::changes::{Action, NewPin};

const EXAMPLES: &str = "Examples:
  holdfast pin web1.example.com web2.example.com feature_ntp --for 4h --reason 'try the ntp change'
  holdfast pin --file canaries.txt development --until '2026-01-05 18:00'
  holdfast pin db1.example.com db_upgrade --from '2026-01-10 02:00' --until-deleted
  holdfast pin --query 'facts.os.family = \"RedHat\"' rhel_fix --dry-run";

#[derive(clap::Args)]
#[command(override_usage = "holdfast pin [OPTIONS] [NAME]... <ENVIRONMENT>", after_help = EXAMPLES)]
pub struct Args {
    /// The nodes, and then the environment
    #[arg(required = true, value_name = "NAME... ENVIRONMENT")]
    words: Vec<String>,
    #[command(flatten)]
    expiry: Expiry,
    /// Begin at this time, such as `2026-01-05 18:00` (UTC); `--for` counts from then
    #[arg(long, value_name = "TIME", value_parser = arguments::future_time)]
    from: Option<DateTime<Utc>>,
    /// End when the environment leaves the list, as when its branch is merged
    #[arg(long)]
    until_deleted: bool,
    #[command(flatten)]
    options: change::Options,
    /// Accept a new name that looks like the short form of a known node
    #[arg(long)]
    allow_new: bool,
    /// Replace a pin that someone else owns
    #[arg(long)]
    replace: bool,
    /// Both --allow-new and --replace
    #[arg(long)]
    force: bool,
}

pub async fn run(mut args: Args, client: &Client) -> anyhow::Result<()> {
    let last = args.words.pop().unwrap_or_default();
    if args.words.is_empty() && !args.options.chooses_nodes() {
        return Err(exit::usage(
            "name the nodes and then the environment, as in `holdfast pin web1.example.com development`",
        ));
    }
    let environment = environment(&last)?;
    let names = args.words.iter().map(|word| word.parse());
    let names: Vec<NodeName> = names.collect::<Result<_, _>>().map_err(exit::usage)?;
    let pin = NewPin {
        environment: environment.clone(),
        reason: None,
        expires_at: args.expiry.until,
        expires_in: args.expiry.seconds,
        starts_at: args.from,
        until_deleted: args.until_deleted,
    };
    let waivers = Waivers {
        allow_new: args.allow_new || args.force,
        replace: args.replace || args.force,
    };
    let options = args.options;
    change::run(
        client,
        Action::Pin(pin),
        change::Nodes { names, options },
        waivers,
    )
    .await
    .map_err(|error| exit::blame_name(Some(environment), error))
}

fn environment(word: &str) -> anyhow::Result<EnvName> {
    // A branch such as `release-1.2` ends in a number, and a host's domain does not.
    let ends_in_domain = word
        .rsplit_once('.')
        .is_some_and(|(_, end)| end.len() > 1 && end.chars().all(char::is_alphabetic));
    if ends_in_domain && word.parse::<NodeName>().is_ok() {
        return Err(exit::usage(format!(
            "{} looks like a node, but the last argument must be the environment",
            quoted(word)
        )));
    }
    word.parse().map_err(exit::usage)
}
