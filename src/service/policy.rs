//! Showing, applying and rolling back the policy.

use std::time::Duration;

use bytes::Bytes;
use serde_json::json;

use super::edit::{NodeEdit, replaced};
use super::rules::Current;
use super::serving::answer_too_large;
use super::{Caller, Deploy, Error, ErrorKind, Permit, Read, Result, Service, compute, inputs};
use crate::engine::answer::{MAX_ANSWER_CHARACTERS, merge};
use crate::engine::classify::Rules;
use crate::engine::content::Content;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::{Signature, Tool};
use crate::engine::policy::{Policy, PolicyDocument};
use crate::engine::redact::Sensitive;
use crate::formats::policy::PolicyFile;
use crate::formats::{self, document, yaml};
use crate::store::{Batch, Lane, Lock, NewEvent, NewPolicy, Projection, Session, StoredPolicy};
use crate::wire::events::EventDetail;
use crate::wire::policy::{Applied, PolicyVersion};
use crate::wire::{Page, Paging};

const DIFF_PATIENCE: Duration = Duration::from_secs(2);
/// A page of history ends early once its diffs are this large.
const HISTORY_PAGE_BYTES: usize = 8 << 20;

/// The policy to plan or apply.
pub enum Proposal {
    Document(Bytes),
    Version(i64),
}

pub struct PolicyText {
    pub version: i64,
    pub text: String,
    pub is_json: bool,
    pub is_redacted: bool,
}

/// The document without its secrets, if it has any. Comments go too, since they may repeat them.
fn without_secrets(text: &str, hidden: &Sensitive) -> Result<Option<serde_json::Value>> {
    if hidden.is_empty() {
        return Ok(None);
    }
    let whole = as_value(text)?;
    let mut shown = whole.clone();
    hidden.hide_content(&mut shown);
    Ok((shown != whole).then_some(shown))
}

fn as_value(text: &str) -> Result<serde_json::Value> {
    Ok(json!(
        document::parse::<PolicyDocument>(text).map_err(Error::internal)?
    ))
}

pub(super) fn diff(old: &str, new: &str, labels: [&str; 2], hidden: &Sensitive) -> Result<String> {
    let unified = |old: &str, new: &str| {
        similar::TextDiff::configure()
            .timeout(DIFF_PATIENCE)
            .diff_lines(old, new)
            .unified_diff()
            .header(labels[0], labels[1])
            .to_string()
    };
    match (without_secrets(old, hidden)?, without_secrets(new, hidden)?) {
        (None, None) => Ok(unified(old, new)),
        (old_shown, new_shown) => {
            let render = |shown: Option<_>, text| {
                shown
                    .map_or_else(|| as_value(text), Ok)
                    .map(|value| yaml::to_readable(&value))
            };
            match unified(&render(old_shown, old)?, &render(new_shown, new)?) {
                // Saying whether the secrets are the same would confirm a guess at them.
                same if same.is_empty() => {
                    Ok("(at most sensitive values, comments or layout differ)\n".to_owned())
                }
                text => Ok(text),
            }
        }
    }
}

/// The characters of an answer with only this content.
pub(super) fn content_size(content: Content<'_>) -> usize {
    yaml::to_ruby(&merge(Tool::Puppet, None, std::iter::once(content)))
        .chars()
        .count()
}

/// Refuses a policy that gives any node in some group, or every node, too large an answer.
fn check_answer_sizes(policy: &Policy) -> Result<()> {
    let size = |contents: &mut dyn Iterator<Item = _>| {
        yaml::to_ruby(&merge(Tool::Puppet, None, contents))
            .chars()
            .count()
    };
    let groups = policy.groups();
    let is_universal = |index: &usize| {
        policy
            .lineage(*index)
            .all(|group| group.written.rule.is_none() && group.written.percent.is_none())
    };
    let own: Vec<usize> = groups
        .iter()
        .map(|group| content_size(group.written.content()))
        .collect();
    let universal: Vec<usize> = (0..groups.len()).filter(is_universal).collect();
    let baseline: usize = universal.iter().filter_map(|index| own.get(*index)).sum();
    for (index, group) in groups.iter().enumerate() {
        let mut members: Vec<usize> =
            std::iter::successors(Some(index), |member| groups.get(*member)?.parent).collect();
        // The sum is an upper bound, and spares the merge for all but huge policies.
        if baseline
            + members
                .iter()
                .filter_map(|member| own.get(*member))
                .sum::<usize>()
            <= MAX_ANSWER_CHARACTERS
        {
            continue;
        }
        members.extend(&universal);
        members.sort_unstable();
        let characters = size(
            &mut members
                .iter()
                .filter_map(|member| Some(groups.get(*member)?.written.content())),
        );
        if characters > MAX_ANSWER_CHARACTERS {
            return Err(answer_too_large(
                &format!("nodes in the group {}", quoted(group.name())),
                characters,
            ));
        }
    }
    Ok(())
}

/// Refuses environments that the new policy brings in and that are not deployed.
pub(super) fn check_deployed(old: &Policy, new: &Rules) -> Result<()> {
    let (known, policy) = (old.group_environments(), &new.policy);
    let default =
        Some(&policy.default_environment).filter(|name| **name != old.default_environment);
    let brought_in = policy
        .group_environments()
        .into_iter()
        .filter(|name| !known.contains(name))
        .chain(default);
    let known_to_salt = old.salt_environments();
    let saltenvs = policy
        .salt_environments()
        .into_iter()
        .filter(|name| !known_to_salt.contains(name) && new.deployed.lacks(Tool::Salt, name));
    let missing = brought_in
        .filter(|name| !new.deployed.allows(name, policy))
        .chain(saltenvs);
    match missing
        .map(|name| new.deployed.refusal(name))
        .collect::<Vec<_>>()
    {
        refusals if refusals.is_empty() => Ok(()),
        refusals => Err(Error::invalid(refusals.join("\n"))
            .remedy("deploy it and run `holdfast env sync` first")),
    }
}

impl Service {
    async fn stored_policy(&self, version: i64) -> Result<StoredPolicy> {
        let stored = self.read().await?.policy(version).await?;
        stored.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("the policy has no version {version}"),
            )
            .remedy("`holdfast policy history` lists them")
        })
    }

    pub(super) async fn read_proposal(&self, proposal: Proposal) -> Result<PolicyFile> {
        let bytes = match proposal {
            Proposal::Document(bytes) => bytes,
            Proposal::Version(version) => self.stored_policy(version).await?.document.into(),
        };
        compute(move || {
            let file = formats::policy::read(&bytes)?;
            check_answer_sizes(&file.policy)?;
            Ok(file)
        })
        .await?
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
            let StoredPolicy {
                version,
                document,
                signature,
                ..
            } = std::mem::replace(&mut newer, older.clone());
            let labels = [
                format!("version {}", older.version),
                format!("version {version}"),
            ];
            let diff = compute(move || {
                diff(
                    &older.document,
                    &document,
                    [&labels[0], &labels[1]],
                    &hidden,
                )
            })
            .await??;
            bytes += diff.len();
            items.push(PolicyVersion {
                version,
                author: signature.actor,
                reason: signature.reason,
                applied_at: signature.at,
                diff,
            });
        }
        Ok(Page {
            items,
            next: (newer.version > 0).then(|| newer.version.to_string()),
        })
    }

    /// With `expected`, fails unless that version is still in force.
    pub async fn apply_policy(
        &self,
        permit: &Permit<Deploy>,
        proposal: Proposal,
        expected: Option<i64>,
        reason: Option<String>,
    ) -> Result<Applied> {
        let caller: &Caller = permit;
        let restored = if let Proposal::Version(version) = proposal {
            Some(version)
        } else {
            None
        };
        let by =
            caller.sign(reason.or_else(|| Some(format!("rollback to version {}", restored?))))?;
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
    let projection = Projection::of(
        current
            .rules
            .policy
            .paths()
            .iter()
            .chain(rules.policy.paths()),
    );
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
    let detail = EventDetail {
        reason: by.reason.clone(),
        ..replaced(
            Some(&json!({"version": previous})),
            Some(&json!({"version": version})),
        )
    };
    batch.record(NewEvent {
        kind: "policy.applied",
        actor: by.actor.clone(),
        node: None,
        detail,
    })?;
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
