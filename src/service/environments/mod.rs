//! Keeping the lists of deployed environments.

use std::collections::BTreeSet;

use super::{Deploy, Error, NoSecrets, Permit, Read, Redacted, Result, inputs};
use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::policy::Policy;
use crate::engine::status::Source;
use crate::formats::policy::is_large;
use crate::kernel::scan::{Scan, Scanned};
use crate::kernel::{Kernel, Transaction};
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync, Stranded};
use crate::wire::events::kinds::{EventData, ListChange};
use crate::wire::{Page, Paging};

impl NoSecrets for Environment {}
impl NoSecrets for EnvironmentSync {}

/// The node, if its environment is not on the tool's list.
fn stranded(rules: &Rules, tool: Tool, node: Scanned) -> Option<Stranded> {
    let state = node.ok()?.stored.state;
    let node = &state.node;
    if node.is_destroyed() || node.tools().all(|used| used != tool) {
        return None;
    }
    let decision = rules.decide(&state.subject(), tool);
    let environment = rules.tools_environment(&decision)?;
    rules.deployed.lacks(tool, environment).then(|| Stranded {
        name: state.name.clone(),
        environment: environment.clone(),
        source: decision.winner.source,
        owner: match decision.winner.source {
            Source::Pin => node.pin.as_ref().map(|pin| pin.owner.clone()),
            Source::Assignment => node.assigned_by.as_ref().map(|by| by.actor.clone()),
            _ => None,
        },
    })
}

/// Refuses environments that the new policy brings in and that are not deployed.
pub(crate) fn check_deployed(old: &Policy, new: &Rules) -> Result<()> {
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

/// Replaces one list, with its event. Needs [`Transaction::bulk`].
pub(crate) async fn replace_list(
    transaction: &mut Transaction<'_>,
    tool: Tool,
    lists: [Option<&BTreeSet<EnvName>>; 2],
    by: &Signature,
) -> Result<()> {
    let [old, new] = lists;
    if old != new && !transaction.is_dry_run() {
        let connection = &mut transaction.connection;
        connection.replace_environment_list(tool, new).await?;
        let change = ListChange {
            tool,
            before: old.cloned(),
            after: new.cloned(),
        };
        transaction.record(&EventData::EnvironmentsSynced(change), by, None)?;
    }
    Ok(())
}

pub(crate) async fn list(
    permit: &Permit<Read>,
    paging: &Paging,
) -> Result<Redacted<Page<Environment>>> {
    let rules = permit.rules().await?;
    let deployed = &rules.deployed;
    let has = |tool, name| deployed.list(tool).is_some_and(|list| list.contains(name));
    let all = deployed.names().collect::<BTreeSet<_>>().into_iter();
    let described = all.map(|name| Environment {
        name: name.clone(),
        puppet: has(Tool::Puppet, name),
        salt: has(Tool::Salt, name),
    });
    inputs::page_by_name(described, paging, |environment| environment.name.as_str())
        .map(Redacted::from)
}

pub(crate) async fn sync(
    permit: &Permit<Deploy>,
    tool: Tool,
    request: EnvironmentList,
) -> Result<Redacted<EnvironmentSync>> {
    let names: BTreeSet<EnvName> = request.names.into_iter().collect();
    if names.is_empty() {
        return Err(Error::invalid(
            "the list of environments is empty, which looks like a failed deployment",
        )
        .remedy("to stop keeping the list, use `holdfast env clear`"));
    }
    let (by, rules) = (permit.sign(request.reason)?, permit.rules().await?);
    let old = if request.dry_run {
        rules.deployed.list(tool).cloned()
    } else {
        set_list(&permit.kernel, tool, Some(&names), &by).await?
    };
    let old = old.unwrap_or_default();
    let added = names.difference(&old).cloned().collect();
    let removed = old.difference(&names).cloned().collect();
    let _turn = permit
        .kernel
        .memory
        .heavy_if(is_large(&rules.stored.document))
        .await;
    let mut synced = rules.rules.clone();
    *synced.deployed.list_mut(tool) = Some(names);
    let scan = Scan {
        rules: &rules,
        projection: rules.projection.clone(),
        after: "",
        now: permit.now(),
    };
    let collect = move |found: &mut Vec<Stranded>, node| {
        found.extend(stranded(&synced, tool, node));
        Ok(true)
    };
    let stranded = scan.run(&permit.kernel, Vec::new(), collect).await?;
    Ok(EnvironmentSync {
        added,
        removed,
        stranded,
    }
    .into())
}

pub(crate) async fn clear(
    permit: &Permit<Deploy>,
    tool: Tool,
    reason: Option<String>,
) -> Result<()> {
    set_list(&permit.kernel, tool, None, &permit.sign(reason)?)
        .await
        .map(drop)
}

/// Returns the list that was replaced.
async fn set_list(
    kernel: &Kernel,
    tool: Tool,
    names: Option<&BTreeSet<EnvName>>,
    by: &Signature,
) -> Result<Option<BTreeSet<EnvName>>> {
    let mut transaction = Transaction::bulk(kernel, false).await?;
    let old = transaction.rules.deployed.list(tool).cloned();
    replace_list(&mut transaction, tool, [old.as_ref(), names], by).await?;
    transaction.commit().await?;
    Ok(old)
}
