//! What about a node needs attention.

use chrono::{DateTime, TimeDelta, Utc};

use crate::engine::classify::{Decision, Rules};
use crate::engine::code::Code;
use crate::engine::holds::Hold;
use crate::engine::names::{NodeName, quoted};
use crate::engine::runs::RunWarning;
use crate::engine::status::{Source, Status, WarningKind};
use crate::store::NodeView;
use crate::wire::nodes::{NodeSummary, Warning};
use crate::wording::code::lacks;
use crate::wording::{runs, words};

/// How long a returned name stays flagged.
const RETURN_IS_RECENT: TimeDelta = TimeDelta::days(7);

fn describe_hold(hold: &Hold) -> String {
    let refused = words::joined(hold.refused.iter().map(|name| format!("`{name}`")));
    let facts = words::joined(hold.facts.keys().map(|path| quoted(path)));
    let because = if facts.is_empty() {
        String::new()
    } else {
        format!(", because these differ by environment: {facts}")
    };
    format!(
        "held in `{}`: its rules loop through {refused}{because}",
        hold.environment
    )
}

fn summed_up(messages: &[String]) -> String {
    const MOST: usize = 5;
    let shown = messages[..messages.len().min(MOST)].join("; also ");
    match messages.len().saturating_sub(MOST) {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

/// One of each kind, even where both tools give cause.
fn of_runs(view: &NodeView) -> impl Iterator<Item = Warning> {
    let kinds = RunWarning::ALL.into_iter();
    kinds
        .filter(|_| !view.state.node.is_destroyed())
        .filter_map(|kind| {
            let messages =
                Vec::from_iter(view.runs.iter().filter_map(|it| runs::warning(it, kind)));
            (!messages.is_empty()).then(|| Warning {
                kind: kind.as_str().to_owned(),
                message: messages.join("; also "),
            })
        })
}

pub(crate) fn warnings(
    (rules, code): (&Rules, &Code),
    view: &NodeView,
    decision: &Decision,
    now: DateTime<Utc>,
) -> Vec<Warning> {
    let (state, node, tool) = (&view.state, &view.state.node, decision.tool);
    let mut found = Vec::from_iter(of_runs(view));
    let mut warn = |kind: WarningKind, message: String| {
        found.push(Warning {
            kind: kind.as_str().to_owned(),
            message,
        })
    };
    if let Some(hold) = node.hold() {
        warn(WarningKind::Held, describe_hold(hold));
    }
    let missing = rules.missing(code, &state.subject(), &decision.selection);
    let undeployed = Vec::from_iter(missing.iter().filter(|it| it.item.is_none()).map(|it| {
        let (name, tool) = (&it.environment, it.tool.as_str());
        format!("the environment `{name}` is not on the list of those deployed for {tool}")
    }));
    if !undeployed.is_empty() {
        warn(WarningKind::Undeployed, summed_up(&undeployed));
    }
    if node.contact[tool].report.is_none()
        && (node.served(tool).is_some() || decision.winner.source == Source::Provisional)
    {
        let what = tool.root().word();
        let text = format!("it has never reported {what}, so rules on {what} do not match");
        warn(WarningKind::NoFacts, text);
    }
    if rules.misses_trusted(&state.subject()) {
        let text = "rules read `trusted`, which this node lacks; only the native terminus and PuppetDB supply it";
        warn(WarningKind::NoTrusted, text.to_owned());
    }
    let returned_at = node.machine.as_ref().and_then(|it| it.returned_at);
    if let Some(at) = returned_at.filter(|at| now - *at < RETURN_IS_RECENT) {
        let when = at.format("%Y-%m-%d %H:%M UTC");
        let text = format!(
            "this name came back at {when} after its machine was destroyed; any pin or assignment still applies"
        );
        warn(WarningKind::Returned, text);
    }
    let certain = missing.iter().filter(|it| it.is_certain(code));
    let unknown = certain.filter_map(|it| Some(lacks(&it.environment, it.item.as_ref()?)));
    if let unknown @ [_, ..] = Vec::from_iter(unknown).as_slice() {
        let (kind, message) = (WarningKind::UNKNOWN_CLASS.to_owned(), summed_up(unknown));
        found.push(Warning { kind, message });
    }
    if let Some(path) = rules.oversized(&state.reported) {
        let (kind, path) = (WarningKind::OVERSIZED.to_owned(), quoted(&path.to_string()));
        let message = format!(
            "{path} is too large to load, so rules find it missing; until it shrinks, the node gets its last answer rather than change groups"
        );
        found.push(Warning { kind, message });
    }
    found
}

/// How a search lists a node whose record this release cannot read.
pub(super) fn unreadable(name: NodeName) -> NodeSummary {
    let warning = Warning {
        kind: WarningKind::UNREADABLE.to_owned(),
        message: "its record is unreadable, so nothing else here is known; if a later release wrote it, upgrade this replica".to_owned(),
    };
    NodeSummary {
        name,
        environment: None,
        source: Source::Provisional,
        group: None,
        served: None,
        status: Status::Expected,
        last_seen: None,
        pin: None,
        overrides: Default::default(),
        warnings: vec![warning],
        values: Default::default(),
        placed_by: None,
    }
}
