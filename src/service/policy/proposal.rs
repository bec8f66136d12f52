//! Reads what a caller proposes, and makes a whole policy of it.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;

use super::versions::{stored_text, unknown_part};
use crate::engine::classify::Rules;
use crate::engine::names::{PartName, quoted};
use crate::engine::oversized;
use crate::engine::policy::{Edition, Group, Origin, Parts, Policy};
use crate::engine::rule::{Path, Root};
use crate::formats::policy::Compiled;
use crate::formats::{self, text};
use crate::kernel::memory::{LIGHT_WEIGHT, Turn};
use crate::kernel::scan::{Scan, Scanned};
use crate::kernel::{ActiveRules, Kernel, sizes};
use crate::service::{Caller, Deploy, Error, Result, compute_in};
use crate::store::Projection;

/// One team must not use up what all may have together.
const MAX_PART_BYTES: usize = 1 << 20;

/// The policy to plan or apply.
pub enum Proposal {
    Document(Bytes),
    Version(i64),
}

/// A new text for a part's document, or for the main one.
#[derive(Clone)]
pub(crate) struct Draft {
    pub part: Option<PartName>,
    pub bytes: Bytes,
    pub origin: Origin,
}

impl Draft {
    /// A rollback keeps the edition, and so the meaning, of its version.
    pub async fn read(kernel: &Kernel, part: Option<PartName>, proposal: Proposal) -> Result<Self> {
        let (bytes, origin) = match proposal {
            // Replicas of the first release would sort its answers, so until they are gone, all do.
            Proposal::Document(bytes)
                if part.is_none()
                    && kernel.read().await?.oldest_format().await? < Edition::LATEST.format() =>
            {
                (bytes, Origin::New(Edition::First))
            }
            Proposal::Document(bytes) => (bytes, Origin::New(Edition::LATEST)),
            Proposal::Version(version) => {
                let text = stored_text(kernel, part.as_ref(), version).await?;
                let origin = match part {
                    // The other documents have changed since, so the limits on them all apply.
                    Some(_) => Origin::Exported(Edition::LATEST),
                    None => Origin::Stored(kernel.read().await?.edition_of(version).await?),
                };
                (text.into(), origin)
            }
        };
        if part.is_some() && bytes.len() > MAX_PART_BYTES {
            return Err(Error::too_large(
                "the part is larger than the limit of 1 MiB",
            ));
        }
        Ok(Self {
            part,
            bytes,
            origin,
        })
    }

    /// A short text can compile to much, so every policy takes a turn to compile. Only a heavy one keeps it.
    pub async fn compile(
        &self,
        kernel: &Kernel,
        rules: &Arc<ActiveRules>,
    ) -> Result<(Compiled, Turn)> {
        let turn = kernel.memory.heavy().await;
        let file = self.compile_in(&turn, rules).await?;
        let turn = turn.filter(|_| file.weight > LIGHT_WEIGHT);
        Ok((file, turn))
    }

    /// The other documents are those of `rules`.
    pub async fn compile_in(&self, turn: &Turn, rules: &Arc<ActiveRules>) -> Result<Compiled> {
        let (
            Self {
                part,
                bytes,
                origin,
            },
            rules,
        ) = (self.clone(), rules.clone());
        let compiling = compute_in(turn, move || {
            let Some(part) = part else {
                return compile(&bytes, &rules.parts, origin);
            };
            if !rules.policy.delegates(&part) {
                return Err(unknown_part(&part));
            }
            let mut parts = Parts::clone(&rules.parts);
            parts.insert(
                part,
                text::decode(&bytes).map_err(Error::invalid)?.into_owned(),
            );
            compile(rules.stored.document.as_bytes(), &parts, origin)
        });
        compiling.await?
    }
}

pub(crate) fn compile(main: &[u8], parts: &Parts<String>, origin: Origin) -> Result<Compiled> {
    let file = formats::policy::compile(main, parts, origin)?;
    sizes::check_policy(&file.policy).map(|()| file)
}

/// Which nodes a rule matches is no secret, so a new rule on a sensitive path would give its values away.
/// A deployer of the whole policy must be able to plan such rules, but not `environment_from`, which shows a value outright.
pub(super) fn check_probing(
    caller: &Caller,
    rules: &ActiveRules,
    (part, proposed): (Option<&PartName>, &Policy),
) -> Result<()> {
    let conditions = |group: &Group| {
        (
            group.written.rule.clone(),
            group.written.environment_from.clone(),
        )
    };
    // A part must not learn whether its guess is the text of another document's hidden rule.
    let is_concerned = |group: &&Group| part.is_none() || group.part() == part;
    let known = HashSet::<_>::from_iter(
        rules
            .policy
            .groups()
            .iter()
            .filter(is_concerned)
            .map(conditions),
    );
    let reveals =
        |group: &&Group| !caller.may::<Deploy>() || group.written.environment_from.is_some();
    let new_groups = proposed.groups().iter().filter(is_concerned);
    let new_groups = new_groups.filter(|group| !known.contains(&conditions(group)));
    let mut paths = new_groups
        .filter(reveals)
        .flat_map(|group| proposed.paths_of(group));
    match paths.find(|path| caller.hidden(rules).covers(path)) {
        Some(path) => Err(caller.forbidden(&format!(
            "plan a new rule on the sensitive {}",
            quoted(&path.to_string())
        ))),
        None => Ok(()),
    }
}

/// All rules share one limit on the facts that are loaded for a node, so a part could push out what others read.
pub(super) async fn check_crowding(
    caller: &Caller,
    old: &Arc<ActiveRules>,
    (part, new): (&PartName, &Rules),
) -> Result<()> {
    let known = HashSet::<_>::from_iter(old.policy.paths());
    let added = new
        .policy
        .paths()
        .iter()
        .filter(|it| matches!(it.root, Root::Facts | Root::Grains) && !known.contains(it));
    let added = Vec::from_iter(added.cloned());
    if added.is_empty() {
        return Ok(());
    }
    let scan = Scan::new(old, Projection::of(new.policy.paths()), caller.now());
    let (new, part) = (new.clone(), part.clone());
    let check = move |(): &mut (), node: Scanned| {
        let Some(state) = node
            .as_ref()
            .ok()
            .map(|it| &it.state)
            .filter(|it| new.oversized(&it.reported).is_some())
        else {
            return Ok(true);
        };
        let subject = state.subject();
        let is_parent = |group: &Group| {
            group
                .written
                .delegate
                .as_ref()
                .is_some_and(|it| it.part == part)
        };
        let adds = |path: &&Path| {
            subject.value(path).is_some() || oversized::covers(&state.reported, path)
        };
        match added.iter().find(adds) {
            Some(path) if !new.matched_groups(&new.select(&subject)).any(is_parent) => Err(Error::invalid(format!(
                "with {}, rules would read more facts of `{}` than can be loaded, and that node is outside the part",
                quoted(&path.to_string()),
                state.name
            ))
            .remedy("read a smaller fact, or ask an admin")),
            _ => Ok(true),
        }
    };
    scan.run(&caller.kernel, (), check).await
}
