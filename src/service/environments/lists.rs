//! Keeping the lists of deployed environments.

use std::collections::BTreeSet;

use crate::engine::cause::Signature;
use crate::engine::classify::Rules;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::status::Source;
use crate::engine::transitions::NodeState;
use crate::kernel::code::shortfalls::Shortfalls;
use crate::kernel::jobs::record_what_is_due;
use crate::kernel::scan::{Scan, Scanned};
use crate::kernel::{Kernel, Transaction};
use crate::service::{Deploy, Error, NoSecrets, Permit, Read, Redacted, Result, inputs};
use crate::wire::environments::{Environment, EnvironmentList, EnvironmentSync, Stranded};
use crate::wire::events::kinds::{EventData, ListChange};
use crate::wire::{Page, Paging};

impl NoSecrets for Environment {}
impl NoSecrets for EnvironmentSync {}

/// The node, if its environment is not on the tool's list.
fn stranded(rules: &Rules, tool: Tool, state: &NodeState) -> Option<Stranded> {
    let node = &state.node;
    if node.is_destroyed() || node.tools().all(|used| used != tool) {
        return None;
    }
    let decision = rules.decide(&state.subject(), tool);
    let environment = rules.sent_environment(node, &decision)?;
    rules.deployed.lacks(tool, environment).then(|| Stranded {
        name: state.name.clone(),
        environment: environment.clone(),
        source: decision.winner.source,
        owner: match decision.winner.source {
            Source::Pin => node.pin.as_ref().map(|pin| pin.owner.clone()),
            Source::Assignment => node.assigned_by.as_ref().map(|by| by.actor.clone()),
            Source::Freeze => node.overrides.freeze.as_ref().map(|it| it.owner.clone()),
            _ => None,
        },
    })
}

/// Replaces one list, with its event, and drops the classes or states of environments that are not on it. Needs [`Transaction::bulk`].
pub(crate) async fn replace_list(
    transaction: &mut Transaction<'_>,
    tool: Tool,
    lists: [Option<&BTreeSet<EnvName>>; 2],
    by: &Signature,
) -> Result<()> {
    let [old, new] = lists;
    if !new.into_iter().flatten().all(EnvName::suits_puppet) {
        let feature = "environment names with `-` or `.`";
        transaction.require_format(2, feature).await?;
    }
    if old != new && !transaction.is_dry_run() {
        let connection = &mut transaction.connection;
        connection.keep_code_lists(tool, new).await?;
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
    let checked = |name: EnvName| match tool {
        Tool::Puppet => name.for_puppet().map_err(Error::invalid),
        Tool::Salt => Ok(name),
    };
    let names = request.names.into_iter().map(checked);
    let names = names.collect::<Result<BTreeSet<_>>>()?;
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
        set_list(&permit.kernel, tool, &names, &by).await?
    };
    let old = old.unwrap_or_default();
    let added = names.difference(&old).cloned().collect();
    let removed = old.difference(&names).cloned().collect();
    let mut synced = rules.rules.clone();
    *synced.deployed.list_mut(tool) = Some(names);
    let scan = Scan::new(&rules, rules.projection.clone(), permit.now());
    let effect = EnvironmentSync {
        added,
        removed,
        stranded: Vec::new(),
        unpinned: Vec::new(),
        unknown: Vec::new(),
    };
    let now = permit.now();
    let visit = move |(effect, broken): &mut (EnvironmentSync, Shortfalls), node: Scanned| {
        let Ok(mut state) = node.map(|view| view.stored.state) else {
            return Ok(true);
        };
        if synced.catch_up(&mut state, now) {
            effect.unpinned.push(state.name.clone());
        }
        effect.stranded.extend(stranded(&synced, tool, &state));
        if !broken.code[tool].is_empty() {
            broken.add_present(&synced, &[tool], &state);
        }
        Ok(true)
    };
    let sums = (effect, Shortfalls::new(permit.kernel.code().await?));
    let (mut effect, broken) = scan.run(&permit.kernel, sums, visit).await?;
    effect.unknown = broken.unknown(&rules);
    if !request.dry_run {
        record_what_is_due(&permit.kernel, effect.unpinned.clone()).await?;
    }
    Ok(effect.into())
}

pub(crate) async fn clear(
    permit: &Permit<Deploy>,
    tool: Tool,
    reason: Option<String>,
) -> Result<()> {
    let by = permit.sign(reason)?;
    let mut transaction = Transaction::bulk(&permit.kernel, false).await?;
    let old = transaction.rules.deployed.list(tool).cloned();
    // Classes and states can be kept without a list of environments.
    if transaction.connection.keep_code_lists(tool, None).await? && old.is_none() {
        let (before, after) = (None, None);
        let event = EventData::EnvironmentsSynced(ListChange {
            tool,
            before,
            after,
        });
        transaction.record(&event, &by, None)?;
    }
    replace_list(&mut transaction, tool, [old.as_ref(), None], &by).await?;
    transaction.commit().await.map(drop)
}

/// Returns the list that was replaced.
async fn set_list(
    kernel: &Kernel,
    tool: Tool,
    names: &BTreeSet<EnvName>,
    by: &Signature,
) -> Result<Option<BTreeSet<EnvName>>> {
    let mut transaction = Transaction::bulk(kernel, false).await?;
    let old = transaction.rules.deployed.list(tool).cloned();
    replace_list(&mut transaction, tool, [old.as_ref(), Some(names)], by).await?;
    transaction.commit().await?;
    Ok(old)
}
