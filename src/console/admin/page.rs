//! What the admins' pages share: their tabs, and how a form's outcome is shown.

use askama::Template;
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::response::Response;
use chrono::{DateTime, Utc};

use crate::console::fields::{Fields, Form};
use crate::console::flash::{self, Flash};
use crate::console::frame::Frame;
use crate::console::parts::{Notice, Pager, Tabs};
use crate::service::{Administer, Error, ErrorKind, Permit, Result};
use crate::wire::{MAX_PAGE_SIZE, Paging};

const TABS: [(&str, &str); 3] = [
    ("Tokens", "/console/admin/tokens"),
    ("Sign-in grants", "/console/admin/grants"),
    ("Webhooks", "/console/admin/webhooks"),
];
const PAGE_SIZE: usize = 200;
/// The reason for replacing what the first click of a double click made.
pub const SENT_TWICE: &str = "the form was sent twice, and the first secret was never shown";

/// What a form has done.
pub enum Done {
    Said(String),
    /// With the sentence before it.
    Secret(String, String),
}

/// A list of things, with forms to add and remove them.
pub trait Register: 'static {
    const TAB: usize;

    /// The list's HTML, and the cursor of its next page. `fields` fills the form that adds.
    fn list(
        permit: &Permit<Administer>,
        fields: &Fields,
    ) -> impl Future<Output = Result<(askama::Result<String>, Option<String>)>> + Send;
    fn act(
        permit: &Permit<Administer>,
        fields: &Fields,
    ) -> impl Future<Output = Result<Done>> + Send;
}

#[derive(Template)]
#[template(path = "admin.html", config = "src/console/askama.toml")]
struct Page {
    tabs: Tabs,
    secret: Option<(String, String)>,
    notice: Option<Notice>,
    content: String,
    pager: Pager,
}

pub fn paging(fields: &Fields) -> Paging {
    Paging {
        limit: Some(PAGE_SIZE),
        cursor: fields.given("cursor"),
    }
}

pub fn everything() -> Paging {
    Paging {
        limit: Some(MAX_PAGE_SIZE),
        cursor: None,
    }
}

/// Refuses a form about something that has been replaced since its page was shown.
pub fn require_seen(fields: &Fields, created_at: DateTime<Utc>) -> Result<()> {
    if fields.instant("seen")? == Some(created_at) {
        return Ok(());
    }
    let detail = "that has been replaced since the page was shown, so nothing was changed";
    Err(Error::new(ErrorKind::PolicyChanged, detail).remedy("look at the list again"))
}

async fn show<R: Register>(
    permit: &Permit<Administer>,
    fields: &Fields,
    flash: Flash,
    outcome: Result<Option<(String, String)>>,
) -> Result<Response> {
    let ((open, address), (content, next)) = (TABS[R::TAB], R::list(permit, fields).await?);
    let page = Page {
        tabs: Tabs {
            all: TABS
                .map(|(name, address)| (name, address.to_owned()))
                .into(),
            open,
        },
        secret: outcome.clone().ok().flatten(),
        notice: outcome.as_ref().err().map(Notice::of),
        content: content.map_err(Error::internal)?,
        pager: Pager::new(address, &[], fields.has("cursor"), next),
    };
    let mut response = Frame::new(permit, "Admin", open)
        .after(flash)
        .refusing(&page, outcome.err())?;
    // No browser may keep a new secret, or a webhook's URL.
    (response.headers_mut()).insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

pub async fn list<R: Register>(
    permit: Permit<Administer>,
    fields: Fields,
    flash: Flash,
) -> Result<Response> {
    show::<R>(&permit, &fields, flash, Ok(None)).await
}

pub async fn submit<R: Register>(permit: Permit<Administer>, fields: Form) -> Result<Response> {
    let outcome = match R::act(&permit, &fields).await {
        Ok(Done::Said(message)) => return Ok(flash::done(TABS[R::TAB].1, message)),
        Ok(Done::Secret(sentence, secret)) => Ok(Some((sentence, secret))),
        Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
        Err(error) => Err(error),
    };
    let (is_kept, blank) = (
        outcome.is_err() && fields.text("action") == "add",
        Fields::default(),
    );
    show::<R>(
        &permit,
        if is_kept { &fields } else { &blank },
        Flash(None),
        outcome,
    )
    .await
}
