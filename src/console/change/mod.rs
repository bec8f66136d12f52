//! Pinning, freezing, releasing and labelling, for one node or many. A change applies only to the state that a page showed.

mod form;
mod inputs;
mod review;

use axum::response::Response;
use chrono::{DateTime, Utc};
use form::request;
pub use form::{Deed, ends};
pub use inputs::Inputs;
use review::Review;

use super::fields::{Fields, Form, Named};
use super::flash;
use super::frame::Frame;
use super::parts::Number;
use crate::engine::node::Pin;
use crate::engine::overrides::ScheduledPin;
use crate::service::nodes::changes::change_nodes;
use crate::service::{Error, ErrorKind, Operate, Permit, Read, Result};
use crate::wire::nodes::changes::{ChangeReport, ChangeRequest, NodeChange};

async fn dry_run(operator: &Permit<Operate>, request: ChangeRequest) -> Result<ChangeReport> {
    let request = ChangeRequest {
        dry_run: true,
        states: Default::default(),
        ..request
    };
    let report = change_nodes(operator, request).await?.into_inner();
    match report.items.is_empty() {
        true => Err(Error::invalid("no node matches any more").remedy("search again")),
        false => Ok(report),
    }
}

/// Whether the node is as asked, but for times that a repeated form would put a moment later.
fn is_done(deed: Deed, item: &NodeChange) -> bool {
    let Some(old) = item.former.as_deref().filter(|_| item.changed) else {
        return !item.changed;
    };
    let is_near = |one: Option<DateTime<Utc>>, other: Option<DateTime<Utc>>| {
        one.zip(other).map_or(one == other, |(one, other)| {
            (one - other).abs() < flash::DOUBLE_CLICK
        })
    };
    let is_alike = |(old, new): (Option<Pin>, Option<Pin>)| match (&old, &new) {
        (Some(old), Some(new)) => {
            (&old.environment, &old.owner, &old.reason)
                == (&new.environment, &new.owner, &new.reason)
                && is_near(Some(old.created_at), Some(new.created_at))
                && is_near(old.expires_at, new.expires_at)
        }
        _ => old == new,
    };
    let (was, is) = (&old.overrides, &item.overrides);
    let [was_scheduled, is_scheduled] =
        [was, is].map(|it| it.scheduled_pin.as_ref().map(ScheduledPin::begun));
    match (deed, &was.freeze, &is.freeze) {
        (Deed::Pin, ..) => {
            was.until_deleted == is.until_deleted
                && is_alike((old.pin.clone(), item.pin.clone()))
                && is_alike((was_scheduled, is_scheduled))
        }
        (Deed::Freeze, Some(old), Some(new)) => {
            (&old.owner, &old.reason) == (&new.owner, &new.reason)
                && is_near(old.expires_at, new.expires_at)
        }
        _ => false,
    }
}

fn finish(fields: &Fields, deed: Deed, count: usize) -> Result<Response> {
    let message = match count {
        0 => "That had already been done.".to_owned(),
        count => format!(
            "{} {}. {}",
            deed.past(),
            Number(count as u64).of("node"),
            form::sequel(fields, deed)
        ),
    };
    Ok(flash::done(&form::origin(fields)?, message))
}

async fn carry_out(
    permit: &Permit<Read>,
    operator: &Permit<Operate>,
    fields: &Fields,
    deed: Deed,
) -> Result<Response> {
    let attempt = async |is_confirmed| {
        let request = request(fields, deed, permit.now())?;
        match is_confirmed {
            true => Ok(change_nodes(operator, request).await?.into_inner()),
            false => dry_run(operator, request).await,
        }
    };
    let (report, error) = match fields.has("ask") && deed.has_inputs() {
        true => (None, None),
        false => match attempt(fields.has("confirm")).await {
            Ok(report) if report.dry_run => (Some(report), None),
            Ok(report) => {
                return finish(
                    fields,
                    deed,
                    report.items.iter().filter(|it| it.changed).count(),
                );
            }
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            // A new review shows the state as it is now.
            Err(error) if error.kind == ErrorKind::PolicyChanged => match attempt(false).await {
                Ok(report) if report.items.iter().all(|it| is_done(deed, it)) => {
                    return finish(fields, deed, 0);
                }
                Ok(report) => (Some(report), Some(error)),
                Err(refusal) => (None, Some(refusal)),
            },
            Err(error) => (None, Some(error)),
        },
    };
    let inputs = Inputs::blank(permit, deed).await?.filled(fields);
    let review = Review::new(
        fields,
        inputs,
        report.as_ref(),
        error.as_ref(),
        permit.now(),
    )?;
    Frame::new(permit, "Nodes", &review.heading).refusing(&review, error)
}

pub async fn submit(
    permit: Permit<Read>,
    operator: Permit<Operate>,
    fields: Form,
) -> Result<Response> {
    let deed = Deed::named(fields.text("action"))?;
    carry_out(&permit, &operator, &fields, deed).await
}

/// For the addresses `…/unpin` and `…/release` of one node.
pub async fn submit_for_node(
    deed: Deed,
    (permit, operator, Named(name), fields): (Permit<Read>, Permit<Operate>, Named, Form),
) -> Result<Response> {
    let named = ["name", "node"]
        .into_iter()
        .fold(Fields::clone(&fields), |all, it| {
            all.with(it, name.as_str())
        });
    carry_out(&permit, &operator, &named.with("confirm", "1"), deed).await
}

/// Whether the visitor may do this to the node as it is now. Only a dry run knows all that a scope asks for.
pub async fn is_allowed(permit: &Permit<Read>, deed: Deed, name: &str) -> bool {
    let attempt = async {
        let request = request(&Fields::default().with("name", name), deed, permit.now())?;
        dry_run(&(**permit).clone().permit()?, request).await
    };
    attempt.await.is_ok()
}
