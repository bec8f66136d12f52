//! The fields of a new token or grant: a role, a scope and an end.

use std::str::FromStr;

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, Utc};

use crate::console::change::ends;
use crate::console::fields::Fields;
use crate::engine::names::NameError;
use crate::service::{Error, Result};
use crate::wire::access::{Grant, Role, Scope};

const ROLES: [Role; 5] = [
    Role::Viewer,
    Role::Operator,
    Role::Deployer,
    Role::Admin,
    Role::Classifier,
];

#[derive(Template)]
#[template(path = "admin_terms.html", config = "src/console/askama.toml")]
pub struct Terms<'a> {
    pub fields: &'a Fields,
    pub is_for_people: bool,
}

impl HtmlSafe for Terms<'_> {}

pub fn role(fields: &Fields) -> Result<Role> {
    let found = ROLES
        .into_iter()
        .find(|it| it.as_str() == fields.text("role"));
    found.ok_or_else(|| Error::malformed("choose a role"))
}

fn list<T: FromStr<Err = NameError>>(fields: &Fields, name: &str) -> Result<Option<Vec<T>>> {
    let items = fields
        .text(name)
        .split([',', ' '])
        .filter(|it| !it.is_empty());
    let items = items
        .map(|it| Ok(it.parse()?))
        .collect::<Result<Vec<T>>>()?;
    Ok((!items.is_empty()).then_some(items))
}

pub fn grant(fields: &Fields, now: DateTime<Utc>) -> Result<Grant> {
    let scope = Scope {
        names: list(fields, "names")?,
        environments: list(fields, "environments")?,
        parts: list(fields, "parts")?,
    };
    let (expires_at, expires_in) = ends(fields, now)?;
    Ok(Grant {
        name: fields.text("name").parse()?,
        role: role(fields)?,
        scope: Some(scope).filter(|it| *it != Scope::default()),
        expires_at,
        expires_in,
        reason: fields.given("reason"),
    })
}
