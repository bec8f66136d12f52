//! What all pages share: the navigation, the headers that confine them, and the way they refuse.

use std::sync::LazyLock;

use askama::Template;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, SET_COOKIE,
    X_FRAME_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::flash::{self, Flash};
use super::parts::Notice;
use super::state::SIGN_IN;
use crate::service::{Caller, Error, ErrorKind, Result};

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HTML: &str = "text/html; charset=utf-8";
const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css"),
    include_str!("assets/charts.css")
);
/// In the style sheet's address, so that browsers can keep it until it changes.
static STYLE_STAMP: LazyLock<String> = LazyLock::new(|| hex::encode(&Sha256::digest(STYLE)[..6]));

const SECTIONS: [(&str, &str); 7] = [
    ("Overview", "/console"),
    ("Nodes", "/console/nodes"),
    ("Environments", "/console/environments"),
    ("Roll-outs", "/console/rollouts"),
    ("Policy", "/console/policy"),
    ("Audit", "/console/audit"),
    ("Admin", "/console/admin/tokens"),
];

pub struct Frame<'a> {
    title: &'a str,
    section: &'a str,
    visitor: Option<&'a Caller>,
    done: Option<String>,
}

#[derive(Template)]
#[template(path = "frame.html", config = "src/console/askama.toml")]
struct Framed<'a> {
    frame: Frame<'a>,
    /// Each with its address, and whether the page is in it.
    sections: Vec<(&'static str, &'static str, bool)>,
    style_stamp: &'static str,
    content: String,
}

impl<'a> Frame<'a> {
    pub fn new(caller: &'a Caller, section: &'a str, title: &'a str) -> Self {
        Self {
            title,
            section,
            visitor: Some(caller),
            done: None,
        }
    }

    pub fn bare(title: &'a str) -> Self {
        Self {
            title,
            section: "",
            visitor: None,
            done: None,
        }
    }

    pub fn of(self, visitor: Option<&'a Caller>) -> Self {
        Self { visitor, ..self }
    }

    pub fn after(self, Flash(done): Flash) -> Self {
        Self { done, ..self }
    }

    pub fn around(self, content: &impl Template) -> Result<Response> {
        self.refusing(content, None)
    }

    /// For a page that may show an error in place. It gets the status and the log line of that error.
    pub fn refusing(self, content: &impl Template, error: Option<Error>) -> Result<Response> {
        let shown = AppendHeaders(self.done.as_ref().map(|_| (SET_COOKIE, flash::removal())));
        let response = with_html(
            error.map_or_else(Response::default, IntoResponse::into_response),
            self.html(content)?.into(),
        );
        Ok((shown, response).into_response())
    }

    fn html(self, content: &impl Template) -> Result<String> {
        let is_admin = self.visitor.is_some_and(Caller::is_admin);
        let sections = SECTIONS
            .into_iter()
            .filter(|(name, _)| is_admin || *name != "Admin");
        let framed = Framed {
            sections: sections
                .map(|(name, address)| (name, address, name == self.section))
                .collect(),
            frame: self,
            style_stamp: STYLE_STAMP.as_str(),
            content: content.render().map_err(Error::internal)?,
        };
        framed.render().map_err(Error::internal)
    }
}

fn with_html(mut response: Response, body: Body) -> Response {
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(HTML));
    response.map(|_| body)
}

#[derive(Template)]
#[template(path = "refusal.html", config = "src/console/askama.toml")]
struct Refusal {
    heading: &'static str,
    status: u16,
    notice: Notice,
}

/// The response's error, unless a page has shown it.
pub fn unshown_error(response: &Response) -> Option<&Error> {
    let kind = response.headers().get(CONTENT_TYPE);
    response
        .extensions()
        .get()
        .filter(|_| kind.is_none_or(|kind| kind != HTML))
}

/// Turns an error that no page has shown into a page of its own.
pub fn explain_refusal(response: Response, caller: Option<&Caller>) -> Response {
    let Some(error) = unshown_error(&response) else {
        return response;
    };
    let heading = match error.kind {
        ErrorKind::Forbidden => "Not allowed",
        ErrorKind::NotFound => "Not found",
        ErrorKind::Unavailable => "The database is unavailable",
        ErrorKind::Internal => "Something went wrong",
        _ => "That did not work",
    };
    let refusal = Refusal {
        heading,
        status: response.status().as_u16(),
        notice: Notice::of(error),
    };
    match Frame::bare(heading).of(caller).html(&refusal) {
        Ok(html) => with_html(response, html.into()),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// With `no-store`, Back could not return to a plan or a review, nor to the text that an edit began with.
pub fn kept_for_back(mut response: Response) -> Response {
    let kept = HeaderValue::from_static("private, no-cache");
    response.headers_mut().entry(CACHE_CONTROL).or_insert(kept);
    response
}

pub async fn finish(request: Request, next: Next) -> Response {
    let is_form = request.method() == Method::POST && request.uri().path() != SIGN_IN;
    let mut response = explain_refusal(next.run(request).await, None);
    if is_form {
        response = kept_for_back(response);
    }
    // With `no-referrer`, browsers would hide the `Origin` that the CSRF check needs.
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "same-origin"),
        (X_FRAME_OPTIONS, "DENY"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn style_sheet() -> Response {
    asset("text/css; charset=utf-8", STYLE)
}

pub async fn icon() -> Response {
    asset("image/svg+xml", include_str!("assets/icon.svg"))
}

fn asset(kind: &'static str, text: &'static str) -> Response {
    let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=86400")];
    (headers, text).into_response()
}
