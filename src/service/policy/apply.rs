//! Applying and rolling back the policy.

use std::sync::Arc;

use super::proposal::{Draft, Proposal, check_crowding, check_probing};
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::{PartName, quoted};
use crate::engine::policy::{Edition, Policy};
use crate::formats::policy::Compiled;
use crate::kernel::code::effect::Effect;
use crate::kernel::rollouts::steps;
use crate::kernel::{ActiveRules, Transaction};
use crate::service::{Deploy, DeployPart, Error, ErrorKind, NoSecrets, Permit, Redacted, Result};
use crate::store::NewPolicy;
use crate::wire::Reason;
use crate::wire::code::WriteOptions;
use crate::wire::events::kinds::{EventData, EventKind, Version, replaced};
use crate::wire::policy::Applied;

impl NoSecrets for Applied {}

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

/// The parts that `new` delegates to, and whose documents differ from those in force.
fn changed_parts<'a>(old: &ActiveRules, new: &'a Compiled) -> Vec<&'a PartName> {
    let parts = new.policy.delegations().map(|(_, it)| &it.part);
    parts
        .filter(|it| new.text_of(Some(it)) != old.text_of(Some(it)))
        .collect()
}

fn keeps_main_document(old: &ActiveRules, new: &Compiled) -> bool {
    let both = [&old.policy, &new.policy];
    new.text == old.stored.document
        && (new.policy.edition == old.policy.edition
            || both.iter().all(|it| it.is_alike_in_first_edition()))
}

/// Whether these documents say just what the policy in force does.
pub(crate) fn is_in_force(old: &ActiveRules, new: &Compiled) -> bool {
    keeps_main_document(old, new) && changed_parts(old, new).is_empty()
}

pub(crate) async fn apply(
    permit: &Permit<Deploy>,
    proposal: Proposal,
    expected: Option<i64>,
    reason: Option<String>,
) -> Result<Redacted<Applied>> {
    let permit = (**permit).clone().permit()?;
    apply_with(
        &permit,
        (None, proposal),
        expected,
        Reason { reason }.into(),
    )
    .await
}

/// With `expected`, fails if a later version has changed the main document, or the part that is applied.
pub(crate) async fn apply_with(
    permit: &Permit<DeployPart>,
    (part, proposal): (Option<PartName>, Proposal),
    expected: Option<i64>,
    options: WriteOptions,
) -> Result<Redacted<Applied>> {
    permit.check_part(part.as_ref())?;
    let reason = options.reason;
    let mut by = permit.sign(match proposal {
        Proposal::Version(version) if reason.is_none() => {
            Some(format!("rollback to version {version}"))
        }
        _ => reason,
    })?;
    let (judged, draft) = (
        permit.rules().await?,
        Draft::read(&permit.kernel, part, proposal).await?,
    );
    let (part, (mut file, turn)) = (
        draft.part.as_ref(),
        draft.compile(&permit.kernel, &judged).await?,
    );
    let under = |old: &ActiveRules, new: &Policy, by: &Signature| {
        successor(old, new.clone(), by, options.allow_unknown)
    };
    let judge = async |old: &Arc<ActiveRules>, new: &Policy| {
        let new = under(old, new, &by);
        if let Some(part) = part.filter(|_| !permit.may::<Deploy>()) {
            check_probing(permit, old, (Some(part), &new.policy))?;
            check_crowding(permit, old, (part, &new)).await?;
        }
        let effect = Effect::of_fleet(&permit.kernel, (old, &new), permit.now(), |_| {});
        effect.await?.judge(options.allow_unknown).map(drop)
    };
    // The fleet is judged before the lock is taken, and again only if the rules have changed meanwhile.
    let mut verdict = judge(&judged, &file.policy).await;
    let mut transaction = Transaction::bulk(&permit.kernel, false).await?;
    let rules = transaction.rules.clone();
    let version = rules.stored.version;
    let since = transaction.connection.last_change(part, version).await?;
    if expected.is_some_and(|expected| !(since..=version).contains(&expected)) {
        let detail = format!(
            "the policy has changed: version {version}, by {}, is now in force",
            quoted(&rules.stored.signature.actor)
        );
        return Err(Error::new(ErrorKind::PolicyChanged, detail).remedy("plan again"));
    }
    if version != judged.stored.version && (part.is_some() || rules.parts != judged.parts) {
        // It waits for no turn, whose holder may be waiting for this transaction. Only one such runs at a time.
        file = draft.compile_in(&turn, &rules).await?;
    }
    if rules.stamp != judged.stamp {
        verdict = judge(&rules, &file.policy).await;
    }
    verdict?;
    by.at = transaction.now;
    let new = under(&rules, &file.policy, &by);
    let applied = put_in_force(&mut transaction, &file, new, &by).await?;
    transaction.commit().await?;
    Ok(applied.into())
}

/// Makes `new` the transaction's rules. Unless `file` is in force, stores it as the next version, and ends the
/// holds that it concerns. Needs [`Transaction::bulk`].
pub(crate) async fn put_in_force(
    transaction: &mut Transaction<'_>,
    file: &Compiled,
    mut new: Rules,
    by: &Signature,
) -> Result<Applied> {
    let old = transaction.rules.clone();
    let (previous, changed) = (old.stored.version, !is_in_force(&old, file));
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
        document: &file.text,
        signature: by,
        sensitive: policy.sensitive.patterns(),
        touched: policy.touched_since(&old.policy),
    };
    applied.version = match transaction.is_dry_run() {
        true => previous + 1,
        false => transaction.connection.add_version(stored, edition).await?,
    };
    let parts = changed_parts(&old, file);
    let is_alone = parts.len() == 1 && keeps_main_document(&old, file);
    if !transaction.is_dry_run() {
        for part in &parts {
            let document = (*part, file.text_of(Some(part)));
            (transaction
                .connection
                .add_part(applied.version, document, is_alone))
            .await?;
        }
    }
    let part = parts.first().filter(|_| is_alone).copied().cloned();
    let before = Some(Version {
        version: previous,
        part: None,
    });
    let after = Some(Version {
        version: applied.version,
        part,
    });
    transaction.record(&EventData::PolicyApplied(replaced(before, after)), by, None)?;
    steps::follow_policy(transaction, &old.policy, by).await?;
    let releasing = transaction.review_holds(old, EventKind::PolicyApplied, by);
    applied.released = releasing.await?;
    Ok(applied)
}
