//! Each environment's nodes, pins and health.

use std::collections::BTreeSet;
use std::sync::Arc;

use askama::Template;
use askama::filters::HtmlSafe;
use axum::Extension;
use axum::response::Response;

use super::census::{Census, KeptCensus, Measure};
use super::fields::Fields;
use super::frame::Frame;
use super::parts::{Env, Figure, Pager, Sentence, When};
use crate::engine::status::WarningKind;
use crate::service::nodes::show;
use crate::service::{Permit, Read, Result, environments};
use crate::wire::{MAX_PAGE_SIZE, Paging};

const PAGE_SIZE: usize = 100;
/// Each with the tone that it has unless it is zero.
const COLUMNS: [(&str, Measure, &str); 7] = [
    ("Nodes", Measure::Nodes, "plain"),
    ("Pinned", Measure::Pinned, "plain"),
    ("Ran well", Measure::Healthy, "good"),
    ("Failing", Measure::Failing, "bad"),
    ("Flipping", Measure::Flipping, "bad"),
    ("Strayed", Measure::Strayed, "warn"),
    ("Unknown classes", Measure::UnknownClass, "bad"),
];

struct Row {
    env: Env,
    /// Each with its heading and tone.
    cells: Vec<(&'static str, &'static str, Figure)>,
    is_undeployed: bool,
    /// What one of its nodes gets and it lacks.
    unknown: Option<Sentence>,
}

/// Environments against measures.
#[derive(Template)]
#[template(path = "health.html", config = "src/console/askama.toml")]
pub struct Health {
    rows: Vec<Row>,
}

impl HtmlSafe for Health {}

impl Health {
    pub fn of(census: &Census, names: &[&str]) -> Self {
        let row = |name: &&str| Row {
            env: Env::of(name.parse().ok().as_ref()),
            cells: COLUMNS
                .iter()
                .map(|(heading, measure, tone)| {
                    (*heading, *tone, census.figure(*measure, Some(name)))
                })
                .collect(),
            is_undeployed: census.figure(Measure::Undeployed, Some(name)).count.0 > 0,
            unknown: None,
        };
        Self {
            rows: names.iter().map(row).collect(),
        }
    }
}

#[derive(Template)]
#[template(path = "environments.html", config = "src/console/askama.toml")]
struct Page {
    health: Health,
    counted: Option<When>,
    has_lists: bool,
    pager: Pager,
}

pub async fn list(
    permit: Permit<Read>,
    Extension(kept): Extension<Arc<KeptCensus>>,
    fields: Fields,
) -> Result<Response> {
    let (census, start) = (
        kept.get(&permit, &fields).await?,
        fields.number::<usize>("cursor")?.unwrap_or(0),
    );
    let whole = Paging {
        limit: Some(MAX_PAGE_SIZE),
        cursor: None,
    };
    let deployed = environments::lists::list(&permit, &whole).await?;
    let mut names = census.environments();
    let used = BTreeSet::from_iter(names.clone());
    names.extend(
        deployed
            .items
            .iter()
            .map(|it| it.name.as_str())
            .filter(|it| !used.contains(it)),
    );
    let next = Some(start.saturating_add(PAGE_SIZE)).filter(|it| *it < names.len());
    let names = Vec::from_iter(names.into_iter().skip(start).take(PAGE_SIZE));
    let mut health = Health::of(&census, &names);
    for (row, name) in health.rows.iter_mut().zip(names) {
        if let Some(example) = census.examples(Measure::UnknownClass, Some(name)).first()
            && let Ok(node) = show::node(&permit, example.as_str()).await
        {
            let found = node
                .summary
                .warnings
                .iter()
                .find(|it| it.kind == WarningKind::UNKNOWN_CLASS);
            row.unknown = found.map(|it| Sentence::new(&it.message));
        }
    }
    let page = Page {
        health,
        counted: census.taken_at.map(|at| When::new(at, permit.now())),
        has_lists: !deployed.items.is_empty(),
        pager: Pager::new(
            "/console/environments",
            &[],
            start > 0,
            next.map(|it| it.to_string()),
        ),
    };
    Frame::new(&permit, "Environments", "Environments").around(&page)
}
