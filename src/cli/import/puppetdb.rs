//! `holdfast import puppetdb`: the facts of every active node.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::tally::Tally;
use super::terms::Terms;
use super::upload::{self, Found};
use crate::cli::exit::{Exit, warn};
use crate::cli::output::progress::Progress;
use crate::cli::{arguments, compiler};
use crate::client::{Client, Fetched, PuppetDb, Settings};

const EXAMPLES: &str = "Over HTTPS it shows this host's Puppet certificate, or the one that `--ssldir` or `--cert-file` names.

Examples:
  holdfast import puppetdb https://puppetdb.example.com:8081
  holdfast import puppetdb http://localhost:8080 --since 2h";

const TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A node that is deactivated meanwhile shifts the pages, so each page repeats the end of the one before.
const MAX_OVERLAP: usize = 5;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// PuppetDB's address
    #[arg(value_name = "URL")]
    address: String,
    /// Only facts that PuppetDB got after this time, such as `2h` or `2026-01-05 18:00` (UTC)
    #[arg(long, value_name = "TIME", value_parser = arguments::resolved_time)]
    since: Option<DateTime<Utc>>,
    /// Nodes a request
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=5000))]
    page_size: u16,
    /// How often to try a failed request again, with growing pauses
    #[arg(long, value_name = "N", default_value_t = 5)]
    retries: u8,
    /// The ssldir to use for PuppetDB, if it is not the one used for holdfast
    #[arg(long, value_name = "DIR")]
    puppetdb_ssldir: Option<PathBuf>,
    /// Which certificate to show PuppetDB, if that ssldir holds several
    #[arg(long, value_name = "NAME")]
    puppetdb_certname: Option<String>,
}

impl Args {
    async fn page(&self, puppetdb: &PuppetDb, offset: usize) -> anyhow::Result<Vec<Fetched>> {
        let (mut pause, mut retries) = (FIRST_PAUSE, self.retries);
        loop {
            match puppetdb
                .page(offset, self.page_size.into(), self.since)
                .await
            {
                Err(error) if error.may_pass() && retries > 0 => {
                    warn(format!(
                        "{error}; trying again in {}",
                        humantime::format_duration(pause)
                    ));
                    tokio::time::sleep(pause).await;
                    (pause, retries) = (LONGEST_PAUSE.min(pause * 2), retries - 1);
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

pub async fn run(
    args: Args,
    terms: &Terms,
    client: &Client,
    settings: &Settings,
) -> anyhow::Result<Exit> {
    let timeout = settings.timeout.unwrap_or(TIMEOUT);
    let (ssldir, certname) = (args.puppetdb_ssldir.clone(), args.puppetdb_certname.clone());
    let certificates = compiler::puppet_certificates(settings, ssldir, certname);
    let puppetdb = PuppetDb::new(&args.address, certificates, timeout)?;
    let mut tally = Tally::of("facts");
    match copy(&args, &puppetdb, terms, client, &mut tally).await {
        Ok(()) => tally.finish(terms),
        Err(error) => Err(tally.interrupted(error)),
    }
}

async fn copy(
    args: &Args,
    puppetdb: &PuppetDb,
    terms: &Terms,
    client: &Client,
    tally: &mut Tally,
) -> anyhow::Result<()> {
    let size = usize::from(args.page_size);
    let (overlap, progress) = (MAX_OVERLAP.min(size / 2), Progress::start());
    let (mut offset, mut previous) = (0, HashSet::new());
    loop {
        let message = format!("importing, {} nodes so far", tally.read);
        let page = progress
            .step(message.clone(), args.page(puppetdb, offset))
            .await?;
        let names: HashSet<String> = page
            .iter()
            .map(|fetched| fetched.certname.clone())
            .collect();
        anyhow::ensure!(
            page.len() < size || names != previous,
            "PuppetDB sent the same page twice; check that a proxy does not drop `offset`"
        );
        if offset > 0 && overlap > 0 && names.is_disjoint(&previous) {
            warn(
                "PuppetDB's list of nodes changed meanwhile, so some may be missed; run this again",
            );
        }
        let (is_last, read_at) = (page.len() < size, Instant::now());
        let new = page
            .into_iter()
            .filter(|fetched| !previous.contains(&fetched.certname));
        let found = new.map(|Fetched { certname, report }| Found {
            place: certname,
            report,
            read_at,
        });
        let sending = upload::send(client, terms, ("facts", "PuppetDB"), found.collect());
        tally.add(progress.step(message, sending).await?);
        if is_last {
            return Ok(());
        }
        (offset, previous) = (offset + size - overlap, names);
    }
}
