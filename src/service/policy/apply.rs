//! Applying and rolling back the policy.

use std::sync::Arc;

use bytes::Bytes;

use super::versions::stored_policy;
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::quoted;
use crate::engine::policy::{Edition, Policy};
use crate::formats;
use crate::formats::policy::{Compiled, Origin};
use crate::kernel::code::effect::Effect;
use crate::kernel::memory::{LIGHT_WEIGHT, Turn};
use crate::kernel::rollouts::steps;
use crate::kernel::{ActiveRules, Kernel, Transaction, sizes};
use crate::service::{Deploy, Error, ErrorKind, NoSecrets, Permit, Redacted, Result, compute_in};
use crate::store::NewPolicy;
use crate::wire::code::WriteOptions;
use crate::wire::events::kinds::{EventData, EventKind, Version, replaced};
use crate::wire::policy::Applied;

/// The policy to plan or apply.
pub enum Proposal {
    Document(Bytes),
    Version(i64),
}

impl NoSecrets for Applied {}

/// A rollback keeps the edition, and so the meaning, of its version.
pub(crate) async fn read_proposal(kernel: &Kernel, proposal: Proposal) -> Result<(Compiled, Turn)> {
    match proposal {
        Proposal::Document(bytes) => {
            // Replicas of the first release would sort its answers, so until they are gone, all do.
            let format = kernel.read().await?.oldest_format().await?;
            let edition = if format < Edition::LATEST.format() {
                Edition::First
            } else {
                Edition::LATEST
            };
            read_document(kernel, bytes, Origin::New(edition)).await
        }
        Proposal::Version(version) => {
            let document = stored_policy(kernel, version).await?.document;
            let edition = kernel.read().await?.edition_of(version).await?;
            read_document(kernel, document.into(), Origin::Stored(edition)).await
        }
    }
}

/// A short text can compile to much, so every policy takes a turn to compile. Only a heavy one keeps it.
pub(crate) async fn read_document(
    kernel: &Kernel,
    bytes: Bytes,
    origin: Origin,
) -> Result<(Compiled, Turn)> {
    let turn = kernel.memory.heavy().await;
    let compiling = compute_in(&turn, move || {
        let file = formats::policy::compile(&bytes, origin)?;
        sizes::check_policy(&file.policy).map(|()| file)
    });
    let file = compiling.await??;
    let turn = turn.filter(|_| file.weight > LIGHT_WEIGHT);
    Ok((file, turn))
}

/// The rules once `policy` has replaced that of `old`.
pub(crate) fn successor(
    old: &Rules,
    mut policy: Policy,
    by: &Signature,
    allow_unknown: bool,
) -> Rules {
    policy.succeed(&old.policy, by, allow_unknown);
    let deployed = old.deployed.clone();
    Rules { policy, deployed }
}

/// Whether this document, read as `new`, says just what the policy in force does.
pub(crate) fn is_in_force(old: &ActiveRules, document: &str, new: &Policy) -> bool {
    let both = [&old.policy, new];
    document == old.stored.document
        && (new.edition == old.policy.edition
            || both.iter().all(|it| it.is_alike_in_first_edition()))
}

/// With `expected`, fails unless that version is still in force.
pub(crate) async fn apply(
    permit: &Permit<Deploy>,
    proposal: Proposal,
    expected: Option<i64>,
    reason: Option<String>,
) -> Result<Redacted<Applied>> {
    let options = WriteOptions {
        reason,
        allow_unknown: false,
    };
    apply_with(permit, proposal, expected, options).await
}

pub(crate) async fn apply_with(
    permit: &Permit<Deploy>,
    proposal: Proposal,
    expected: Option<i64>,
    options: WriteOptions,
) -> Result<Redacted<Applied>> {
    let reason = options.reason;
    let mut by = permit.sign(match proposal {
        Proposal::Version(version) if reason.is_none() => {
            Some(format!("rollback to version {version}"))
        }
        _ => reason,
    })?;
    let (file, _turn) = read_proposal(&permit.kernel, proposal).await?;
    let under = |old: &ActiveRules, by: &Signature| {
        successor(old, file.policy.clone(), by, options.allow_unknown)
    };
    let judge = async |old: &Arc<ActiveRules>| {
        let new = under(old, &by);
        let effect = Effect::of_fleet(&permit.kernel, (old, &new), permit.now(), |_| {});
        effect.await?.judge(options.allow_unknown)
    };
    // The fleet is judged before the lock is taken, and again only if the rules have changed meanwhile.
    let judged = permit.rules().await?;
    let mut verdict = judge(&judged).await;
    let mut transaction = Transaction::bulk(&permit.kernel, false).await?;
    let rules = transaction.rules.clone();
    let version = rules.stored.version;
    if expected.is_some_and(|expected| expected != version) {
        let detail = format!(
            "the policy has changed: version {version}, by {}, is now in force",
            quoted(&rules.stored.signature.actor)
        );
        return Err(Error::new(ErrorKind::PolicyChanged, detail).remedy("plan again"));
    }
    if rules.stamp != judged.stamp {
        verdict = judge(&rules).await;
    }
    verdict?;
    by.at = transaction.now;
    let applied = put_in_force(&mut transaction, &file.text, under(&rules, &by), &by).await?;
    transaction.commit().await?;
    Ok(applied.into())
}

/// Makes `new` the transaction's rules. Unless `document` is in force, stores it as the next version, and ends the
/// holds that it concerns. Needs [`Transaction::bulk`].
pub(crate) async fn put_in_force(
    transaction: &mut Transaction<'_>,
    document: &str,
    mut new: Rules,
    by: &Signature,
) -> Result<Applied> {
    let old = transaction.rules.clone();
    let (previous, changed) = (
        old.stored.version,
        !is_in_force(&old, document, &new.policy),
    );
    if !changed && new.policy.edition != old.policy.edition {
        new.policy = old.policy.clone();
    }
    let rules = old.replaced_by(new);
    transaction.rules = rules.clone();
    let mut applied = Applied {
        version: previous,
        changed,
        released: Vec::new(),
    };
    if !changed {
        return Ok(applied);
    }
    let (policy, edition) = (&rules.policy, rules.policy.edition);
    let format = if policy.fits_first_format() {
        edition.format()
    } else {
        Edition::LATEST.format()
    };
    transaction
        .require_format(format, "what is new in this policy")
        .await?;
    let stored = NewPolicy {
        document,
        signature: by,
        sensitive: policy.sensitive.patterns(),
        touched: policy.touched_since(&old.policy),
    };
    applied.version = match transaction.is_dry_run() {
        true => previous + 1,
        false => transaction.connection.add_version(stored, edition).await?,
    };
    let [before, after] = [previous, applied.version].map(|version| Some(Version { version }));
    transaction.record(&EventData::PolicyApplied(replaced(before, after)), by, None)?;
    steps::follow_policy(transaction, &old.policy, by).await?;
    let releasing = transaction.review_holds(old, EventKind::PolicyApplied, by);
    applied.released = releasing.await?;
    Ok(applied)
}
