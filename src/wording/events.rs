//! One event in a few words.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{code, rollouts, runs, time, words};
use crate::engine::holds::Hold;
use crate::engine::overrides::{Freeze, ScheduledPin};
use crate::engine::runs::Run;
use crate::engine::status::Source;
use crate::wire::access::Identity;
use crate::wire::events::kinds::{Attempt, EventKind as Kind, LeftOut, Login, Named, PinRecord};
use crate::wire::events::{Event, EventDetail, Pruned};
use crate::wire::sso::SsoGrant;
use crate::wire::webhooks::Subscription;

pub fn with_reason(event: &Event) -> String {
    let text = summary(event) + &words::reason(event.detail.reason.as_deref());
    text.trim_start_matches(": ").to_owned()
}

pub fn summary(event: &Event) -> String {
    let detail = &event.detail;
    let mut parts: Vec<String> = movement(detail).into_iter().collect();
    match Kind::named(&event.kind) {
        Some(Kind::NodeMoved | Kind::NodeChanged) => {
            if !detail.facts.is_empty() {
                parts.push(words::fact_changes(&detail.facts));
            }
            if !detail.changes.is_empty() {
                parts.push(words::differences(&detail.changes));
            }
            parts.extend(cause(event));
        }
        Some(Kind::PinSet) => {
            let pin = typed::<PinRecord>(&detail.after);
            parts.extend(pin.and_then(|it| until(it.pin.expires_at, it.until_deleted)));
            parts.extend(other_owner(event).map(|owner| format!("replacing {owner}'s pin")));
        }
        Some(Kind::PinScheduled | Kind::PinCancelled) => {
            let pin = typed::<ScheduledPin>(&detail.after).or_else(|| typed(&detail.before));
            parts = Vec::from_iter(pin.as_ref().map(schedule));
        }
        Some(Kind::FreezeSet) => {
            parts.extend(typed::<Freeze>(&detail.after).and_then(|it| until(it.expires_at, false)));
        }
        Some(kind) if kind.family() == Kind::RolloutStarted.family() => {
            let change =
                typed(&detail.after).map(|after| rollouts::change(typed(&detail.before), &after));
            parts.extend(
                detail
                    .group
                    .iter()
                    .zip(change)
                    .map(|(group, change)| format!("{group} {change}")),
            );
        }
        Some(Kind::CodeSynced) => parts.extend(typed(&detail.after).as_ref().map(code::change)),
        Some(Kind::PinRemoved | Kind::PinExpired) => {
            parts.extend(other_owner(event).map(|owner| format!("was {owner}'s pin")));
        }
        Some(Kind::NodeHeld) => {
            if let Some(hold) = typed::<Hold>(&detail.after) {
                parts.push(format!("refusing {}", words::joined(&hold.refused)));
                if !hold.facts.is_empty() {
                    parts.push(format!("differing in {}", words::joined(hold.facts.keys())));
                }
            }
        }
        Some(Kind::NodeFailing | Kind::NodeRecovered) => {
            parts.extend(typed(&detail.after).as_ref().map(runs::ending));
            parts.extend(detail.cause.iter().map(|kind| format!("after {kind}")));
        }
        Some(Kind::NodeFlipping) => {
            let run = typed::<Run>(&detail.after).filter(|run| run.path.len() > 1);
            parts.extend(run.as_ref().map(runs::turns));
        }
        Some(Kind::NodeStrayed) => {
            parts = Vec::from_iter(typed(&detail.after).as_ref().map(runs::strayed));
        }
        Some(
            Kind::NodeReleased | Kind::NodeForgotten | Kind::FreezeRemoved | Kind::FreezeExpired,
        ) => {}
        Some(Kind::PolicyApplied) => {
            parts.push(format!("version {}", event.policy_version));
            let part = detail.after.as_ref().and_then(|it| it["part"].as_str());
            parts.extend(part.map(|part| format!("the part {part}")));
        }
        Some(
            Kind::TokenCreated
            | Kind::TokenRotated
            | Kind::TokenRevoked
            | Kind::CertificateGranted
            | Kind::CertificateRevoked,
        ) => {
            let holder = typed::<Identity>(&detail.after).or_else(|| typed(&detail.before));
            parts.extend(holder.map(|Identity { name, role, scope }| {
                format!("{name}, with {}", words::rights(role, scope.as_ref()))
            }));
        }
        Some(Kind::SsoGranted | Kind::SsoRevoked) => {
            let grant = typed::<SsoGrant>(&detail.after).or_else(|| typed(&detail.before));
            parts.extend(grant.map(|it| {
                let rights = words::rights(it.role, it.scope.as_ref());
                format!("the {} {}, with {rights}", it.kind.as_str(), it.name)
            }));
        }
        Some(Kind::SignedIn | Kind::SignedOut) => {
            let login = typed::<Login>(&detail.after).or_else(|| typed(&detail.before));
            parts.extend(login.map(|it| it.person));
        }
        Some(Kind::WriteRefused | Kind::SignInFailed) => {
            parts.extend(typed::<Attempt>(&detail.after).map(|it| {
                format!(
                    "{} {} from {}: {}",
                    it.method, it.path, it.address, it.refusal
                )
            }));
        }
        Some(Kind::MoreRefused) => {
            let more = typed::<LeftOut>(&detail.after);
            parts.extend(more.map(|it| words::count(it.count, "further refusal")));
        }
        Some(Kind::WebhookAdded | Kind::WebhookRemoved) => {
            let hook = typed::<Subscription>(&detail.after).or_else(|| typed(&detail.before));
            parts.extend(hook.map(|it| {
                format!(
                    "{}, sending {} to {}",
                    it.name,
                    words::joined(&it.kinds),
                    it.origin
                )
            }));
        }
        Some(Kind::NodeRenamed) => {
            let names = typed::<Named>(&detail.before).zip(typed::<Named>(&detail.after));
            parts.extend(names.map(|(old, new)| format!("{} became {}", old.name, new.name)));
        }
        Some(Kind::EventsPruned) => parts.extend(typed(&detail.after).as_ref().map(pruned_extent)),
        _ => {
            parts.extend(detail.tool.map(|tool| words::tool(tool).to_owned()));
            record_changes(
                "",
                detail.before.as_ref(),
                detail.after.as_ref(),
                &mut parts,
            );
        }
    }
    parts.join("; ")
}

/// `until 2026-01-05 18:00:00 UTC`, if there is any end.
pub(crate) fn until(end: Option<DateTime<Utc>>, until_deleted: bool) -> Option<String> {
    let deletion = until_deleted.then(|| "its environment is deleted".to_owned());
    let ends = Vec::from_iter(end.map(time::exact).into_iter().chain(deletion));
    (!ends.is_empty()).then(|| format!("until {}", ends.join(" or ")))
}

/// `to canary from … until …`.
pub(crate) fn schedule(pin: &ScheduledPin) -> String {
    let start = format!("to {} from {}", pin.environment, time::exact(pin.starts_at));
    match until(pin.expires_at, pin.until_deleted) {
        Some(end) => format!("{start} {end}"),
        None => start,
    }
}

fn typed<T: serde::de::DeserializeOwned>(record: &Option<Value>) -> Option<T> {
    T::deserialize(record.as_ref()?).ok()
}

fn other_owner(event: &Event) -> Option<String> {
    let owner = typed::<PinRecord>(&event.detail.before)?.pin.owner;
    (owner != event.actor).then_some(owner)
}

fn movement(detail: &EventDetail) -> Option<String> {
    let path = match (&detail.from, &detail.to) {
        (None, None) if detail.source == Some(Source::Provisional) => {
            return Some("no environment until it reports".to_owned());
        }
        (None, None) => return None,
        (Some(from), Some(to)) if from == to => return Some(format!("in {to}")),
        (Some(from), Some(to)) => format!("{from} -> {to}"),
        (None, Some(to)) => format!("to {to}"),
        (Some(from), None) => format!("from {from}"),
    };
    Some(match detail.source {
        Some(source) => format!(
            "{path} ({})",
            words::source(source, detail.group.as_deref())
        ),
        None => path,
    })
}

fn cause(event: &Event) -> Option<String> {
    Some(match event.detail.cause.as_deref()? {
        "first_contact" => "on first contact".to_owned(),
        "facts" | "grains" | "trusted" if !event.detail.facts.is_empty() => return None,
        kind @ ("facts" | "grains") => format!("after new {kind}"),
        kind if kind == Kind::PolicyApplied.as_str() => {
            let version = event.detail.caused_by_version;
            format!(
                "under policy version {}",
                version.unwrap_or(event.policy_version)
            )
        }
        kind => format!("after {kind}"),
    })
}

/// Says how two versions of an assignment or a list differ.
fn record_changes(path: &str, old: Option<&Value>, new: Option<&Value>, parts: &mut Vec<String>) {
    let has_content = |value: &&Value| match value {
        Value::Array(items) => !items.is_empty(),
        // A class without parameters is an empty map, but an empty part of a record says nothing.
        Value::Object(map) => !map.is_empty() || path.contains('.'),
        other => !other.is_null(),
    };
    let (old, new) = (old.filter(has_content), new.filter(has_content));
    if old == new {
        return;
    }
    let both = || old.into_iter().chain(new);
    let keys: std::collections::BTreeSet<&String> = both()
        .filter_map(Value::as_object)
        .flat_map(|map| map.keys())
        .collect();
    if !keys.is_empty() && both().all(Value::is_object) {
        for key in keys {
            let below = format!("{path}.{key}");
            let [old, new] = [old, new].map(|side| side.and_then(|value| value.get(key)));
            record_changes(below.trim_start_matches('.'), old, new, parts);
        }
        return;
    }
    if both().all(Value::is_array) {
        let [old, new] = [old, new].map(|side| side.and_then(Value::as_array));
        for (sign, side, other) in [('+', new, old), ('-', old, new)] {
            let is_only_here = |item: &&Value| !other.is_some_and(|items| items.contains(item));
            let items: Vec<_> = side.into_iter().flatten().filter(is_only_here).collect();
            if !items.is_empty() {
                let named =
                    words::first_few(items.iter().copied().map(bare), 5, items.len() as u64);
                parts.push(format!("{path} {sign} {named}").trim_start().to_owned());
            }
        }
        return;
    }
    parts.push(match (old, new) {
        (_, Some(Value::Object(map))) if map.is_empty() => format!("+ {path}"),
        (_, Some(new)) => format!("{path} = {}", bare(new)),
        (Some(Value::Object(_)) | None, None) => format!("- {path}"),
        (Some(old), None) => format!("{path} was {}", bare(old)),
    });
}

fn bare(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| words::value(value), words::shortened)
}

pub fn pruned_extent(pruned: &Pruned) -> String {
    let events = words::count(pruned.events, "event");
    format!("{events} from before {}", time::exact(pruned.before))
}
