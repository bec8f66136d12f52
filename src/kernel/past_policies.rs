//! Recent versions of the policy, compiled, for finding the one that moved a node.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use super::{Result, compute};
use crate::engine::policy::{Origin, Policy};
use crate::formats::policy::{Compiled, compile_within};
use crate::store::Connection;

/// A longer document would take too long to compile while a node waits.
const MOST_DOCUMENT_BYTES: usize = 512 << 10;
const MOST_WEIGHT: usize = 16 << 20;
const MOST_KEPT: usize = 64;

struct Kept {
    applied_at: DateTime<Utc>,
    /// Absent if it is too heavy.
    policy: Option<Policy>,
    weight: usize,
}

#[derive(Default)]
pub(super) struct PastPolicies {
    /// Oldest first.
    kept: Arc<Mutex<VecDeque<Kept>>>,
    compiling: Arc<tokio::sync::Mutex<()>>,
}

impl PastPolicies {
    fn find(&self, applied_at: DateTime<Utc>) -> Option<Option<Policy>> {
        let kept = self.kept.lock();
        let found = kept.iter().find(|it| it.applied_at == applied_at)?;
        Some(found.policy.clone())
    }

    /// Nothing for a version that is too large.
    pub async fn get(&self, connection: &mut Connection, version: i64) -> Result<Option<Policy>> {
        let outline = connection.policy_outline(version).await?;
        let Some((applied_at, _)) = outline.filter(|(_, bytes)| *bytes <= MOST_DOCUMENT_BYTES)
        else {
            return Ok(None);
        };
        if let Some(found) = self.find(applied_at) {
            return Ok(found);
        }
        let stored = connection.policy(version).await?;
        let parts = connection.parts_at(version).await?;
        let edition = connection.edition_of(version).await.ok();
        let guard = self.compiling.clone().lock_owned().await;
        if let Some(found) = self.find(applied_at) {
            return Ok(found);
        }
        let kept = self.kept.clone();
        compute(move || {
            let (_guard, text) = (guard, stored?.document);
            let compile = || {
                let origin = Origin::Exported(edition?);
                let Compiled { policy, weight, .. } =
                    compile_within(text.as_bytes(), &parts, origin, MOST_WEIGHT).ok()?;
                (weight <= MOST_WEIGHT).then_some((policy, weight))
            };
            let (policy, weight) = compile().unzip();
            let mut kept = kept.lock();
            kept.push_back(Kept {
                applied_at,
                policy: policy.clone(),
                weight: weight.unwrap_or(0),
            });
            while kept.len() > MOST_KEPT
                || kept.iter().map(|it| it.weight).sum::<usize>() > MOST_WEIGHT
            {
                kept.pop_front();
            }
            policy
        })
        .await
    }
}
