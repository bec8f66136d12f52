//! What `token`, `cert` and `sso` share: a name with a role, a scope and an expiry.

use std::fmt::Display;
use std::io;

use anyhow::anyhow;
use chrono::{DateTime, Utc};
use serde_json::json;

use super::arguments::{Expiry, Reason};
use super::output::list::{Cell, Format, Layout, List};
use super::output::{self, Json, say, time, words};
use super::search;
use crate::client::{Client, Method, Request};
use crate::engine::names::{PartName, Title};
use crate::wire::access::{Credential, Grant, Role, Scope};

#[derive(Clone, Copy)]
pub enum Kind {
    Token,
    Certificate,
}

impl Kind {
    fn route(self) -> &'static str {
        match self {
            Self::Token => "tokens",
            Self::Certificate => "certificates",
        }
    }
}

#[derive(clap::Args)]
pub struct GrantArgs {
    /// The name that the audit trail shows; for a certificate, its certname
    name: Title,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
pub struct Terms {
    /// What the holder may do
    #[arg(long, short, value_enum)]
    role: Role,
    /// Narrow an operator to these nodes: patterns with `*` and `?`, separated by commas
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    names: Option<Vec<Title>>,
    /// Narrow an operator to these environments, likewise
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    environments: Option<Vec<Title>>,
    /// Narrow a deployer to these delegated parts of the policy, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    parts: Option<Vec<PartName>>,
    #[command(flatten)]
    expiry: Expiry,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    pub json: Json,
}

impl Terms {
    pub fn for_holder(self, name: Title) -> Grant {
        let scope = Scope {
            names: self.names,
            environments: self.environments,
            parts: self.parts,
        };
        Grant {
            name,
            role: self.role,
            scope: Some(scope).filter(|scope| *scope != Scope::default()),
            expires_at: self.expiry.until,
            expires_in: self.expiry.seconds,
            reason: self.reason.text,
        }
    }
}

#[derive(clap::Args)]
pub struct RevokeArgs {
    /// The name, as `list` shows it
    name: Title,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    json: Json,
}

pub async fn grant(kind: Kind, args: GrantArgs, client: &Client) -> anyhow::Result<()> {
    let (json, grant) = (args.terms.json, args.terms.for_holder(args.name));
    let request = Request::api(Method::POST, &[kind.route()])?.json(&grant)?;
    let granted: Credential = client.json(request).await?;
    let printed = match json.wanted {
        true => output::json(&granted),
        false => print_grant(&granted).map_err(Into::into),
    };
    match kind {
        Kind::Token => printed.map_err(|error| unseen_token(&granted.name, error)),
        Kind::Certificate => printed,
    }
}

/// An error even for a closed pipe, since the token cannot be shown again.
pub fn unseen_token(name: &impl Display, error: impl Display) -> anyhow::Error {
    anyhow!(
        "the token `{name}` was made, but cannot be printed: {error}; revoke it, and make another"
    )
}

/// `the role operator for nodes web*, ending in 4h`.
pub fn terms(role: Role, scope: Option<&Scope>, end: Option<DateTime<Utc>>) -> String {
    let end = end.map(|end| format!(", ending {}", time::both(end, Utc::now())));
    words::rights(role, scope) + &end.unwrap_or_default()
}

fn print_grant(granted: &Credential) -> io::Result<()> {
    let name = &granted.name;
    let terms = terms(granted.role, granted.scope.as_ref(), granted.expires_at);
    match &granted.token {
        Some(token) => {
            output::note(format!(
                "Made the token {name}, with {terms}. It is shown only this once."
            ));
            say!("{token}")
        }
        None => say!("The certificate of {name} now has {terms}."),
    }
}

pub async fn list(kind: Kind, layout: Layout, client: &Client) -> anyhow::Result<()> {
    let headings = [
        "name",
        "role",
        "scope",
        "created",
        "created_by",
        "ends",
        "last_used",
    ];
    let format = layout.format();
    let mut list = List::new(format, headings);
    let or_never = |time| match time {
        None if format == Format::Table => Cell::text("never"),
        time => Cell::relative(time),
    };
    let request = Request::api(Method::GET, &[kind.route()])?;
    search::each(client, request, None, |credential: Credential| {
        let cells = [
            Cell::text(&credential.name),
            Cell::text(credential.role.as_str()),
            Cell::optional(credential.scope.as_ref().map(words::scope)),
            Cell::Relative(credential.created_at),
            Cell::text(&credential.created_by),
            or_never(credential.expires_at),
            or_never(credential.last_used_at),
        ];
        list.push(&credential, cells)
    })
    .await?;
    list.finish(match kind {
        Kind::Token => "There are no tokens.",
        Kind::Certificate => "No certificate has a role.",
    })
}

pub async fn revoke(kind: Kind, args: RevokeArgs, client: &Client) -> anyhow::Result<()> {
    let name = args.name;
    let request = Request::api(Method::DELETE, &[kind.route(), name.as_str()])?
        .optional_query("reason", args.reason.text);
    client.send(request).await?;
    match kind {
        _ if args.json.wanted => output::json(&json!({"revoked": name}))?,
        Kind::Token => say!("Revoked the token {name}.")?,
        Kind::Certificate => say!("The certificate of {name} no longer has a role.")?,
    }
    Ok(())
}
