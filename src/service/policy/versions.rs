//! Showing the policy and its earlier versions.

use super::diff::{as_value, diff, without_secrets};
use crate::engine::redact::Sensitive;
use crate::engine::values::plain_json;
use crate::formats::policy::is_large;
use crate::formats::{document, yaml};
use crate::kernel::Kernel;
use crate::service::{Error, Permit, Read, Redacted, Result, compute_in, inputs};
use crate::store::StoredPolicy;
use crate::wire::policy::PolicyVersion;
use crate::wire::{Page, Paging};

/// A page of history ends early once its diffs are this large.
const HISTORY_PAGE_BYTES: usize = 8 << 20;

pub struct PolicyText {
    pub version: i64,
    pub text: String,
    pub is_json: bool,
    pub is_redacted: bool,
}

fn describe(
    newer: StoredPolicy,
    older: &StoredPolicy,
    hidden: &Sensitive,
) -> Result<PolicyVersion> {
    let [from, to] = [older.version, newer.version].map(|number| format!("version {number}"));
    Ok(PolicyVersion {
        diff: diff(&older.document, &newer.document, [&from, &to], hidden)?,
        version: newer.version,
        author: newer.signature.actor,
        reason: newer.signature.reason,
        applied_at: newer.signature.at,
    })
}

pub(crate) async fn stored_policy(kernel: &Kernel, version: i64) -> Result<StoredPolicy> {
    let stored = kernel.read().await?.policy(version).await?;
    stored.ok_or_else(|| {
        Error::not_found(format!("the policy has no version {version}"))
            .remedy("`holdfast policy history` lists them")
    })
}

pub(crate) async fn version_in_force(permit: &Permit<Read>) -> Result<i64> {
    Ok(permit.rules().await?.stored.version)
}

/// The document as written, unless it must be redacted or is wanted as JSON.
pub(crate) async fn show(
    permit: &Permit<Read>,
    version: Option<i64>,
    as_json: bool,
) -> Result<Redacted<PolicyText>> {
    let rules = permit.rules().await?;
    let stored = match version {
        Some(version) => stored_policy(&permit.kernel, version).await?,
        None => rules.stored.clone(),
    };
    let hidden = if stored.version == rules.stored.version {
        permit.hidden(&rules).clone()
    } else {
        permit.hidden_in_records().await?
    };
    let turn = permit
        .kernel
        .memory
        .heavy_if(is_large(&stored.document))
        .await;
    let work = async |hidden| compute_in(&turn, move || text_of(stored, as_json, &hidden)).await?;
    permit.redact_while(hidden, work).await
}

fn text_of(stored: StoredPolicy, as_json: bool, hidden: &Sensitive) -> Result<PolicyText> {
    let redacted = without_secrets(&stored.document, hidden)?;
    let was_json = document::is_json(&stored.document);
    let (is_redacted, is_json) = (redacted.is_some(), as_json || was_json);
    let text = match redacted {
        Some(shown) if is_json => plain_json(format!("{shown:#}\n")),
        Some(shown) => yaml::to_readable(&shown),
        None if is_json && !was_json => plain_json(format!("{:#}\n", as_value(&stored.document)?)),
        None => stored.document,
    };
    Ok(PolicyText {
        version: stored.version,
        text,
        is_json,
        is_redacted,
    })
}

pub(crate) async fn history(
    permit: &Permit<Read>,
    paging: &Paging,
) -> Result<Redacted<Page<PolicyVersion>>> {
    let (size, rules) = (inputs::page_size(paging.limit)?, permit.rules().await?);
    let newest = inputs::numeric_cursor(paging.cursor.as_deref())?
        .unwrap_or(i64::MAX)
        .clamp(0, rules.stored.version);
    let hidden = permit.hidden_in_records().await?;
    let work = |hidden| versions_from(&permit.kernel, newest, size, hidden);
    permit.redact_while(hidden, work).await
}

async fn versions_from(
    kernel: &Kernel,
    newest: i64,
    size: usize,
    hidden: Sensitive,
) -> Result<Page<PolicyVersion>> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    let mut newer = stored_policy(kernel, newest).await?;
    while newer.version > 0 && items.len() < size && bytes < HISTORY_PAGE_BYTES {
        let older = stored_policy(kernel, newer.version - 1).await?;
        let turn = kernel
            .memory
            .heavy_if(is_large(&older.document) || is_large(&newer.document))
            .await;
        let hidden = hidden.clone();
        let describing = compute_in(&turn, move || (describe(newer, &older, &hidden), older));
        let (described, older) = describing.await?;
        let version = described?;
        bytes += version.diff.len();
        items.push(version);
        newer = older;
    }
    Ok(Page {
        items,
        next: (newer.version > 0).then(|| newer.version.to_string()),
    })
}
