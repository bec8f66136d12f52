//! Showing the policy and its earlier versions.

use super::diff::{as_value, diff, without_secrets};
use crate::engine::names::PartName;
use crate::engine::policy::Delegation;
use crate::engine::redact::Sensitive;
use crate::engine::values::plain_json;
use crate::formats::policy::is_large;
use crate::formats::{document, yaml};
use crate::kernel::Kernel;
use crate::service::{Error, NoSecrets, Permit, Read, Redacted, Result, compute_in, inputs};
use crate::store::StoredPolicy;
use crate::wire::policy::{Part, PolicyVersion};
use crate::wire::{Page, Paging};

/// A page of history ends early once its diffs are this large.
const HISTORY_PAGE_BYTES: usize = 8 << 20;

pub struct PolicyText {
    pub version: i64,
    pub text: String,
    pub is_json: bool,
    pub is_redacted: bool,
}

impl NoSecrets for Part {}

pub(super) fn unknown_part(part: &PartName) -> Error {
    Error::not_found(format!("the policy delegates no part named `{part}`"))
        .remedy("`holdfast policy parts` lists them")
}

pub(crate) async fn parts(permit: &Permit<Read>, paging: &Paging) -> Result<Redacted<Page<Part>>> {
    let rules = permit.rules().await?;
    let mut all = Vec::from_iter(rules.policy.delegations());
    all.sort_by_key(|(_, terms)| &terms.part);
    let part = |(group, terms): (&str, &Delegation)| Part {
        terms: terms.clone(),
        group: group.to_owned(),
        version: None,
    };
    let mut page = inputs::page_by_name(all.into_iter().map(part), paging, |it| {
        it.terms.part.as_str()
    })?;
    for part in &mut page.items {
        let (version, _) = permit
            .read()
            .await?
            .part_at(&part.terms.part, rules.stored.version)
            .await?;
        part.version = (version > 0).then_some(version);
    }
    Ok(page.into())
}

/// A part's document as of a version, or the main one.
pub(super) async fn stored_text(
    kernel: &Kernel,
    part: Option<&PartName>,
    version: i64,
) -> Result<String> {
    let main = stored_policy(kernel, version).await?.document;
    match part {
        Some(part) => Ok(kernel.read().await?.part_at(part, version).await?.1),
        None => Ok(main),
    }
}

async fn stored_policy(kernel: &Kernel, version: i64) -> Result<StoredPolicy> {
    let stored = kernel.read().await?.policy(version).await?;
    stored.ok_or_else(|| {
        Error::not_found(format!("the policy has no version {version}"))
            .remedy("`holdfast policy history` lists them")
    })
}

pub(crate) async fn version_in_force(permit: &Permit<Read>) -> Result<i64> {
    Ok(permit.rules().await?.stored.version)
}

/// The version that last changed a part's document or the main one, and who applied it.
pub(crate) async fn last_change(
    permit: &Permit<Read>,
    part: Option<&PartName>,
) -> Result<(i64, String)> {
    let current = version_in_force(permit).await?;
    let version = match part {
        Some(part) => permit.read().await?.part_at(part, current).await?.0,
        None => permit.read().await?.last_change(None, current).await?,
    };
    Ok((
        version,
        stored_policy(&permit.kernel, version)
            .await?
            .signature
            .actor,
    ))
}

/// The document as written, unless it must be redacted or is wanted as JSON.
pub(crate) async fn show(
    permit: &Permit<Read>,
    version: Option<i64>,
    as_json: bool,
) -> Result<Redacted<PolicyText>> {
    show_in(permit, None, version, as_json).await
}

/// As [`show`], for a part's document or the main one.
pub(crate) async fn show_in(
    permit: &Permit<Read>,
    part: Option<&PartName>,
    version: Option<i64>,
    as_json: bool,
) -> Result<Redacted<PolicyText>> {
    let rules = permit.rules().await?;
    let dormant = part.filter(|it| !rules.policy.delegates(it));
    if let Some(part) = dormant.filter(|it| version.is_none() || !rules.parts.contains_key(*it)) {
        return Err(unknown_part(part));
    }
    let version = version.unwrap_or(rules.stored.version);
    let (text, hidden) = if version == rules.stored.version && dormant.is_none() {
        (
            rules.text_of(part).to_owned(),
            permit.hidden(&rules).clone(),
        )
    } else {
        (
            stored_text(&permit.kernel, part, version).await?,
            permit.hidden_in_records().await?,
        )
    };
    let turn = permit.kernel.memory.heavy_if(is_large(&text)).await;
    let work =
        async |hidden| compute_in(&turn, move || text_of(version, text, as_json, &hidden)).await?;
    permit.redact_while(hidden, work).await
}

fn text_of(
    version: i64,
    document: String,
    as_json: bool,
    hidden: &Sensitive,
) -> Result<PolicyText> {
    let redacted = without_secrets(&document, hidden)?;
    let was_json = document::is_json(&document);
    let (is_redacted, is_json) = (redacted.is_some(), as_json || was_json);
    let text = match redacted {
        Some(shown) if is_json => plain_json(format!("{shown:#}\n")),
        Some(shown) => yaml::to_readable(&shown),
        None if is_json && !was_json => plain_json(format!("{:#}\n", as_value(&document)?)),
        None => document,
    };
    Ok(PolicyText {
        version,
        text,
        is_json,
        is_redacted,
    })
}

pub(crate) async fn history(
    permit: &Permit<Read>,
    paging: &Paging,
) -> Result<Redacted<Page<PolicyVersion>>> {
    history_of(permit, None, paging).await
}

/// With a part, only the versions that changed it.
pub(crate) async fn history_of(
    permit: &Permit<Read>,
    part: Option<&PartName>,
    paging: &Paging,
) -> Result<Redacted<Page<PolicyVersion>>> {
    let (size, rules) = (inputs::page_size(paging.limit)?, permit.rules().await?);
    if let Some(part) =
        part.filter(|it| !rules.policy.delegates(it) && !rules.parts.contains_key(*it))
    {
        return Err(unknown_part(part));
    }
    let newest = inputs::numeric_cursor(paging.cursor.as_deref())?
        .unwrap_or(i64::MAX)
        .clamp(0, rules.stored.version);
    let latest = async |version| match part {
        Some(part) => Ok::<_, Error>(permit.read().await?.part_at(part, version).await?.0),
        None => Ok(version),
    };
    let work = async |hidden| {
        let (mut items, mut bytes, mut version) = (Vec::new(), 0, latest(newest).await?);
        while version > 0 && items.len() < size && bytes < HISTORY_PAGE_BYTES {
            let described = describe(&permit.kernel, version, part, &hidden).await?;
            bytes += described.diff.len();
            items.push(described);
            version = latest(version - 1).await?;
        }
        let next = (version > 0).then(|| version.to_string());
        Ok(Page { items, next })
    };
    permit
        .redact_while(permit.hidden_in_records().await?, work)
        .await
}

/// The diff covers every document that the version changed, or `only` that part's.
async fn describe(
    kernel: &Kernel,
    version: i64,
    only: Option<&PartName>,
    hidden: &Sensitive,
) -> Result<PolicyVersion> {
    let by = stored_policy(kernel, version).await?.signature;
    let (parts, has_main) = kernel.read().await?.parts_changed_by(version).await?;
    let documents = has_main
        .then_some(None)
        .into_iter()
        .chain(parts.iter().map(Some));
    let mut diffs = String::new();
    for part in Vec::from_iter(documents.filter(|it| only.is_none() || *it == only)) {
        diffs += &diff_of(kernel, part, [version - 1, version], hidden.clone()).await?;
    }
    Ok(PolicyVersion {
        version,
        author: by.actor,
        reason: by.reason,
        applied_at: by.at,
        diff: diffs,
        part: parts.into_iter().next().filter(|_| !has_main),
    })
}

/// The diff of a part's document, or of the main one, from one version to another.
pub(crate) async fn changes_between(
    permit: &Permit<Read>,
    part: Option<&PartName>,
    versions: [i64; 2],
) -> Result<Redacted<String>> {
    let work = async |hidden| diff_of(&permit.kernel, part, versions, hidden).await;
    permit
        .redact_while(permit.hidden_in_records().await?, work)
        .await
}

async fn diff_of(
    kernel: &Kernel,
    part: Option<&PartName>,
    versions: [i64; 2],
    hidden: Sensitive,
) -> Result<String> {
    let old = stored_text(kernel, part, versions[0]).await?;
    let new = stored_text(kernel, part, versions[1]).await?;
    let turn = kernel
        .memory
        .heavy_if(is_large(&old) || is_large(&new))
        .await;
    let [from, to] = versions.map(|it| label(part, it));
    compute_in(&turn, move || diff(&old, &new, [&from, &to], &hidden)).await?
}

/// A document's name in a diff.
pub(super) fn label(part: Option<&PartName>, version: i64) -> String {
    match part {
        Some(part) => format!("part {part}, version {version}"),
        None => format!("version {version}"),
    }
}
