//! The roles of the identity provider's groups and people.

use askama::Template;
use chrono::{DateTime, Utc};

use super::page::{Done, Register, everything, paging, require_seen};
use super::terms::{self, Terms};
use crate::console::fields::Fields;
use crate::console::flash::is_double_click;
use crate::console::parts::When;
use crate::service::access::{grants, sso};
use crate::service::{Administer, Permit, Result};
use crate::wire::sso::{Grantee, Revocation, SsoGrant};
use crate::wording::words;

pub struct Grants;

#[derive(Template)]
#[template(path = "admin_grants.html", config = "src/console/askama.toml")]
struct List<'a> {
    grants: Vec<SsoGrant>,
    now: DateTime<Utc>,
    has_provider: bool,
    terms: Terms<'a>,
}

impl Register for Grants {
    const TAB: usize = 1;

    async fn list(
        permit: &Permit<Administer>,
        fields: &Fields,
    ) -> Result<(askama::Result<String>, Option<String>)> {
        let page = grants::list(permit, &paging(fields)).await?.into_inner();
        let list = List {
            grants: page.items,
            now: permit.now(),
            has_provider: sso::is_set_up(permit),
            terms: Terms {
                fields,
                is_for_people: true,
            },
        };
        Ok((list.render(), page.next))
    }

    async fn act(permit: &Permit<Administer>, fields: &Fields) -> Result<Done> {
        let kind = if fields.text("kind") == "person" {
            Grantee::Person
        } else {
            Grantee::Group
        };
        let (name, role) = (fields.text("name"), terms::role(fields)?);
        let holder = format!("The {} {name}", kind.as_str());
        let all = grants::list(permit, &everything()).await?;
        let found = (all.items.iter())
            .find(|it| (it.kind, it.name.as_str(), it.role) == (kind, name, role));
        if fields.text("action") == "add" {
            let wanted = terms::grant(fields, permit.now())?;
            if !found.is_some_and(|it| {
                it.scope == wanted.scope && is_double_click(permit, &it.created_by, it.created_at)
            }) {
                grants::grant(permit, kind, wanted).await?;
            }
            return Ok(Done::Said(format!(
                "{holder} now has the role {}.",
                role.as_str()
            )));
        }
        if let Some(grant) = found {
            require_seen(fields, grant.created_at)?;
            let revocation = Revocation {
                role: Some(role),
                reason: fields.given("reason"),
            };
            grants::revoke(permit, (kind, name), revocation).await?;
        }
        Ok(Done::Said(format!(
            "{holder} no longer has the role {}.",
            role.as_str()
        )))
    }
}
