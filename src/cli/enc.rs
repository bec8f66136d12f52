//! `holdfast enc`: the command that Puppet Server runs for every request.
//!
//! Agents see its standard output, even after a failure, so only an answer goes there.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Context;

use super::compiler::{self, Folders};
use super::exit::warn;
use crate::client::{self, Answer, Ask, Cache, Client, Entry, Settings};
use crate::engine::names::NodeName;
use crate::formats::saved_facts::{self, SavedFile};

const EXAMPLES: &str = "Examples:
  holdfast enc web1.example.com

In puppet.conf:
  node_terminus = exec
  external_nodes = /usr/bin/holdfast enc";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub folders: Folders,
    /// The node's certname, which Puppet Server appends
    name: String,
}

pub async fn run(args: Args, connection: &client::Options) -> anyhow::Result<()> {
    let name = args.name.parse::<NodeName>()?.to_string();
    let settings = Settings::load(&args.folders.options(connection))?;
    let client = Client::new(&settings)?;
    let cache = compiler::cache(&settings)
        .inspect_err(|error| warn(error))
        .ok();
    let last = cache.as_ref().and_then(|cache| cache.load(&name));
    if let Some(url) = cache.as_ref().and_then(Cache::recent_replica) {
        client.prefer(&url);
    }
    let first_choice = client.preferred_url().to_owned();

    let sent_before = last.as_ref().and_then(|entry| entry.sent_facts.as_deref());
    let yaml = match classify(&client, &settings, &name, sent_before).await {
        Ok((answer, sent_facts)) => {
            if answer.stale {
                warn(format!(
                    "holdfast has lost its database, so the answer for `{name}` is stale"
                ));
            }
            let keep = !answer.is_provisional();
            let entry = Entry::new(answer.yaml, sent_facts);
            if let Some(cache) = &cache {
                let replica = Some(client.preferred_url()).filter(|url| *url != first_choice);
                remember(cache, &name, keep.then_some(&entry), replica);
            }
            entry.yaml
        }
        Err(outage @ client::Error::Unreachable(_)) => last_answer(&name, last, outage)?,
        Err(error) => return Err(error.into()),
    };
    io::stdout().write_all(yaml.as_bytes())?;
    Ok(())
}

/// The answer, and a fingerprint of the facts file that the service now has.
async fn classify(
    client: &Client,
    settings: &Settings,
    name: &str,
    sent_before: Option<&str>,
) -> Result<(Answer, Option<String>), client::Error> {
    let file = find_facts(settings, name);
    let fingerprint = file.as_ref().map(|file| fingerprint(file, settings));
    if fingerprint.is_some() && fingerprint.as_deref() == sent_before {
        let answer = client.ask(name, Ask::Classify(None)).await?;
        // Provisional means that the service lost the facts, perhaps to a restored backup.
        if !answer.is_provisional() {
            return Ok((answer, fingerprint));
        }
    }
    let report = file.and_then(|file| {
        compiler::read_report(&file)
            .inspect_err(warn_of_unsent_facts)
            .ok()
    });
    let answer = client.ask(name, Ask::Classify(report.as_ref())).await?;
    let delivered = report.is_some() && !answer.stale;
    Ok((answer, fingerprint.filter(|_| delivered)))
}

fn find_facts(settings: &Settings, name: &str) -> Option<SavedFile> {
    let found = saved_facts::newest(&compiler::facts_folders(settings), name);
    found
        .map_err(anyhow::Error::from)
        .inspect_err(warn_of_unsent_facts)
        .ok()
        .flatten()
}

/// Only a warning: the cached facts still give an answer, whereas a failure sends the agent to its configured environment.
fn warn_of_unsent_facts(error: &anyhow::Error) {
    warn(format!(
        "{error:#}; no facts were sent, so run `holdfast doctor`"
    ));
}

fn fingerprint(file: &SavedFile, settings: &Settings) -> String {
    let modified = file
        .modified
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos();
    let size = file.path.metadata().map_or(0, |metadata| metadata.len());
    let service = settings.urls.first().map_or("", |url| url.as_str());
    format!("{modified} {size} {service}")
}

fn remember(cache: &Cache, name: &str, entry: Option<&Entry>, replica: Option<&str>) {
    let stored = cache
        .store(name, entry)
        .and_then(|()| replica.map_or(Ok(()), |url| cache.remember_replica(url)));
    if let Err(error) = stored {
        let dir = cache.dir().display();
        warn(format!(
            "cannot keep the answer in `{dir}` for an outage: {}; check `cache_dir`",
            error.kind()
        ));
    }
}

fn last_answer(name: &str, last: Option<Entry>, outage: client::Error) -> anyhow::Result<String> {
    match last {
        Some(entry) if entry.age() <= Entry::MAX_AGE => {
            let age = humantime::format_duration(Duration::from_secs(entry.age().as_secs()));
            warn(format!(
                "using the stale last answer for `{name}`, {age} old: {outage}"
            ));
            Ok(entry.yaml)
        }
        Some(_) => Err(outage).context(format!(
            "the last answer for `{name}` is more than a day old"
        )),
        None => Err(outage).context(format!("there is no last answer for `{name}`")),
    }
}
