//! What a change would do, or why it cannot be done.

use std::collections::BTreeMap;

use askama::Template;
use chrono::{DateTime, Utc};

use super::form::{self, Deed};
use super::inputs::Inputs;
use crate::console::fields::Fields;
use crate::console::parts::{Env, Notice, Number, Sentence, printable};
use crate::engine::names::NodeName;
use crate::service::{Error, Result};
use crate::wire::nodes::changes::{ChangeReport, Former, NodeChange};
use crate::wording::{code, events, time, words};

const EXAMPLES: usize = 4;
const MOST_ROUTES: usize = 100;
/// The safety checks that a visitor can turn off once one has refused: the flag, the field and its label.
const WAIVERS: [(&str, &str, &str); 3] = [
    (
        "--replace",
        "replace",
        "Replace pins and freezes that others own",
    ),
    ("--allow-new", "allow_new", "It really is a new node"),
    (
        "--allow-unknown",
        "allow_unknown",
        "Although the deployed code lacks some of it",
    ),
];

/// Nodes to which the same happens.
struct Route {
    from: Env,
    to: Env,
    count: String,
    remark: String,
    examples: String,
}

#[derive(Template)]
#[template(path = "change.html", config = "src/console/askama.toml")]
pub struct Review<'a> {
    pub heading: String,
    fields: &'a Fields,
    /// Once reviewed, the nodes go by name and state, so that exactly what was shown is changed.
    names: String,
    rule: &'a str,
    /// Which nodes are meant, before there is a review.
    selection: String,
    back_href: String,
    inputs: Inputs,
    routes: Vec<Route>,
    changes_any: bool,
    terms: Option<String>,
    warnings: Vec<Sentence>,
    notice: Option<Notice>,
    waivers: Vec<(&'static str, &'static str)>,
}

/// What the change takes away, and what else it does.
fn remark(item: &NodeChange) -> String {
    let (nothing, new) = (Former::default(), &item.overrides);
    let Former {
        pin,
        overrides,
        label,
    } = item.former.as_deref().unwrap_or(&nothing);
    let ends = |owner: &str, what: String, end, reason: &Option<String>| {
        let until = events::until(end, false).unwrap_or("with no end".to_owned());
        format!(
            "ends {owner}'s {what} {until}{}",
            words::reason(reason.as_deref())
        )
    };
    let pin = pin.iter().filter(|_| *pin != item.pin);
    let pin = pin.map(|it| {
        ends(
            &it.owner,
            format!("pin to {}", it.environment),
            it.expires_at,
            &it.reason,
        )
    });
    let scheduled = overrides
        .scheduled_pin
        .iter()
        .filter(|_| overrides.scheduled_pin != new.scheduled_pin);
    let scheduled = scheduled.map(|it| {
        let what = format!(
            "pin to {} from {}",
            it.environment,
            time::exact(it.starts_at)
        );
        ends(&it.owner, what, it.expires_at, &it.reason)
    });
    let freeze = overrides
        .freeze
        .iter()
        .filter(|_| overrides.freeze != new.freeze);
    let freeze = freeze.map(|it| ends(&it.owner, "freeze".to_owned(), it.expires_at, &it.reason));
    let label = label.iter().map(|value| format!("the label was {value}"));
    let ended = pin.chain(scheduled).chain(freeze).chain(label);
    let content = (!item.changes.is_empty()).then(|| words::differences(&item.changes));
    let unchanged = (!item.changed).then(|| "nothing to change".to_owned());
    printable(&Vec::from_iter(ended.chain(content).chain(unchanged)).join("; "))
}

fn routes(items: &[NodeChange]) -> Vec<Route> {
    let mut routes: BTreeMap<_, Vec<&NodeName>> = BTreeMap::new();
    for item in items {
        let (from, to) = (
            item.before.environment.as_ref(),
            item.after.environment.as_ref(),
        );
        let mut key = (!item.changed, from, to, remark(item));
        if routes.len() >= MOST_ROUTES && !routes.contains_key(&key) {
            key.3 = "with other pins, labels or answers than those above".to_owned();
        }
        routes.entry(key).or_default().push(&item.name);
    }
    let route = |((_, from, to, remark), names): (_, Vec<&NodeName>)| Route {
        from: Env::of(from),
        to: Env::of(to),
        count: Number(names.len() as u64).of("node"),
        remark,
        examples: words::first_few(&names, EXAMPLES, names.len() as u64),
    };
    routes.into_iter().map(route).collect()
}

/// When a new pin or freeze would begin and end.
fn terms(deed: Deed, fields: &Fields, item: &NodeChange, now: DateTime<Utc>) -> Option<String> {
    let ending = |end: Option<_>| {
        end.map_or("It has no end.".to_owned(), |end| {
            format!("It ends {}.", time::both(end, now))
        })
    };
    Some(match (deed, &item.overrides.scheduled_pin) {
        (Deed::Pin, Some(it)) if form::is_scheduled(fields) => {
            format!(
                "The pin to {} begins {}. {}",
                it.environment,
                time::both(it.starts_at, now),
                ending(it.expires_at)
            )
        }
        (Deed::Pin, _) => ending(item.pin.as_ref()?.expires_at),
        (Deed::Freeze, _) => ending(item.overrides.freeze.as_ref()?.expires_at),
        (Deed::Label, _) if fields.has("value") => format!(
            "The label {} becomes “{}”.",
            fields.text("label"),
            fields.text("value")
        ),
        (Deed::Label, _) => format!("The label {} is removed.", fields.text("label")),
        _ => return None,
    })
}

impl<'a> Review<'a> {
    pub fn new(
        fields: &'a Fields,
        inputs: Inputs,
        report: Option<&ChangeReport>,
        error: Option<&Error>,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let (deed, items) = (inputs.deed, report.map_or(&[][..], |it| &it.items));
        let is_advised = |flag| error.is_some_and(|it| it.advises(flag));
        let waivers = WAIVERS
            .into_iter()
            .filter(|(flag, name, _)| fields.has(name) || is_advised(flag));
        let chosen = Vec::from_iter(form::chosen(fields).map(|it| it.0));
        let changing = items.iter().filter(|it| it.changed);
        let reviewed = changing
            .clone()
            .map(|it| format!("{}:{}", it.name, it.state.as_deref().unwrap_or_default()));
        let is_by_rule = report.is_none() && form::is_by_rule(fields);
        Ok(Self {
            heading: match (report, error) {
                (Some(_), _) => format!(
                    "{} {}",
                    deed.as_str(),
                    Number(changing.clone().count() as u64).of("node")
                ),
                (None, Some(_)) => "Nothing was changed".to_owned(),
                (None, None) => deed.as_str().to_owned() + " the selection",
            },
            fields,
            names: report.map_or(chosen.join(" "), |_| Vec::from_iter(reviewed).join(" ")),
            rule: if is_by_rule { fields.text("rule") } else { "" },
            selection: words::first_few(&chosen, EXAMPLES, chosen.len() as u64),
            back_href: form::origin(fields)?,
            routes: routes(items),
            changes_any: changing.clone().next().is_some(),
            terms: changing
                .clone()
                .find_map(|item| terms(deed, fields, item, now)),
            warnings: report
                .iter()
                .flat_map(|it| &it.unknown)
                .map(|it| Sentence::new(&code::unknown(it)))
                .collect(),
            notice: error.map(Notice::of),
            waivers: waivers.map(|(_, name, label)| (name, label)).collect(),
            inputs,
        })
    }
}
