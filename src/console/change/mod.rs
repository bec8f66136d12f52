//! Pinning, freezing, releasing and labelling, for one node or many. A change applies only to the state that a page showed.

mod form;
mod inputs;
mod review;

use axum::response::Response;
use form::request;
pub use form::{Deed, ends};
pub use inputs::Inputs;
use review::Review;

use super::fields::{Fields, Form, Named};
use super::flash;
use super::frame::Frame;
use super::parts::Number;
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

/// Whether the node is as asked, but for an end that a repeated form would put a moment later.
fn is_done(permit: &Permit<Read>, deed: Deed, item: &NodeChange) -> bool {
    let repeats_pin = item
        .former_pin
        .as_ref()
        .zip(item.pin.as_ref())
        .is_some_and(|(old, new)| {
            (&old.environment, &old.reason) == (&new.environment, &new.reason)
                && flash::is_double_click(permit, &old.owner, old.created_at)
        });
    // A freeze that its owner replaces keeps its time.
    let repeats_freeze = (item.overrides.freeze.as_ref()).is_some_and(|it| {
        item.before == item.after && flash::is_double_click(permit, &it.owner, it.created_at)
    });
    !item.changed || (deed == Deed::Pin && repeats_pin) || (deed == Deed::Freeze && repeats_freeze)
}

fn finish(fields: &Fields, deed: Deed, count: usize) -> Result<Response> {
    let message = match count {
        0 => "That had already been done.".to_owned(),
        count => format!(
            "{} {}. {}",
            deed.past(),
            Number(count as u64).of("node"),
            deed.sequel()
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
                Ok(report) if report.items.iter().all(|it| is_done(permit, deed, it)) => {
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
