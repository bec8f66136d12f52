//! Webhooks.

use askama::Template;
use chrono::{DateTime, Utc};

use super::page::{Done, Register, SENT_TWICE, everything, paging, require_seen};
use crate::console::fields::Fields;
use crate::console::flash::is_double_click;
use crate::console::parts::When;
use crate::service::webhooks::manage;
use crate::service::{Administer, Error, Permit, Result};
use crate::wire::webhooks::{NewWebhook, Webhook, WebhookFormat};

pub struct Webhooks;

#[derive(Template)]
#[template(path = "admin_webhooks.html", config = "src/console/askama.toml")]
struct List<'a> {
    hooks: Vec<Webhook>,
    now: DateTime<Utc>,
    fields: &'a Fields,
}

async fn add(
    permit: &Permit<Administer>,
    fields: &Fields,
    found: Option<&Webhook>,
) -> Result<Done> {
    let kinds = fields
        .text("kinds")
        .split([',', ' '])
        .filter(|it| !it.is_empty());
    let wanted = NewWebhook {
        name: fields.text("name").parse()?,
        url: fields.text("url").to_owned(),
        kinds: kinds.map(str::to_owned).collect(),
        format: if fields.text("format") == "slack" {
            WebhookFormat::Slack
        } else {
            WebhookFormat::Standard
        },
        reason: fields.given("reason"),
    };
    let is_repeated = |it: &Webhook| {
        it.subscription.kinds == wanted.kinds
            && is_double_click(permit, &it.created_by, it.created_at)
    };
    if found.is_some_and(is_repeated) {
        manage::remove(permit, wanted.name.as_str(), Some(SENT_TWICE.to_owned())).await?;
    }
    let sentence = format!("Added the webhook {}.", wanted.name);
    Ok(
        match manage::add(permit, wanted).await?.into_inner().secret {
            Some(secret) => Done::Secret(sentence + " This secret signs its messages.", secret),
            None => Done::Said(sentence),
        },
    )
}

impl Register for Webhooks {
    const TAB: usize = 2;

    async fn list(
        permit: &Permit<Administer>,
        fields: &Fields,
    ) -> Result<(askama::Result<String>, Option<String>)> {
        let page = manage::list(permit, &paging(fields)).await?.into_inner();
        Ok((
            List {
                hooks: page.items,
                now: permit.now(),
                fields,
            }
            .render(),
            page.next,
        ))
    }

    async fn act(permit: &Permit<Administer>, fields: &Fields) -> Result<Done> {
        let name = fields.text("name");
        let all = manage::list(permit, &everything()).await?;
        let found = all
            .items
            .iter()
            .find(|it| it.subscription.name.as_str() == name);
        if fields.text("action") == "add" {
            return add(permit, fields, found).await;
        }
        if fields.text("action") == "remove" {
            if let Some(hook) = found {
                require_seen(fields, hook.created_at)?;
                manage::remove(permit, name, fields.given("reason")).await?;
            }
            return Ok(Done::Said(format!("The webhook {name} is removed.")));
        }
        match manage::test(permit, name).await?.into_inner().error {
            Some(error) => Err(Error::invalid(format!(
                "the test of `{name}` failed: {error}"
            ))),
            None => Ok(Done::Said(format!(
                "The receiver of {name} took the test message."
            ))),
        }
    }
}
