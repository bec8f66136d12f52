//! The fields that each kind of change asks for.

use askama::Template;
use askama::filters::HtmlSafe;

use super::form::Deed;
use crate::console::fields::Fields;
use crate::engine::names::EnvName;
use crate::engine::node::Pin;
use crate::engine::overrides::ScheduledPin;
use crate::service::{Permit, Read, Result, environments};
use crate::wire::Paging;
use crate::wording::time;

const MOST_SUGGESTIONS: usize = 500;

#[derive(Template)]
#[template(path = "change_inputs.html", config = "src/console/askama.toml")]
pub struct Inputs {
    pub deed: Deed,
    values: Fields,
    /// The deployed environments within the visitor's scope.
    suggestions: Vec<EnvName>,
}

impl HtmlSafe for Inputs {}

impl Inputs {
    pub async fn blank(permit: &Permit<Read>, deed: Deed) -> Result<Self> {
        let (mut suggestions, mut values) = (Vec::new(), Fields::default());
        if deed == Deed::Pin {
            let paging = Paging {
                limit: Some(MOST_SUGGESTIONS),
                cursor: None,
            };
            let deployed = environments::lists::list(permit, &paging)
                .await?
                .into_inner();
            suggestions.extend(deployed.items.into_iter().map(|it| it.name));
            suggestions.retain(|name| permit.may_change(None, Some(name)));
            values = values.with("ends", "1d");
        }
        Ok(Self {
            deed,
            values,
            suggestions,
        })
    }

    /// With what the form had, where it had the field.
    pub fn filled(mut self, fields: &Fields) -> Self {
        for name in [
            "environment",
            "starts",
            "ends",
            "until_deleted",
            "label",
            "value",
            "reason",
        ] {
            if let Some(value) = fields.all(name).next() {
                self.values = self.values.with(name, value);
            }
        }
        self
    }

    pub fn of_scheduled_pin(mut self, pin: &ScheduledPin) -> Self {
        self.values = self.values.with("starts", time::exact(pin.starts_at));
        self.of_pin(&pin.begun(), pin.until_deleted)
    }

    /// With the terms of the present pin, so that pinning again changes only what the visitor edits.
    pub fn of_pin(mut self, pin: &Pin, until_deleted: bool) -> Self {
        self.values = (self.values.with("environment", pin.environment.as_str()))
            .with(
                "ends",
                pin.expires_at.map_or("never".to_owned(), time::exact),
            )
            .with("until_deleted", if until_deleted { "1" } else { "" })
            .with("reason", pin.reason.clone().unwrap_or_default());
        self
    }
}
