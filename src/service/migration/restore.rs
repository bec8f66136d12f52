//! Exports, and imports that replace the policy and people's choices for nodes in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};

use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::deployed::Deployed;
use crate::engine::names::NodeName;
use crate::engine::node::{Node, Tool};
use crate::service::changes::{NODES_AT_ONCE, combine};
use crate::service::edit::{NodeEdit, replaced};
use crate::service::environments::{check_deployed, replace_list};
use crate::service::policy::put_in_force;
use crate::service::{
    Administer, Error, ErrorKind, Permit, Proposal, Result, Service, compute, inputs,
};
use crate::store::{Batch, Lane, Lock, Projection, Session};
use crate::wire::migration::{
    Choices, EXPORT_FORMAT, EnvironmentLists, Export, PolicyImport, RestoreOptions, Restored,
};

/// The state that an import leads to.
struct Target<F> {
    policy: String,
    /// Left out, the lists stay, and the policy must keep to them.
    deployed: Option<Deployed>,
    may_replace_policy: bool,
    /// The nodes to visit, besides those that have a pin or an assignment.
    names: Vec<NodeName>,
    /// What a node's choices become, given what they are.
    choices: F,
    by: Signature,
    dry_run: bool,
}

fn choices_of(node: &Node, now: DateTime<Utc>) -> Choices {
    Choices {
        pin: node.pin.clone().filter(|_| !node.has_expired_pin(now)),
        assignment: node.assignment.clone(),
        assigned_by: node.assigned_by.clone(),
    }
}

impl Service {
    pub async fn export(&self, permit: &Permit<Administer>) -> Result<Export> {
        let mut session = self.store.begin(Lane::Administration, Lock::Node).await?;
        let (current, _) = self.locked_rules(&mut session).await?;
        let (rows, now) = (session.nodes_with_choices().await?, permit.now());
        session.commit().await?;
        compute(move || {
            let mut nodes = BTreeMap::new();
            for row in rows.decode() {
                let (name, node) = row?;
                let choices = choices_of(&node, now);
                nodes.extend((choices != Choices::default()).then_some((name, choices)));
            }
            let Deployed { puppet, salt } = current.rules.deployed.clone();
            Ok(Export {
                holdfast_export: EXPORT_FORMAT,
                environments: EnvironmentLists { puppet, salt },
                policy: current.stored.document.clone(),
                nodes,
                complete: true,
            })
        })
        .await?
    }

    /// Takes environments that are not on the lists too, since the export had them so.
    pub async fn restore(
        &self,
        permit: &Permit<Administer>,
        export: Export,
        options: RestoreOptions,
    ) -> Result<Restored> {
        if export.holdfast_export != EXPORT_FORMAT || !export.complete {
            return Err(Error::invalid(format!(
                "this is not a complete export in format {EXPORT_FORMAT}, the only one that this version reads"
            )));
        }
        let EnvironmentLists { puppet, salt } = export.environments;
        if puppet.iter().chain(&salt).any(BTreeSet::is_empty) {
            return Err(Error::invalid("a list of environments is empty")
                .remedy("write `null` for a list that is not kept"));
        }
        let (nodes, merges) = (export.nodes, options.merge == Some(true));
        let target = Target {
            policy: export.policy,
            deployed: Some(Deployed { puppet, salt }),
            may_replace_policy: true,
            names: nodes.keys().cloned().collect(),
            choices: |name: &NodeName, present: Choices| match nodes.get(name) {
                Some(exported) => exported.clone(),
                None if merges => present,
                None => Choices::default(),
            },
            by: permit.sign(options.reason)?,
            dry_run: options.dry_run == Some(true),
        };
        self.reach(target).await
    }

    pub async fn import_policy(
        &self,
        permit: &Permit<Administer>,
        import: PolicyImport,
    ) -> Result<Restored> {
        let (label, values) = (import.label, import.values);
        let target = Target {
            policy: import.policy,
            deployed: None,
            may_replace_policy: import.replace,
            names: values.keys().cloned().collect(),
            choices: |name: &NodeName, present: Choices| {
                let mut assignment = present.assignment.unwrap_or_default();
                match values.get(name) {
                    Some(value) => assignment.labels.insert(label.clone(), value.clone()),
                    None => assignment.labels.remove(&label),
                };
                Choices {
                    pin: present.pin,
                    assignment: Some(assignment),
                    assigned_by: None,
                }
            },
            by: permit.sign(import.reason)?,
            dry_run: import.dry_run,
        };
        self.reach(target).await
    }

    async fn reach(
        &self,
        mut target: Target<impl Fn(&NodeName, Choices) -> Choices>,
    ) -> Result<Restored> {
        let proposal = Proposal::Document(std::mem::take(&mut target.policy).into());
        let file = self.read_proposal(proposal).await.map_err(|error| Error {
            detail: format!("in the policy: {}", error.detail),
            ..error
        })?;
        let mut session = self.store.begin(Lane::Administration, Lock::Rules).await?;
        let (current, now) = self.locked_rules(&mut session).await?;
        target.by.at = now;
        let (old, version) = (&current.rules, current.stored.version);
        if !target.may_replace_policy && version > 0 && file.text != current.stored.document {
            let detail = format!("another policy is in force, as version {version}");
            return Err(Error::new(ErrorKind::Conflict, detail).remedy(
                "replace it with `--replace`, or merge the two by hand from `--output FILE`",
            ));
        }
        let rules = Rules {
            policy: file.policy,
            deployed: target.deployed.as_ref().unwrap_or(&old.deployed).clone(),
        };
        if target.deployed.is_none() {
            check_deployed(&old.policy, &rules)?;
        }

        let (mut batch, by) = (Batch::default(), &target.by);
        let applied =
            put_in_force(&mut session, &mut batch, &current, (&file.text, &rules), by).await?;
        let mut outcome = Restored {
            dry_run: target.dry_run,
            policy_version: applied.version,
            policy_changed: applied.changed,
            ..Restored::default()
        };
        for tool in Tool::BOTH {
            let lists = [old.deployed.list(tool), rules.deployed.list(tool)];
            replace_list(&mut session, &mut batch, tool, lists, by).await?;
            outcome
                .lists_changed
                .extend((lists[0] != lists[1]).then_some(tool));
        }
        target
            .set_choices(&mut session, &mut batch, &rules, &mut outcome)
            .await?;
        if !outcome.dry_run && (batch.rules_changed || !outcome.changed.is_empty()) {
            self.publish(session, &batch).await?;
        }
        Ok(outcome)
    }
}

impl<F: Fn(&NodeName, Choices) -> Choices> Target<F> {
    async fn set_choices(
        self,
        session: &mut Session,
        batch: &mut Batch,
        rules: &Rules,
        outcome: &mut Restored,
    ) -> Result<()> {
        let now = self.by.at;
        // The new policy may have ended holds, and a batch can save each node only once.
        let mut released = batch.take_saved()?;
        let mut names = session.nodes_with_choices().await?.names()?;
        names.extend(self.names.into_iter().chain(released.keys().cloned()));
        names.sort_unstable();
        names.dedup();
        let (projection, mut refusals) = (Projection::of(rules.policy.paths()), Vec::new());
        for chunk in names.chunks(NODES_AT_ONCE) {
            for mut stored in session.lock_nodes(chunk, &projection).await? {
                let name = stored.state.name.clone();
                let unsaved = released.remove(&name);
                let was_released = unsaved.is_some();
                stored.state.node = unsaved.unwrap_or(stored.state.node);
                let mut edit = NodeEdit::open(rules, stored.state, now, batch)?;
                let wanted = (self.choices)(&name, choices_of(&edit.state.node, now));
                match edit.restore(wanted, &self.by, outcome) {
                    Ok(()) if was_released || edit.concerns_replicas => drop(edit.save()?),
                    Ok(()) => {}
                    Err(error) => refusals.push((name, error)),
                }
                tokio::task::consume_budget().await;
            }
        }
        combine(refusals)
    }
}

impl NodeEdit<'_> {
    /// The events name whoever imports; the pin and the assignment keep their own owners and times.
    fn restore(&mut self, wanted: Choices, by: &Signature, outcome: &mut Restored) -> Result<()> {
        let (name, before) = (
            self.state.name.clone(),
            choices_of(&self.state.node, self.now),
        );
        let mut pin = wanted.pin;
        let expired = pin.take_if(|pin| pin.expires_at.is_some_and(|end| end <= self.now));
        outcome.expired.extend(expired.map(|_| name.clone()));
        if pin != before.pin {
            if let Some(pin) = &pin {
                inputs::reason(pin.reason.clone())?;
                inputs::expiry(pin.expires_at, None, self.now)?;
            }
            let kind = pin.as_ref().map_or("pin.removed", |_| "pin.set");
            let detail = replaced(before.pin.as_ref(), pin.as_ref());
            self.change(kind, by, detail, |node| node.pin = pin)?;
        }
        self.replace_assignment(wanted.assignment.unwrap_or_default(), by)?;
        let assignment = self.state.node.assignment.clone();
        if let Some(signature) = wanted.assigned_by.filter(|_| assignment.is_some()) {
            if assignment == before.assignment && before.assigned_by.as_ref() != Some(&signature) {
                let detail = replaced(assignment.as_ref(), assignment.as_ref());
                self.record("assignment.set", by, detail)?;
            }
            self.state.node.assigned_by = Some(signature);
        }
        let after = choices_of(&self.state.node, self.now);
        if (before.pin.is_some() && after.pin.is_none())
            || (before.assignment.is_some() && after.assignment.is_none())
        {
            outcome.removed.push(name.clone());
        }
        outcome.changed.extend((before != after).then_some(name));
        Ok(())
    }
}
