//! Adding, listing, testing and removing webhooks.

use std::collections::BTreeSet;

use reqwest::Url;
use serde_json::json;

use super::delivery::{receiver_of, send};
use crate::engine::names::quoted;
use crate::formats::webhooks::{slack, standard};
use crate::kernel::Transaction;
use crate::service::{Administer, Error, Permit, Redacted, Result, inputs};
use crate::store::{self, Connection, Lock, StoredWebhook};
use crate::wire::events::kinds::{EventData, replaced};
use crate::wire::webhooks::{NewWebhook, Subscription, Webhook, WebhookFormat, WebhookTest};
use crate::wire::{Page, Paging};
use crate::wording::kinds;

const MAX_WEBHOOKS: usize = 50;
const LONGEST_URL: usize = 2000;

/// It gets the events from now on, starting with its own `webhook.added`.
pub(crate) async fn add(
    permit: &Permit<Administer>,
    wanted: NewWebhook,
) -> Result<Redacted<Webhook>> {
    if let Some(doubt) = wanted.kinds.iter().find_map(|kind| kinds::doubt(kind)) {
        return Err(Error::invalid(doubt));
    }
    let kinds = BTreeSet::from_iter(wanted.kinds.iter().map(|it| kinds::plain(it).to_owned()));
    if kinds.is_empty() {
        return Err(Error::invalid("name at least one kind of event"));
    }
    let url = Url::parse(&wanted.url)
        .ok()
        .filter(|it| it.as_str().len() <= LONGEST_URL);
    let url = url.ok_or_else(|| {
        Error::invalid("the URL is not one, or is longer than the limit of 2,000 characters")
    })?;
    receiver_of(&permit.kernel, &url).map_err(|it| {
        Error::invalid(it.cause).remedy("add a prefix to that setting, on every replica")
    })?;
    let (by, key) = (permit.sign(wanted.reason)?, rand::random::<[u8; 32]>());
    let subscription = Subscription {
        name: wanted.name,
        origin: url.origin().ascii_serialization(),
        kinds: kinds.into_iter().collect(),
        format: wanted.format,
    };
    let hook = StoredWebhook {
        shown: Webhook {
            subscription: subscription.clone(),
            created_by: by.actor.clone(),
            created_at: by.at,
            delivered_at: None,
            waiting: 0,
            failures: 0,
            failing_since: None,
            last_error: None,
            next_attempt_at: Some(by.at),
            secret: (wanted.format == WebhookFormat::Standard)
                .then(|| standard::shown_secret(&key)),
        },
        url,
        secret: key.into(),
        cursor: permit.read().await?.last_settled_event().await?,
    };
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    if transaction.connection.webhooks(None, false).await?.len() >= MAX_WEBHOOKS {
        return Err(Error::invalid(
            "there would be more than the limit of 50 webhooks",
        ));
    }
    match transaction.connection.add_webhook(&hook).await {
        Err(store::Error::Duplicate) => {
            let detail = format!("a webhook named `{}` exists", subscription.name);
            return Err(Error::conflict(detail).remedy("remove it first, or choose another name"));
        }
        added => added?,
    }
    transaction.record(
        &EventData::WebhookAdded(replaced(None, Some(subscription))),
        &by,
        None,
    )?;
    transaction.commit().await?;
    Ok(permit.reveal(hook.shown))
}

pub(crate) async fn list(
    permit: &Permit<Administer>,
    paging: &Paging,
) -> Result<Redacted<Page<Webhook>>> {
    let all = permit.read().await?.webhooks(None, true).await?.into_iter();
    let page = inputs::page_by_name(all.map(|it| it.shown), paging, |it| {
        it.subscription.name.as_str()
    });
    Ok(permit.reveal(page?))
}

async fn find(connection: &mut Connection, name: &str) -> Result<StoredWebhook> {
    let missing = || Error::not_found(format!("no webhook is named {}", quoted(name)));
    connection
        .webhooks(Some(name), false)
        .await?
        .pop()
        .ok_or_else(missing)
}

/// A success also ends the pause after failures.
pub(crate) async fn test(permit: &Permit<Administer>, name: &str) -> Result<Redacted<WebhookTest>> {
    let (hook, now) = (find(&mut permit.read().await?, name).await?, permit.now());
    let body = match hook.shown.subscription.format {
        WebhookFormat::Standard => standard::envelope(
            "webhook.test",
            now,
            &json!({"webhook": name, "actor": permit.name()}),
        ),
        WebhookFormat::Slack => slack::message([format!(
            "a test of the webhook {name}, by {}",
            permit.name()
        )]),
    };
    let id = format!("msg_test_{}", now.timestamp_micros());
    let error = send(&permit.kernel, &hook, &id, body)
        .await
        .err()
        .map(|it| it.cause);
    if error.is_none() {
        (permit
            .kernel
            .write(async move |it| it.schedule_webhook(&hook, now).await))
        .await?;
    }
    Ok(permit.reveal(WebhookTest { error }))
}

pub(crate) async fn remove(
    permit: &Permit<Administer>,
    name: &str,
    reason: Option<String>,
) -> Result<()> {
    let by = permit.sign(reason)?;
    let mut transaction = Transaction::without_rules(&permit.kernel, Lock::Nothing).await?;
    let removed = find(&mut transaction.connection, name)
        .await?
        .shown
        .subscription;
    transaction.connection.remove_webhook(name).await?;
    transaction.record(
        &EventData::WebhookRemoved(replaced(Some(removed), None)),
        &by,
        None,
    )?;
    transaction.commit().await.map(drop)
}
