//! Tokens.

use askama::Template;
use chrono::{DateTime, Utc};

use super::page::{Done, Register, everything, paging, require_seen};
use super::terms::{self, Terms};
use crate::console::fields::Fields;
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
        if fields.text("action") == "add" {
            let made =
                credentials::grant(permit, Token, terms::grant(fields, permit.now())?).await?;
            return Ok(Done::Secret(
                format!("Made the token {name}."),
                made.into_inner().token.unwrap_or_default(),
            ));
        }
        let all = credentials::list(permit, Token, &everything()).await?;
        require_seen(
            fields,
            all.items
                .iter()
                .find(|it| it.name == name)
                .map(|it| it.created_at),
        )?;
        if fields.text("action") == "revoke" {
            credentials::revoke(permit, Token, name, reason).await?;
            return Ok(Done::Said(format!("Revoked the token {name}.")));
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
