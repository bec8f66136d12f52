//! Earlier versions, and what each changed.

use askama::Template;
use axum::response::Response;

use super::heading::Heading;
use crate::console::fields::Fields;
use crate::console::frame::Frame;
use crate::console::parts::{Diff, Pager, When, printable};
use crate::engine::names::PartName;
use crate::service::policy::versions;
use crate::service::{Deploy, Permit, Read, Result};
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
}

#[derive(Template)]
#[template(path = "policy_history.html", config = "src/console/askama.toml")]
struct Page {
    heading: Heading,
    versions: Vec<Version>,
    may_deploy: bool,
    pager: Pager,
}

pub async fn history(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let paging = Paging {
        limit: Some(PAGE_SIZE),
        cursor: fields.given("cursor"),
    };
    let history = versions::history(&permit, &paging).await?.into_inner();
    let in_force = versions::version_in_force(&permit).await?;
    let version = |version: PolicyVersion| Version {
        number: version.version,
        part: version.part,
        author: version.author,
        reason: version.reason.as_deref().map(printable),
        when: When::new(version.applied_at, permit.now()),
        diff: Diff::of(&version.diff),
        is_in_force: version.version == in_force,
    };
    let page = Page {
        heading: Heading::new("History", in_force),
        versions: history.items.into_iter().map(version).collect(),
        may_deploy: permit.may::<Deploy>(),
        pager: Pager::new(
            "/console/policy/history",
            &[],
            paging.cursor.is_some(),
            history.next,
        ),
    };
    Frame::new(&permit, "Policy", "Policy history").around(&page)
}
