//! Reads the change that a form asks for.

use chrono::{DateTime, Utc};
use serde_json::{Map, json};

use crate::console::fields::{Fields, search_link};
use crate::engine::names::{NodeName, Title, quoted};
use crate::engine::rule::parse_time;
use crate::engine::words::words;
use crate::service::{Error, Result};
use crate::wire::nodes::changes::{Action, ChangeRequest, MAX_NODES_A_CHANGE, NewFreeze, NewPin};

words! {
    #[derive(Clone, Copy, PartialEq)]
    pub enum Deed {
        Pin = "Pin",
        Unpin = "Unpin",
        Freeze = "Freeze",
        Thaw = "Thaw",
        Release = "Release",
        Label = "Label",
    }
    pub fn as_str; pub const ALL;
}

impl Deed {
    /// Without a name, a pin.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|it| name.is_empty() || it.as_str() == name);
        found.ok_or_else(|| Error::malformed(format!("{} is not an action", quoted(name))))
    }

    pub fn past(self) -> &'static str {
        match self {
            Self::Pin => "Pinned",
            Self::Unpin => "Unpinned",
            Self::Freeze => "Froze",
            Self::Thaw => "Thawed",
            Self::Release => "Released",
            Self::Label => "Labelled",
        }
    }

    pub fn has_inputs(self) -> bool {
        matches!(self, Self::Pin | Self::Freeze | Self::Label)
    }
}

pub fn is_scheduled(fields: &Fields) -> bool {
    fields.has("starts") && !fields.text("starts").eq_ignore_ascii_case("now")
}

/// What follows once the deed is done.
pub fn sequel(fields: &Fields, deed: Deed) -> &'static str {
    match deed {
        Deed::Pin if is_scheduled(fields) => "Nothing moves until the pin begins.",
        Deed::Freeze => "A frozen node keeps its last answer.",
        Deed::Release => "A node whose rules still loop will be held again.",
        _ => "Nodes follow at their next run.",
    }
}

/// An end as a time, or as seconds from the start.
pub fn ends(fields: &Fields, now: DateTime<Utc>) -> Result<(Option<DateTime<Utc>>, Option<u64>)> {
    let text = fields.text("ends").trim_end_matches("UTC");
    let length = humantime::parse_duration(text.trim_start_matches("in ").trim());
    match length {
        _ if text.is_empty() || text.eq_ignore_ascii_case("never") => Ok((None, fields.number("seconds")?)),
        Ok(length) => Ok((None, Some(length.as_secs()))),
        Err(_) => parse_time(text, now).map(|at| (Some(at), None)).map_err(|_| {
            Error::malformed(format!("{} is not an end", quoted(text)))
                .remedy("write a length such as `90m` or `3d`, a time such as `2026-01-05 18:00` (UTC), or `never`")
        }),
    }
}

fn starts(fields: &Fields, now: DateTime<Utc>) -> Result<Option<DateTime<Utc>>> {
    let text = fields.text("starts").trim_end_matches("UTC");
    if !is_scheduled(fields) {
        return Ok(None);
    }
    let ahead = parse_time(&format!("in {text}"), now).or_else(|_| parse_time(text, now));
    ahead.map(Some).map_err(|_| {
        Error::malformed(format!("{} is not a start", quoted(text)))
            .remedy("write `now`, a time such as `2026-01-05 18:00` (UTC), or `in 2h`")
    })
}

fn action(fields: &Fields, deed: Deed, now: DateTime<Utc>) -> Result<Action> {
    let (expires_at, expires_in) = ends(fields, now)?;
    Ok(match deed {
        Deed::Pin => Action::Pin(NewPin {
            environment: (fields.parsed("environment")?)
                .ok_or_else(|| Error::invalid("the pin needs an environment"))?,
            reason: None,
            expires_at,
            expires_in,
            starts_at: starts(fields, now)?,
            until_deleted: fields.has("until_deleted"),
        }),
        Deed::Freeze => Action::Freeze(NewFreeze {
            reason: None,
            expires_at,
            expires_in,
        }),
        Deed::Label => {
            let label: Title =
                (fields.parsed("label")?).ok_or_else(|| Error::invalid("name the label"))?;
            Action::Patch(Map::from_iter([(
                "labels".to_owned(),
                json!({label.as_str(): fields.given("value")}),
            )]))
        }
        Deed::Unpin => Action::Unpin,
        Deed::Thaw => Action::Thaw,
        Deed::Release => Action::Release,
    })
}

pub fn is_by_rule(fields: &Fields) -> bool {
    fields.text("scope") == "all"
}

/// Each `name` holds words of the form `NAME`, or `NAME:STATE` for a node whose state the page showed.
pub fn chosen(fields: &Fields) -> impl Iterator<Item = (&str, Option<&str>)> {
    let words = fields.all("name").flat_map(str::split_whitespace);
    let words = words
        .filter(|_| !is_by_rule(fields))
        .take(MAX_NODES_A_CHANGE + 1);
    words.map(|word| {
        word.split_once(':')
            .map_or((word, None), |(name, state)| (name, Some(state)))
    })
}

pub fn request(fields: &Fields, deed: Deed, now: DateTime<Utc>) -> Result<ChangeRequest> {
    let mut request = ChangeRequest {
        action: Some(action(fields, deed, now)?),
        query: is_by_rule(fields).then(|| fields.text("rule").to_owned()),
        reason: fields.given("reason"),
        replace: fields.has("replace"),
        allow_new: fields.has("allow_new"),
        allow_unknown: fields.has("allow_unknown"),
        ..ChangeRequest::default()
    };
    for (name, state) in chosen(fields) {
        let name: NodeName = name.parse()?;
        request
            .states
            .extend(state.map(|it| (name.clone(), it.to_owned())));
        request.names.push(name);
    }
    if request.names.is_empty() && request.query.is_none() {
        return Err(Error::invalid("no node is selected")
            .remedy("go back and tick some, or choose every match"));
    }
    Ok(request)
}

/// The page that the form came from.
pub fn origin(fields: &Fields) -> Result<String> {
    let of_node = fields
        .parsed::<NodeName>("node")?
        .map(|name| format!("/console/nodes/{name}"));
    Ok(of_node.unwrap_or_else(|| search_link(fields.text("query"))))
}
