//! The group tree, with how many nodes each group has.

use askama::Template;
use axum::response::Response;

use super::heading::Heading;
use crate::console::charts::Meter;
use crate::console::fields::{Fields, link, search_for};
use crate::console::frame::Frame;
use crate::console::parts::{Env, Number, Pager, printable};
use crate::engine::names::EnvName;
use crate::engine::policy::{GroupDocument, PolicyDocument};
use crate::formats::document;
use crate::formats::policy::is_large;
use crate::service::policy::{plan, versions};
use crate::service::rollouts;
use crate::service::{Error, Permit, Proposal, Read, Redacted, Result, compute_in};
use crate::wire::policy::Plan;
use crate::wire::{MAX_PAGE_SIZE, Paging};
use crate::wording::rollouts::standing;
use crate::wording::words;

const PAGE_SIZE: usize = 200;
const CLASSES_NAMED: usize = 3;

struct Row {
    name: String,
    href: String,
    depth: usize,
    description: Option<String>,
    rule: Option<String>,
    percent: Option<f64>,
    /// Such as `halted at 10%`.
    rollout: Option<String>,
    env: Option<Env>,
    environment_from: Option<String>,
    gives: String,
    count: Option<(Number, Meter)>,
}

impl Row {
    fn new(group: &GroupDocument, depth: usize, count: Option<(Number, Meter)>) -> Self {
        let classes = &group.classes.0;
        let counted = |count: usize, noun| (count > 0).then(|| words::count(count, noun));
        let gives = [
            (!classes.is_empty())
                .then(|| words::first_few(classes.keys(), CLASSES_NAMED, classes.len() as u64)),
            counted(group.parameters.len(), "parameter"),
            counted(group.states.len(), "state"),
            counted(group.data.len(), "Hiera key"),
            (!group.remove.is_empty()).then(|| "removals".to_owned()),
        ];
        Self {
            name: group.name.to_string(),
            href: search_for("group", group.name.as_str()),
            depth: depth.min(4),
            description: group.description.as_deref().map(printable),
            rule: group
                .rule
                .as_ref()
                .map(|rule| printable(&rule.lines().map(str::trim).collect::<Vec<_>>().join(" "))),
            percent: group.percent,
            rollout: None,
            env: group.environment.as_ref().map(Env::named),
            environment_from: group.environment_from.as_deref().map(printable),
            gives: gives.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            count,
        }
    }
}

#[derive(Template)]
#[template(path = "policy.html", config = "src/console/askama.toml")]
struct Page {
    heading: Heading,
    applied: Option<i64>,
    default: Env,
    rows: Vec<Row>,
    /// Absent until the matches are counted.
    nodes: Option<String>,
    count_href: String,
    pager: Pager,
}

fn flatten<'a>(
    groups: &'a [GroupDocument],
    depth: usize,
    into: &mut Vec<(&'a GroupDocument, usize)>,
) {
    for group in groups {
        into.push((group, depth));
        flatten(&group.groups, depth + 1, into);
    }
}

pub async fn groups(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let policy = versions::show(&permit, None, false).await?;
    let version = policy.version;
    let mut plan: Option<Redacted<Plan>> = None;
    if fields.may_count(&permit).await? {
        plan = Some(plan::plan(&permit, Proposal::Version(version), None).await?);
    }
    let turn = permit.heavy_turn(is_large(&policy.text)).await;
    let parsing = compute_in(&turn, move || {
        document::parse::<PolicyDocument>(&policy.text)
    });
    let document = parsing.await?.map_err(Error::internal)?;
    let count = |index: usize| {
        let plan = plan.as_ref()?;
        let count = plan.groups.get(index)?.count;
        Some((Number(count), Meter::new(count, plan.nodes)))
    };
    let whole = Paging {
        limit: Some(MAX_PAGE_SIZE),
        cursor: None,
    };
    let rollouts = rollouts::list(&permit, &whole).await?;
    let standing_of = |name: &str| {
        let found = rollouts.items.iter().find(|it| it.group == name)?;
        Some(standing(found.state, found.percent))
    };
    let (mut all, start) = (Vec::new(), fields.number::<usize>("cursor")?.unwrap_or(0));
    flatten(&document.groups, 0, &mut all);
    let next = Some(start.saturating_add(PAGE_SIZE))
        .filter(|next| *next < all.len())
        .map(|next| next.to_string());
    let rows = all.iter().enumerate().skip(start).take(PAGE_SIZE);
    let default = document.default_environment.clone();
    let page = Page {
        heading: Heading::new("Groups", version),
        applied: fields.number("applied")?,
        default: Env::named(&default.unwrap_or_else(EnvName::production)),
        rows: rows
            .map(|(index, (group, depth))| Row {
                rollout: standing_of(group.name.as_str()),
                ..Row::new(group, *depth, count(index))
            })
            .collect(),
        nodes: plan.as_ref().map(|plan| Number(plan.nodes).of("node")),
        count_href: link(
            "/console/policy",
            &[("count", "1"), ("cursor", fields.text("cursor"))],
        ),
        pager: Pager::new(
            "/console/policy",
            &[("count", fields.text("count"))],
            start > 0,
            next,
        ),
    };
    Frame::new(&permit, "Policy", "Policy").around(&page)
}
