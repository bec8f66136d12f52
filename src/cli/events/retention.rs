//! `holdfast events retention`.

use chrono::TimeDelta;

use crate::cli::arguments::Reason;
use crate::cli::exit;
use crate::cli::output::{self, Json, prompt, say, time};
use crate::client::{Client, Method, Request};
use crate::wire::events::Retention;

const EXAMPLES: &str = "Examples:
  holdfast events retention
  holdfast events retention 400d --yes --reason 'audits look back one year'
  holdfast events retention forever";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Keep events for this long, such as `400d`, or `forever`; without it, show the setting
    #[arg(value_name = "DURATION", value_parser = parse)]
    retention: Option<Retention>,
    #[command(flatten)]
    reason: Reason,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    json: Json,
}

fn parse(text: &str) -> Result<Retention, String> {
    let seconds = match humantime::parse_duration(text).map(|time| time.as_secs().try_into()) {
        Ok(Ok(seconds)) => Some(seconds),
        _ if text == "forever" => None,
        _ => return Err("write a number and a unit, such as `400d`, or `forever`".to_owned()),
    };
    Ok(Retention { seconds })
}

fn length(retention: Retention) -> String {
    let span = retention.seconds.and_then(TimeDelta::try_seconds);
    span.map_or("ever".to_owned(), time::span)
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let route = |method| Request::api(method, &["events", "retention"]);
    let request = match args.retention {
        None => route(Method::GET)?,
        Some(new) => {
            if new.seconds.is_some() && !args.yes {
                if !prompt::is_possible() {
                    return Err(exit::usage(
                        "this deletes older events, and there is no terminal to ask on; add `--yes`",
                    ));
                }
                prompt::confirm(&format!(
                    "Delete events older than {}, now and from now on?",
                    length(new)
                ))?;
            }
            route(Method::PUT)?
                .optional_query("reason", args.reason.text)
                .json(&new)?
        }
    };
    let retention: Retention = client.json(request).await?;
    match args.json.wanted {
        true => output::json(&retention),
        false => Ok(say!("Events are kept for {}.", length(retention))?),
    }
}
