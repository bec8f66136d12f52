//! Delivers events in order, and at least once: a webhook's cursor moves only after its receiver has said yes.
//!
//! Each webhook is a job of its own, and holds no connection while it waits, so a dead receiver delays nothing else.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;

use crate::engine::redact::Sensitive;
use crate::formats::webhooks::{slack, standard};
use crate::kernel::Kernel;
use crate::kernel::jobs::under_lease;
use crate::kernel::receivers::{Failure, Receivers};
use crate::service::{Redact, Result};
use crate::store::{Bounds, EventQuery, StoredWebhook};
use crate::wire::events::{Event, Order};
use crate::wire::webhooks::WebhookFormat;

const INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(3600);
/// A burst is over after this long without an event.
const QUIET: TimeDelta = TimeDelta::seconds(5);
/// No event waits longer for its burst to end.
const LONGEST_BURST: TimeDelta = TimeDelta::minutes(2);
const EVENTS_A_MESSAGE: usize = 100_000;
const EVENTS_AT_ONCE: usize = 250;
/// Every webhook may hold a page while its receiver hangs.
const PAGE_WEIGHT: usize = 1 << 20;

pub(super) fn receiver_of<'a>(
    kernel: &'a Kernel,
    url: &Url,
) -> std::result::Result<&'a Receivers, Failure> {
    let receivers = kernel.receivers.get().filter(|it| it.allows(url));
    receivers.ok_or_else(|| {
        Failure::new("the URL starts with none of the prefixes in `webhooks.allow`".to_owned())
    })
}

pub(super) async fn send(
    kernel: &Kernel,
    hook: &StoredWebhook,
    id: &str,
    body: String,
) -> std::result::Result<(), Failure> {
    receiver_of(kernel, &hook.url)?.send(hook, id, body).await
}

/// Never returns.
pub(crate) async fn run(kernel: &Kernel) {
    let (mut running, mut busy) = (FuturesUnordered::new(), HashSet::new());
    let mut looking = Box::pin(due(kernel));
    loop {
        tokio::select! {
            Some(name) = running.next() => drop(busy.remove(&name)),
            found = &mut looking => {
                let (names, last) = found.unwrap_or_else(|error| {
                    tracing::warn!(%error, "cannot look for webhooks' events");
                    Default::default()
                });
                let names = names.into_iter().filter(|name| busy.insert(name.clone()));
                running.extend(names.map(|name| work(kernel, name, last)));
                looking.set(due(kernel));
            }
        }
    }
}

/// After a pause, the webhooks to work on, and the last event that they may take.
async fn due(kernel: &Kernel) -> Result<(Vec<String>, i64)> {
    tokio::time::sleep(INTERVAL).await;
    if !kernel.is_ready().await {
        return Ok(Default::default());
    }
    let looking = async {
        let mut connection = kernel.read().await?;
        match connection.due_webhooks().await? {
            none if none.is_empty() => Ok((none, 0)),
            names => Ok((names, connection.last_settled_event().await?)),
        }
    };
    kernel.unless_outage(looking).await?
}

async fn work(kernel: &Kernel, name: String, last: i64) -> String {
    let working = async {
        let job = format!("webhook {name}");
        kernel.read().await?.queue_job(&job).await?;
        under_lease(kernel, &job, deliver(kernel, &name, last)).await
    };
    if let Err(error) = kernel.unless_outage(working).await.flatten() {
        tracing::warn!(%error, webhook = name, "background work failed");
    }
    name
}

/// One webhook's way through the events up to `last`.
struct Courier<'a> {
    kernel: &'a Kernel,
    hook: StoredWebhook,
    last: i64,
    hidden: Sensitive,
}

async fn deliver(kernel: &Kernel, name: &str, last: i64) -> Result<()> {
    let mut connection = kernel.read().await?;
    let (_, now) = connection.rules_stamp().await?;
    // Another replica may have tried it since it was found to be due.
    let is_due = |it: &StoredWebhook| {
        it.cursor < last && it.shown.next_attempt_at.is_some_and(|at| at <= now)
    };
    let Some(hook) = connection
        .webhooks(Some(name), false)
        .await?
        .pop()
        .filter(is_due)
    else {
        return Ok(());
    };
    let hidden = Sensitive::new(connection.sensitive_patterns().await?);
    drop(connection);
    let mut courier = Courier {
        kernel,
        hook,
        last,
        hidden,
    };
    match courier.hook.shown.subscription.format {
        WebhookFormat::Standard => courier.send_each().await,
        WebhookFormat::Slack => courier.send_digest(now).await,
    }
}

impl Courier<'_> {
    /// The wanted events beyond an id, as a viewer would see them.
    async fn events(&self, order: Order, after: Option<i64>, count: usize) -> Result<Vec<Event>> {
        let kinds = self
            .hook
            .shown
            .subscription
            .kinds
            .iter()
            .map(String::as_str)
            .collect();
        let query = EventQuery {
            kinds,
            order,
            after,
            count,
            ..EventQuery::default()
        };
        let (_turn, mut room) = (self.kernel.memory.read().await, PAGE_WEIGHT);
        let mut events = self
            .kernel
            .read()
            .await?
            .events_within(
                &query,
                Bounds {
                    last: self.last,
                    ..Bounds::default()
                },
                &mut room,
            )
            .await?;
        events
            .iter_mut()
            .for_each(|event| event.redact(&self.hidden));
        Ok(events)
    }

    async fn send_each(&mut self) -> Result<()> {
        loop {
            let events = self
                .events(Order::Oldest, Some(self.hook.cursor), EVENTS_AT_ONCE)
                .await?;
            if events.is_empty() {
                return self.advance(self.last, false).await.map(drop);
            }
            let messages = Vec::from_iter(
                events
                    .into_iter()
                    .map(|it| (it.id, standard::id(&it), standard::body(&it))),
            );
            for (event, id, body) in messages {
                if !self.send(event, &id, body).await? {
                    return Ok(());
                }
            }
        }
    }

    async fn send_digest(&mut self, now: DateTime<Utc>) -> Result<()> {
        let Some(first) = self
            .events(Order::Oldest, Some(self.hook.cursor), 1)
            .await?
            .pop()
        else {
            return self.advance(self.last, false).await.map(drop);
        };
        let latest = self
            .events(Order::Newest, None, 1)
            .await?
            .pop()
            .map_or(first.at, |it| it.at);
        let ready = (latest + QUIET).min(first.at + LONGEST_BURST);
        if ready > now {
            return Ok(self
                .kernel
                .read()
                .await?
                .schedule_webhook(&self.hook, ready)
                .await?);
        }
        let (mut digest, mut through) = (slack::Digest::default(), self.hook.cursor);
        while digest.count < EVENTS_A_MESSAGE {
            let events = self
                .events(Order::Oldest, Some(through), EVENTS_AT_ONCE)
                .await?;
            let Some(end) = events.last() else { break };
            through = end.id;
            events.iter().for_each(|event| digest.add(event));
        }
        self.send(through, "", digest.body()).await.map(drop)
    }

    /// Sends what covers the events up to `through`, and says whether to go on.
    async fn send(&mut self, through: i64, id: &str, body: String) -> Result<bool> {
        let Err(failure) = send(self.kernel, &self.hook, id, body).await else {
            return self.advance(through, true).await;
        };
        let (name, failures) = (&self.hook.shown.subscription.name, self.hook.shown.failures);
        tracing::warn!(webhook = %name, cause = failure.cause, "a delivery failed");
        let own = INTERVAL.mul_f64(2_f64.powi(failures.min(20)) * rand::random_range(1.0..1.25));
        let asked = failure
            .retry_after
            .unwrap_or_default()
            .min(LONGEST_ASKED_PAUSE);
        let pause = (!failure.is_gone).then_some(own.min(LONGEST_PAUSE).max(asked));
        self.kernel
            .read()
            .await?
            .fail_webhook(&self.hook, &failure.cause, pause)
            .await?;
        Ok(false)
    }

    /// Says whether the webhook is still this courier's.
    async fn advance(&mut self, to: i64, has_delivered: bool) -> Result<bool> {
        let is_ours = self
            .kernel
            .read()
            .await?
            .advance_webhook(&self.hook, to, has_delivered)
            .await?;
        (self.hook.cursor, self.hook.shown.failures) = (to, 0);
        Ok(is_ours)
    }
}
