//! `holdfast cache refresh`: brings this compiler's last answers up to date with what other compilers were told.

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::compiler::{self, CacheFolder, Folders};
use super::output::{Json, say};
use crate::client::{self, Ask, Cache, Client, Entry, Method, Request, Settings};

/// Low, so that a refresh does not slow down agents' requests.
const CONCURRENT_REQUESTS: usize = 4;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace each kept answer by the last one that any compiler got; no node checks in or moves
    #[command(after_help = "Examples:\n  holdfast cache refresh --cache-dir /var/cache/holdfast")]
    Refresh {
        #[command(flatten)]
        cache: CacheFolder,
        #[command(flatten)]
        json: Json,
    },
}

#[derive(PartialEq)]
enum Outcome {
    Unchanged,
    Updated,
    Removed,
    Skipped,
}

pub async fn run(command: Command, connection: &client::Options) -> anyhow::Result<()> {
    let Command::Refresh { cache, json } = command;
    let folders = Folders {
        facts_dir: None,
        cache,
    };
    let settings = Settings::load(&folders.options(connection))?;
    let cache = compiler::cache(&settings)?;
    let client = Client::new(&settings)?;
    // Under a wrong URL every node is "not found", which would empty the cache.
    client
        .json::<serde_json::Value>(Request::new(Method::GET, &["whoami"])?)
        .await?;

    let names = cache
        .names()
        .with_context(|| format!("cannot list `{}`", cache.dir().display()))?;
    let refreshes = stream::iter(&names).map(|name| refresh(&client, &cache, name));
    let outcomes: Vec<Outcome> = refreshes
        .buffer_unordered(CONCURRENT_REQUESTS)
        .try_collect()
        .await?;

    let count = |kind| outcomes.iter().filter(|outcome| **outcome == kind).count();
    let updated = count(Outcome::Updated);
    let removed = count(Outcome::Removed);
    let unchanged = count(Outcome::Unchanged);
    if json.wanted {
        say!(r#"{{"updated":{updated},"removed":{removed},"unchanged":{unchanged}}}"#)?;
    } else {
        say!("{updated} updated, {removed} removed, {unchanged} unchanged")?;
    }
    Ok(())
}

async fn refresh(client: &Client, cache: &Cache, name: &str) -> anyhow::Result<Outcome> {
    let Some(seen) = cache.load(name) else {
        return Ok(Outcome::Skipped);
    };
    let entry = match client.ask(name, Ask::Last).await {
        Ok(answer) => Some(Entry::new(answer.yaml, seen.sent_facts.clone())),
        Err(client::Error::Refused(problem))
            if problem.status == 404 && !problem.kind.is_empty() =>
        {
            None
        }
        Err(error) => return Err(error).context(format!("stopped at `{name}`")),
    };
    let stored = cache
        .store_if_unchanged(name, &seen, entry.as_ref())
        .with_context(|| format!("cannot write to `{}`", cache.dir().display()))?;
    Ok(match entry {
        None if stored => Outcome::Removed,
        Some(entry) if stored && entry.yaml != seen.yaml => Outcome::Updated,
        _ => Outcome::Unchanged,
    })
}
