//! Showing the policy and its earlier versions.

use super::diff::{as_value, diff, without_secrets};
use crate::engine::redact::Sensitive;
use crate::formats::{document, yaml};
use crate::service::{Error, ErrorKind, Permit, Read, Result, Service, compute, inputs};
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

impl Service {
    pub(super) async fn stored_policy(&self, version: i64) -> Result<StoredPolicy> {
        let stored = self.read().await?.policy(version).await?;
        stored.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("the policy has no version {version}"),
            )
            .remedy("`holdfast policy history` lists them")
        })
    }

    pub async fn policy_version(&self, permit: &Permit<Read>) -> Result<i64> {
        Ok(self.current(permit).await?.stored.version)
    }

    /// The document as written, unless it must be redacted or is wanted as JSON.
    pub async fn policy(
        &self,
        permit: &Permit<Read>,
        version: Option<i64>,
        as_json: bool,
    ) -> Result<PolicyText> {
        let current = self.current(permit).await?;
        let stored = match version {
            Some(version) => self.stored_policy(version).await?,
            None => current.stored.clone(),
        };
        let hidden = if stored.version == current.stored.version {
            permit.hidden(&current).clone()
        } else {
            self.hidden_in_records(permit).await?
        };
        compute(move || {
            let (redacted, was_json) = (
                without_secrets(&stored.document, &hidden)?,
                document::is_json(&stored.document),
            );
            let (is_redacted, is_json) = (redacted.is_some(), as_json || was_json);
            let text = match redacted {
                Some(shown) if is_json => format!("{shown:#}\n"),
                Some(shown) => yaml::to_readable(&shown),
                None if is_json && !was_json => format!("{:#}\n", as_value(&stored.document)?),
                None => stored.document,
            };
            Ok(PolicyText {
                version: stored.version,
                text,
                is_json,
                is_redacted,
            })
        })
        .await?
    }

    pub async fn policy_history(
        &self,
        permit: &Permit<Read>,
        paging: &Paging,
    ) -> Result<Page<PolicyVersion>> {
        let (size, current) = (
            inputs::page_size(paging.limit)?,
            self.current(permit).await?,
        );
        let newest = inputs::numeric_cursor(paging.cursor.as_deref())?
            .unwrap_or(i64::MAX)
            .clamp(0, current.stored.version);
        let hidden = self.hidden_in_records(permit).await?;
        let (mut items, mut bytes) = (Vec::new(), 0);
        let mut newer = self.stored_policy(newest).await?;
        while newer.version > 0 && items.len() < size && bytes < HISTORY_PAGE_BYTES {
            let older = self.stored_policy(newer.version - 1).await?;
            let hidden = hidden.clone();
            let describing = compute(move || (describe(newer, &older, &hidden), older));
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
}
