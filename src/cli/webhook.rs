//! `holdfast webhook`: notifications of events.

use anyhow::{anyhow, bail};
use chrono::Utc;
use serde_json::json;

use super::arguments::Reason;
use super::output::list::{Cell, Layout, List};
use super::output::{self, Json, progress, say, time, words};
use super::search;
use crate::client::{Client, Method, Request};
use crate::engine::names::WebhookName;
use crate::wire::webhooks::{NewWebhook, Webhook, WebhookFormat, WebhookTest};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send events to a URL from now on, and print the signing secret once
    #[command(
        after_help = "The URL must start with one of the server's `webhooks.allow` prefixes.

Examples:
  holdfast webhook add on-call https://chat.example.com/hooks/abc --format slack --kind node.failing rollout.halted
  (umask 077; holdfast webhook add cmdb https://cmdb.example.com/holdfast --kind node.moved --kind pin > cmdb.secret)"
    )]
    Add(AddArgs),
    /// List the webhooks, and how their delivery is going
    #[command(after_help = "Examples:\n  holdfast webhook list")]
    List(Layout),
    /// Send a test message now; a success also ends the pause after failures
    #[command(after_help = "Examples:\n  holdfast webhook test on-call")]
    Test {
        /// The name, as `list` shows it
        name: WebhookName,
        #[command(flatten)]
        json: Json,
    },
    /// Remove a webhook, and drop what it has not delivered
    #[command(after_help = "Examples:\n  holdfast webhook remove cmdb --reason retired")]
    Remove {
        /// The name, as `list` shows it
        name: WebhookName,
        #[command(flatten)]
        reason: Reason,
        #[command(flatten)]
        json: Json,
    },
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// A name for `list`, the log and the metric
    name: WebhookName,
    /// Where to post
    #[arg(value_name = "URL")]
    receiver: String,
    /// Kinds of event such as `pin.set`, or families such as `pin`
    #[arg(long, short, required = true, num_args = 1.., value_delimiter = ',')]
    kind: Vec<String>,
    /// What the receiver expects
    #[arg(long, value_enum, default_value_t)]
    format: WebhookFormat,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    match command {
        Command::Add(args) => add(args, client).await,
        Command::List(layout) => list(layout, client).await,
        Command::Test { name, json } => {
            let request = Request::api(Method::POST, &["webhooks", name.as_str(), "test"])?;
            let outcome: WebhookTest = progress::during("sending", client.json(request)).await?;
            if json.wanted {
                output::json(&outcome)?;
            }
            match outcome.error {
                Some(error) => bail!("the test of `{name}` failed: {error}"),
                None if json.wanted => Ok(()),
                None => Ok(say!("The receiver of {name} took the test message.")?),
            }
        }
        Command::Remove { name, reason, json } => {
            let request = Request::api(Method::DELETE, &["webhooks", name.as_str()])?;
            client
                .send(request.optional_query("reason", reason.text))
                .await?;
            match json.wanted {
                true => output::json(&json!({"removed": name})),
                false => Ok(say!("Removed the webhook {name}.")?),
            }
        }
    }
}

async fn add(args: AddArgs, client: &Client) -> anyhow::Result<()> {
    let wanted = NewWebhook {
        name: args.name,
        url: args.receiver,
        kinds: args.kind,
        format: args.format,
        reason: args.reason.text,
    };
    let added: Webhook = client
        .json(Request::api(Method::POST, &["webhooks"])?.json(&wanted)?)
        .await?;
    let (name, kinds) = (&wanted.name, words::joined(&added.subscription.kinds));
    let sentence = format!(
        "The webhook {name} now sends {kinds} to {}.",
        added.subscription.origin
    );
    let printed = match &added.secret {
        _ if args.json.wanted => output::json(&added),
        Some(secret) => {
            output::note(format!("{sentence} Its secret is shown only this once."));
            say!("{secret}").map_err(Into::into)
        }
        None => return Ok(say!("{sentence}")?),
    };
    printed.map_err(|error| {
        anyhow!(
            "the webhook was added, but cannot be printed: {error}; remove it, and add it again"
        )
    })
}

fn state(hook: &Webhook) -> String {
    let (Some(since), Some(error)) = (hook.failing_since, &hook.last_error) else {
        return "ok".to_owned();
    };
    match hook.next_attempt_at {
        None => format!("stopped until a test succeeds: {error}"),
        Some(_) => format!("failing since {}: {error}", time::both(since, Utc::now())),
    }
}

async fn list(layout: Layout, client: &Client) -> anyhow::Result<()> {
    let headings = [
        "name",
        "to",
        "format",
        "kinds",
        "delivered",
        "waiting",
        "state",
    ];
    let mut list = List::new(layout.format(), headings);
    search::each(
        client,
        Request::api(Method::GET, &["webhooks"])?,
        None,
        |hook: Webhook| {
            let cells = [
                Cell::text(&hook.subscription.name),
                Cell::text(&hook.subscription.origin),
                Cell::text(hook.subscription.format.as_str()),
                Cell::text(words::joined(&hook.subscription.kinds)),
                Cell::relative(hook.delivered_at),
                Cell::text(hook.waiting),
                Cell::text(state(&hook)),
            ];
            list.push(&hook, cells)
        },
    )
    .await?;
    list.finish("There are no webhooks.")
}
