//! Earlier versions, and what each changed.

use askama::Template;
use axum::response::Response;

use super::heading::Heading;
use crate::console::fields::Fields;
use crate::console::frame::Frame;
use crate::console::parts::{Diff, Pager, When, printable};
use crate::engine::names::PartName;
use crate::service::policy::versions;
use crate::service::{Permit, Read, Result};
use crate::wire::Paging;
use crate::wire::policy::PolicyVersion;

const PAGE_SIZE: usize = 10;

struct Version {
    number: i64,
    part: Option<PartName>,
    author: String,
    reason: Option<String>,
    when: When,
    diff: Diff,
    is_in_force: bool,
    may_restore: bool,
}

#[derive(Template)]
#[template(path = "policy_history.html", config = "src/console/askama.toml")]
struct Page {
    heading: Heading,
    versions: Vec<Version>,
    pager: Pager,
}

pub async fn history(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let part = fields.parsed::<PartName>("part")?;
    let paging = Paging {
        limit: Some(PAGE_SIZE),
        cursor: fields.given("cursor"),
    };
    let history = versions::history_of(&permit, part.as_ref(), &paging)
        .await?
        .into_inner();
    let in_force = versions::version_in_force(&permit).await?;
    let (latest, _) = versions::last_change(&permit, part.as_ref()).await?;
    let version = |version: PolicyVersion| Version {
        number: version.version,
        may_restore: permit.check_part(version.part.as_ref()).is_ok(),
        part: version.part,
        author: version.author,
        reason: version.reason.as_deref().map(printable),
        when: When::new(version.applied_at, permit.now()),
        diff: Diff::of(&version.diff),
        is_in_force: [in_force, latest].contains(&version.version),
    };
    let page = Page {
        heading: Heading::new("History", in_force, part.as_ref()),
        versions: history.items.into_iter().map(version).collect(),
        pager: Pager::new(
            "/console/policy/history",
            &[("part", fields.text("part"))],
            paging.cursor.is_some(),
            history.next,
        ),
    };
    Frame::new(&permit, "Policy", "Policy history").around(&page)
}
