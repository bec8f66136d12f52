//! Applying and rolling back the policy.

mod diff;
mod versions;

use bytes::Bytes;
use serde_json::json;

pub(super) use diff::diff;
pub use versions::PolicyText;

use super::edit::{NodeEdit, replaced};
use super::environments::check_deployed;
use super::events::general_event;
use super::rules::Current;
use super::{Deploy, Error, ErrorKind, Permit, Result, Service, compute, sizes};
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::{NodeName, quoted};
use crate::formats;
use crate::formats::policy::PolicyFile;
use crate::store::{Batch, Lane, Lock, NewPolicy, Session};
use crate::wire::policy::Applied;

/// The policy to plan or apply.
pub enum Proposal {
    Document(Bytes),
    Version(i64),
}

impl Service {
    pub(super) async fn read_proposal(&self, proposal: Proposal) -> Result<PolicyFile> {
        let bytes = match proposal {
            Proposal::Document(bytes) => bytes,
            Proposal::Version(version) => self.stored_policy(version).await?.document.into(),
        };
        compute(move || {
            let file = formats::policy::read(&bytes)?;
            sizes::check_policy(&file.policy)?;
            Ok(file)
        })
        .await?
    }

    /// With `expected`, fails unless that version is still in force.
    pub async fn apply_policy(
        &self,
        permit: &Permit<Deploy>,
        proposal: Proposal,
        expected: Option<i64>,
        reason: Option<String>,
    ) -> Result<Applied> {
        let by = permit.sign(match proposal {
            Proposal::Version(version) if reason.is_none() => {
                Some(format!("rollback to version {version}"))
            }
            _ => reason,
        })?;
        let file = self.read_proposal(proposal).await?;
        let mut session = self.store.begin(Lane::Administration, Lock::Rules).await?;
        let (current, now) = self.locked_rules(&mut session).await?;
        let version = current.stored.version;
        if expected.is_some_and(|expected| expected != version) {
            let detail = format!(
                "the policy has changed: version {version}, by {}, is now in force",
                quoted(&current.stored.signature.actor)
            );
            return Err(Error::new(ErrorKind::PolicyChanged, detail).remedy("plan again"));
        }
        let rules = Rules {
            policy: file.policy,
            deployed: current.rules.deployed.clone(),
        };
        check_deployed(&current.rules.policy, &rules)?;
        let mut batch = Batch::default();
        let applied = put_in_force(
            &mut session,
            &mut batch,
            &current,
            (&file.text, &rules),
            &Signature { at: now, ..by },
        )
        .await?;
        if applied.changed {
            self.publish(session, &batch).await?;
        }
        Ok(applied)
    }
}

/// Stores the next version, unless its text is in force, and ends the holds that it concerns. Needs [`Lock::Rules`].
pub(super) async fn put_in_force(
    session: &mut Session,
    batch: &mut Batch,
    current: &Current,
    new: (&str, &Rules),
    by: &Signature,
) -> Result<Applied> {
    let ((document, rules), previous) = (new, current.stored.version);
    if document == current.stored.document {
        return Ok(Applied {
            version: previous,
            changed: false,
            released: Vec::new(),
        });
    }
    let held = session.held_nodes().await?;
    let projection = current.projection_with(rules.policy.paths());
    let held = session.lock_nodes(&held, &projection).await?;
    let touched = rules.policy.touched_since(&current.rules.policy);
    let version = session
        .add_policy(NewPolicy {
            document,
            signature: by,
            sensitive: rules.policy.sensitive.patterns(),
            touched,
        })
        .await?;
    let [before, after] = [previous, version].map(|version| json!({"version": version}));
    let detail = replaced(Some(&before), Some(&after));
    batch.record(general_event("policy.applied", by, detail))?;
    batch.rules_changed = true;

    let mut released: Vec<NodeName> = Vec::new();
    for stored in held {
        let mut edit = NodeEdit::open(rules, stored.state, by.at, batch)?;
        let before = edit.snapshot();
        if rules.review_hold(&current.rules, &mut edit.state).is_some() {
            edit.conclude(&before, "policy.applied", by)?;
            released.push(edit.state.name.clone());
        }
        if edit.concerns_replicas {
            edit.save()?;
        }
    }
    Ok(Applied {
        version,
        changed: true,
        released,
    })
}
