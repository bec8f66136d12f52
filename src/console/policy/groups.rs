//! The group tree, with how many nodes each group has.

use askama::Template;
use axum::response::Response;

use super::heading::Heading;
use crate::console::charts::Meter;
use crate::console::fields::{Fields, equals, link, search_for};
use crate::console::flash::Flash;
use crate::console::frame::Frame;
use crate::console::parts::{Env, Figure, Pager, printable};
use crate::console::rollouts::{self, Summary};
use crate::service::nodes::search;
use crate::service::policy::outline::{self, GroupOutline};
use crate::service::{Permit, Read, Result};

const PAGE_SIZE: usize = 200;
const EVERY_NODE: &str = "name is not null";

struct Row {
    group: GroupOutline,
    href: String,
    rollout: Option<Summary>,
    env: Option<Env>,
    count: Option<(Figure, Meter)>,
}

impl Row {
    fn new(mut group: GroupOutline) -> Self {
        group.rule = (group.rule).map(|rule| Vec::from_iter(rule.lines().map(str::trim)).join(" "));
        for text in [
            &mut group.rule,
            &mut group.description,
            &mut group.environment_from,
        ] {
            *text = text.as_deref().map(printable);
        }
        Self {
            href: search_for("group", &group.name),
            rollout: None,
            env: group.environment.as_ref().map(Env::named),
            count: None,
            group,
        }
    }
}

#[derive(Template)]
#[template(path = "policy.html", config = "src/console/askama.toml")]
struct Page {
    heading: Heading,
    default: Env,
    rows: Vec<Row>,
    /// Absent until the matches are counted.
    nodes: Option<Figure>,
    count_href: String,
    pager: Pager,
}

/// Gives each row its count, and returns that of all nodes.
async fn count(permit: &Permit<Read>, rows: &mut [Row]) -> Result<Figure> {
    let of_groups = rows.iter().map(|row| equals("group", &row.group.name));
    let rules = Vec::from_iter(of_groups.chain([EVERY_NODE.to_owned()]));
    let tallies = search::tally(permit, rules.clone(), None).await?;
    let all = tallies.total.last().map_or(0, |it| it.count);
    for (row, (rule, tally)) in rows.iter_mut().zip(rules.iter().zip(&tallies.total)) {
        row.count = Some((Figure::of(rule, tally.count), Meter::new(tally.count, all)));
    }
    Ok(Figure::of(EVERY_NODE, all))
}

pub async fn groups(permit: Permit<Read>, fields: Fields, flash: Flash) -> Result<Response> {
    let start = fields.number::<usize>("cursor")?.unwrap_or(0);
    let outline = outline::outline(&permit, start, PAGE_SIZE)
        .await?
        .into_inner();
    let mut rows = Vec::from_iter(outline.groups.into_iter().map(Row::new));
    let nodes = match fields.may_count(&permit).await? {
        true => Some(count(&permit, &mut rows).await?),
        false => None,
    };
    for rollout in rollouts::summaries(&permit).await? {
        if let Some(row) = rows.iter_mut().find(|row| row.group.name == rollout.group) {
            row.rollout = Some(rollout);
        }
    }
    let next = outline.has_more.then(|| (start + PAGE_SIZE).to_string());
    let page = Page {
        heading: Heading::new("Groups", outline.version, None),
        default: Env::named(&outline.default_environment),
        rows,
        nodes,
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
    Frame::new(&permit, "Policy", "Policy")
        .after(flash)
        .around(&page)
}
