//! Plan and apply. What is applied is the text that was planned, and only over the version it was planned against.

use askama::Template;
use axum::response::Response;
use sha2::{Digest, Sha256};

use super::editor::{Draft, Standing};
use super::effect::Effect;
use super::heading::Heading;
use crate::console::fields::{Fields, Form};
use crate::console::flash;
use crate::console::frame::Frame;
use crate::console::parts::{Diff, Notice, Sentence};
use crate::service::policy::{apply, plan, versions};
use crate::service::{DeployPart, Error, ErrorKind, Permit, Proposal, Read, Result};
use crate::wire::code::WriteOptions;

#[derive(Template)]
#[template(path = "policy_plan.html", config = "src/console/askama.toml")]
struct Page<'a> {
    heading: Heading,
    notice: Option<Notice>,
    remarks: Vec<Sentence>,
    part: &'a str,
    document: &'a str,
    reason: &'a str,
    restored: Option<i64>,
    based_on: i64,
    base_version: i64,
    /// Tells whether the text was edited after this plan.
    planned: String,
    effect: Effect,
    /// Absent if the document is the one in force.
    diff: Option<Diff>,
    lacks_code: bool,
    may_apply: bool,
}

fn digest(document: &str) -> String {
    hex::encode(Sha256::digest(document))
}

fn proposal(draft: &Draft, restored: Option<i64>) -> Proposal {
    restored.map_or_else(
        || Proposal::Document(draft.document.clone().into()),
        Proposal::Version,
    )
}

/// `remark` and `error` say why Apply has led to a plan again.
async fn show_plan(
    permit: &Permit<Read>,
    fields: &Fields,
    remark: Option<&str>,
    error: Option<Error>,
) -> Result<Response> {
    let (mut draft, restored) = (Draft::of(permit, fields).await?, fields.number("version")?);
    let mut remarks = Vec::from_iter(remark.map(Sentence::new));
    if restored.is_none() {
        match draft.catch_up(permit).await? {
            Standing::Current(merged) => remarks.extend(merged.as_deref().map(Sentence::new)),
            Standing::Unsettled(page) => return Ok(page),
        }
    }
    let plan = match plan::plan_in(
        permit,
        (draft.part.clone(), proposal(&draft, restored)),
        None,
    )
    .await
    {
        Ok(plan) => plan,
        Err(error) if restored.is_none() => return draft.refused(permit, error, None).await,
        Err(error) => return Err(error),
    };
    let page = Page {
        heading: Heading::new(
            restored.map_or("Edit", |_| "History"),
            plan.base_version,
            draft.part.as_ref(),
        ),
        notice: error.as_ref().map(Notice::of),
        remarks,
        part: draft.part_name(),
        document: &draft.document,
        reason: &draft.reason,
        restored,
        // A version that came after the merging must still be merged.
        based_on: if restored.is_some() {
            plan.base_version
        } else {
            draft.based_on
        },
        base_version: plan.base_version,
        planned: digest(&draft.document),
        effect: Effect::of(&plan),
        diff: (!plan.diff.is_empty()).then(|| Diff::of(&plan.diff)),
        lacks_code: plan.unknown.iter().any(|it| it.complete),
        may_apply: permit.check_part(draft.part.as_ref()).is_ok(),
    };
    Frame::new(permit, "Policy", "Plan").refusing(&page, error)
}

pub async fn plan(permit: Permit<Read>, fields: Form) -> Result<Response> {
    show_plan(&permit, &fields, None, None).await
}

pub async fn apply(
    permit: Permit<Read>,
    deployer: Permit<DeployPart>,
    fields: Form,
) -> Result<Response> {
    let (draft, restored) = (
        Draft::of(&permit, &fields).await?,
        fields.number("version")?,
    );
    let missing = || Error::malformed("there is no plan to apply").remedy("plan first");
    let base = fields.number("base_version")?.ok_or_else(missing)?;
    let (latest, _) = versions::last_change(&permit, draft.part.as_ref()).await?;
    let base = if latest > draft.based_on {
        draft.based_on.min(base)
    } else {
        base
    };
    if fields
        .given("planned")
        .is_some_and(|it| it != digest(&draft.document))
    {
        let remark =
            "you edited the text after its plan, so nothing was applied. This is the new plan";
        return show_plan(&permit, &fields, Some(remark), None).await;
    }
    let options = WriteOptions {
        reason: fields.given("reason"),
        allow_unknown: fields.has("allow_unknown"),
    };
    let wanted = || (draft.part.clone(), proposal(&draft, restored));
    let version = match apply::apply_with(&deployer, wanted(), Some(base), options).await {
        Ok(applied) => applied.version,
        Err(error) if error.kind == ErrorKind::PolicyChanged => {
            match plan::plan_in(&permit, wanted(), None).await {
                // As after a double click.
                Ok(plan) if plan.diff.is_empty() => plan.base_version,
                _ => {
                    return show_plan(
                        &permit,
                        &fields,
                        None,
                        Some(error.remedy("nothing was applied; check this new plan")),
                    )
                    .await;
                }
            }
        }
        Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Forbidden) => {
            return Err(error);
        }
        Err(error) => return show_plan(&permit, &fields, None, Some(error)).await,
    };
    Ok(flash::done(
        "/console/policy",
        format!("Version {version} is applied. Nodes follow at their next run."),
    ))
}
