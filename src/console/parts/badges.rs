//! Environments and times, which look the same on every page.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, SecondsFormat, Utc};

use crate::engine::names::EnvName;
use crate::wire::nodes::NodeSummary;
use crate::wording::time;

/// An environment, in the colour that it has on every page.
#[derive(Clone, Template)]
#[template(
    ext = "html",
    source = r#"<span class="env {{ colour }}">{{ name }}</span>"#
)]
pub struct Env {
    pub name: String,
    pub colour: String,
}

impl HtmlSafe for Env {}

impl Env {
    pub fn of(name: Option<&EnvName>) -> Self {
        name.map_or_else(|| Self::grey("no environment"), Self::named)
    }

    /// What the node was last served, if it would now get something else.
    pub fn left_by(node: &NodeSummary) -> Option<Self> {
        let served = node.served.as_ref();
        served
            .filter(|_| node.served != node.environment)
            .map(Self::named)
    }

    pub fn named(name: &EnvName) -> Self {
        let mix = |hash: u32, byte| hash.wrapping_mul(33) ^ u32::from(byte);
        // The usual names keep apart from each other and from the rest, which share the other colours.
        let colour = match name.as_str() {
            "production" | "prod" => 0,
            "canary" => 1,
            "staging" | "stage" => 2,
            "development" | "dev" => 3,
            "base" => 4,
            other => 5 + other.bytes().fold(0, mix) % 5,
        };
        Self {
            name: name.to_string(),
            colour: format!("c{colour}"),
        }
    }

    pub fn grey(label: impl Display) -> Self {
        Self {
            name: label.to_string(),
            colour: "grey".to_owned(),
        }
    }
}

/// A time as an age, with the exact time behind it.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ stamp }}" title="{{ exact }}">{{ relative }}</time>"#
)]
pub struct When {
    stamp: String,
    pub exact: String,
    relative: String,
}

impl HtmlSafe for When {}

impl When {
    pub fn new(at: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        Self {
            stamp: at.to_rfc3339_opts(SecondsFormat::Secs, true),
            exact: time::exact(at),
            relative: time::relative(at, now),
        }
    }
}
