//! Tokens.

use askama::Template;
use chrono::{DateTime, Utc};

use super::page::{Done, Register, SENT_TWICE, everything, paging, require_seen};
use super::terms::{self, Terms};
use crate::console::fields::Fields;
use crate::console::flash::is_double_click;
use crate::console::parts::When;
use crate::service::CredentialKind::Token;
use crate::service::access::credentials;
use crate::service::{Administer, Error, Permit, Result};
use crate::wire::access::{Credential, Rotation};
use crate::wording::{time, words};

pub struct Tokens;

#[derive(Template)]
#[template(path = "admin_tokens.html", config = "src/console/askama.toml")]
struct List<'a> {
    tokens: Vec<Credential>,
    now: DateTime<Utc>,
    terms: Terms<'a>,
}

async fn add(
    permit: &Permit<Administer>,
    fields: &Fields,
    just_made: Option<&Credential>,
) -> Result<Done> {
    let (name, wanted) = (fields.text("name"), terms::grant(fields, permit.now())?);
    if just_made.is_some_and(|it| {
        (it.role, &it.scope, it.last_used_at) == (wanted.role, &wanted.scope, None)
    }) {
        credentials::revoke(permit, Token, name, Some(SENT_TWICE.to_owned())).await?;
    }
    let made = credentials::grant(permit, Token, wanted)
        .await?
        .into_inner();
    Ok(Done::Secret(
        format!("Made the token {name}."),
        made.token.unwrap_or_default(),
    ))
}

impl Register for Tokens {
    const TAB: usize = 0;

    async fn list(
        permit: &Permit<Administer>,
        fields: &Fields,
    ) -> Result<(askama::Result<String>, Option<String>)> {
        let page = credentials::list(permit, Token, &paging(fields))
            .await?
            .into_inner();
        let terms = Terms {
            fields,
            is_for_people: false,
        };
        Ok((
            List {
                tokens: page.items,
                now: permit.now(),
                terms,
            }
            .render(),
            page.next,
        ))
    }

    async fn act(permit: &Permit<Administer>, fields: &Fields) -> Result<Done> {
        let (name, reason) = (fields.text("name"), fields.given("reason"));
        let all = credentials::list(permit, Token, &everything()).await?;
        let found = all.items.iter().find(|it| it.name == name);
        // The browser has dropped the reply with the first click's secret, so a double click needs another.
        let just_made = found.filter(|it| is_double_click(permit, &it.created_by, it.created_at));
        match (fields.text("action"), found) {
            ("add", _) => return add(permit, fields, just_made).await,
            ("revoke", None) => return Ok(Done::Said(format!("The token {name} is revoked."))),
            ("revoke", Some(token)) => {
                require_seen(fields, token.created_at)?;
                credentials::revoke(permit, Token, name, reason).await?;
                return Ok(Done::Said(format!("Revoked the token {name}.")));
            }
            (_, Some(token)) if just_made.is_none() => require_seen(fields, token.created_at)?,
            _ => {}
        }
        let overlap = humantime::parse_duration(fields.text("overlap"));
        let overlap = overlap
            .map_err(|_| Error::malformed("write the overlap like `1h` or `0s`"))?
            .as_secs();
        let rotation = Rotation {
            overlap,
            expires_at: None,
            expires_in: None,
            reason,
        };
        let rotated = credentials::rotate(permit, name, rotation)
            .await?
            .into_inner();
        let sentence = format!(
            "The old secret of {name} ends at {}. This is the new one.",
            time::exact(rotated.old_secret_ends_at)
        );
        Ok(Done::Secret(
            sentence,
            rotated.credential.token.unwrap_or_default(),
        ))
    }
}
