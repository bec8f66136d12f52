//! Keeping the lists of deployed environments.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::edit::replaced;
use super::events::general_event;
use super::scan::{Scan, Visitor};
use super::{Deploy, Error, Permit, Read, Result, Service, inputs};
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::Policy;
use crate::engine::status::Source;
use crate::store::{Batch, Lane, Lock, Session, StoredNode};
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync, Stranded};
use crate::wire::events::EventDetail;
use crate::wire::{Page, Paging};

struct StrandedFinder {
    rules: Rules,
    tool: Tool,
    found: Vec<Stranded>,
}

impl Visitor for StrandedFinder {
    fn visit(&mut self, stored: StoredNode) -> Result<ControlFlow<()>> {
        let node = &stored.state.node;
        if node.tools().any(|tool| tool == self.tool) && !node.is_destroyed() {
            let decision = self.rules.decide(&stored.state.subject(), self.tool);
            if let Some(environment) = self
                .rules
                .tools_environment(&decision)
                .filter(|name| self.rules.deployed.lacks(self.tool, name))
            {
                let source = decision.winner.source;
                let owner = match source {
                    Source::Pin => node.pin.as_ref().map(|pin| pin.owner.clone()),
                    Source::Assignment => node.assigned_by.as_ref().map(|by| by.actor.clone()),
                    _ => None,
                };
                self.found.push(Stranded {
                    name: stored.state.name.clone(),
                    environment: environment.clone(),
                    source,
                    owner,
                });
            }
        }
        Ok(ControlFlow::Continue(()))
    }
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
    let refusals: Vec<String> = brought_in
        .filter(|name| !new.deployed.allows(name, policy))
        .chain(saltenvs)
        .map(|name| new.deployed.refusal(name))
        .collect();
    if refusals.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(refusals.join("\n")).remedy("deploy it and run `holdfast env sync` first"))
}

/// Replaces one list, with its event. Needs [`Lock::Rules`].
pub(super) async fn replace_list(
    session: &mut Session,
    batch: &mut Batch,
    tool: Tool,
    lists: [Option<&BTreeSet<EnvName>>; 2],
    by: &Signature,
) -> Result<()> {
    let [old, new] = lists;
    if old != new {
        session.replace_environment_list(tool, new).await?;
        let detail = EventDetail {
            tool: Some(tool),
            ..replaced(old, new)
        };
        batch.record(general_event("environments.synced", by, detail))?;
        batch.rules_changed = true;
    }
    Ok(())
}

impl Service {
    pub async fn environments(
        &self,
        permit: &Permit<Read>,
        paging: &Paging,
    ) -> Result<Page<Environment>> {
        let current = self.current(permit).await?;
        let deployed = &current.rules.deployed;
        let has = |tool, name| deployed.list(tool).is_some_and(|list| list.contains(name));
        let all = deployed.names().collect::<BTreeSet<_>>().into_iter();
        let described = all.map(|name| Environment {
            name: name.clone(),
            puppet: has(Tool::Puppet, name),
            salt: has(Tool::Salt, name),
        });
        inputs::page_by_name(described, paging, |environment| environment.name.as_str())
    }

    pub async fn sync_environments(
        &self,
        permit: &Permit<Deploy>,
        tool: Tool,
        request: EnvironmentList,
    ) -> Result<EnvironmentSync> {
        let names: BTreeSet<EnvName> = request.names.into_iter().collect();
        if names.is_empty() {
            return Err(Error::invalid(
                "the list of environments is empty, which looks like a failed deployment",
            )
            .remedy("to stop keeping the list, use `holdfast env clear`"));
        }
        let (by, current) = (permit.sign(request.reason)?, self.current(permit).await?);
        let old = if request.dry_run {
            current.rules.deployed.list(tool).cloned()
        } else {
            self.set_list(tool, Some(&names), &by).await?
        };
        let old = old.unwrap_or_default();
        let (added, removed) = (
            names.difference(&old).cloned().collect(),
            old.difference(&names).cloned().collect(),
        );
        let mut rules = current.rules.clone();
        *rules.deployed.list_mut(tool) = Some(names);
        let scan = Scan {
            current: &current,
            projection: current.projection.clone(),
            after: "",
            now: permit.now(),
        };
        let finder = StrandedFinder {
            rules,
            tool,
            found: Vec::new(),
        };
        let stranded = self.scan(scan, finder).await?.found;
        Ok(EnvironmentSync {
            added,
            removed,
            stranded,
        })
    }

    pub async fn clear_environments(
        &self,
        permit: &Permit<Deploy>,
        tool: Tool,
        reason: Option<String>,
    ) -> Result<()> {
        self.set_list(tool, None, &permit.sign(reason)?)
            .await
            .map(drop)
    }

    /// Returns the list that was replaced.
    async fn set_list(
        &self,
        tool: Tool,
        names: Option<&BTreeSet<EnvName>>,
        by: &Signature,
    ) -> Result<Option<BTreeSet<EnvName>>> {
        let mut session = self.store.begin(Lane::Administration, Lock::Rules).await?;
        let (current, _) = self.locked_rules(&mut session).await?;
        let (old, mut batch) = (current.rules.deployed.list(tool), Batch::default());
        replace_list(&mut session, &mut batch, tool, [old, names], by).await?;
        if batch.rules_changed {
            self.publish(session, &batch).await?;
        }
        Ok(old.cloned())
    }
}
