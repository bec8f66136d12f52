//! Keeping each environment's classes or states.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::code::{class_key, name_of, state_key};
use crate::engine::names::{ClassParameterName, EnvName};
use crate::engine::node::Tool;
use crate::kernel::Transaction;
use crate::kernel::code::shortfalls::Shortfalls;
use crate::kernel::scan::{Scan, Scanned};
use crate::service::{Caller, Deploy, Error, NoSecrets, Permit, Redacted, Result};
use crate::wire::code::{ClassList, CodeChange, StateList, Unknown};
use crate::wire::events::kinds::{EventData, replaced};

/// Every replica keeps all lists in memory.
const MAX_CODE_WEIGHT: usize = 24 << 20;
const MAX_PARAMETERS: usize = 5000;
const NAMES_SHOWN: usize = 20;

impl NoSecrets for CodeChange {}

pub(crate) async fn replace_classes(
    permit: &Permit<Deploy>,
    name: EnvName,
    list: ClassList,
    reason: Option<String>,
) -> Result<Redacted<CodeChange>> {
    let mut classes = BTreeMap::<String, BTreeSet<ClassParameterName>>::new();
    for (class, parameters) in list.classes {
        let known = classes.entry(class_key(class.as_str())).or_default();
        known.extend(parameters);
        if known.len() > MAX_PARAMETERS {
            let detail = format!("`{class}` has more than the limit of 5,000 parameters");
            return Err(Error::too_large(detail));
        }
    }
    let entry = |(class, parameters): (String, BTreeSet<ClassParameterName>)| {
        (parameters.iter()).fold(class, |entry, name| entry + " " + name.as_str())
    };
    let entries = classes.into_iter().map(entry).collect();
    replace(permit, (Tool::Puppet, name), entries, list.complete, reason).await
}

pub(crate) async fn replace_states(
    permit: &Permit<Deploy>,
    name: EnvName,
    list: StateList,
    reason: Option<String>,
) -> Result<Redacted<CodeChange>> {
    let states = BTreeSet::from_iter(list.states.iter().map(|it| state_key(it.as_str())));
    let entries = states.into_iter().collect();
    replace(permit, (Tool::Salt, name), entries, list.complete, reason).await
}

async fn replace(
    permit: &Permit<Deploy>,
    (tool, environment): (Tool, EnvName),
    entries: Vec<String>,
    complete: bool,
    reason: Option<String>,
) -> Result<Redacted<CodeChange>> {
    let (by, key) = (permit.sign(reason)?, (tool, &environment));
    let mut transaction = Transaction::bulk(&permit.kernel, false).await?;
    let mut cache = permit.kernel.code.lock().await;
    cache.refresh(&mut transaction.connection).await?;
    let old = cache.code[tool].get(&environment).cloned();
    let old_entries = old.iter().flat_map(|it| &it.entries).map(|it| &**it);
    let changed = old.as_ref().is_none_or(|it| it.is_complete != complete)
        || !old_entries.clone().eq(&entries);
    if changed && cache.weight_with(key, &entries) > MAX_CODE_WEIGHT {
        let detail =
            "all environments' classes and states would take more than the limit of 24 MiB";
        return Err(Error::too_large(detail).remedy("delete the environments that are not in use"));
    }
    drop(cache);
    let before = BTreeSet::from_iter(old_entries.map(name_of));
    let after = BTreeSet::from_iter(entries.iter().map(|it| name_of(it)));
    let only_in = |these: &BTreeSet<&str>, others| {
        let names = these.difference(others).take(NAMES_SHOWN);
        names.map(|name| (*name).to_owned()).collect()
    };
    let change = CodeChange {
        tool,
        environment: environment.clone(),
        changed,
        complete,
        count: entries.len(),
        added: only_in(&after, &before),
        removed: only_in(&before, &after),
    };
    if changed {
        let connection = &mut transaction.connection;
        connection
            .replace_code_list(key, &entries, complete)
            .await?;
        let event = EventData::CodeSynced(replaced(None, Some(change.clone())));
        transaction.record(&event, &by, None)?;
        transaction.commit().await?;
    }
    Ok(change.into())
}

/// What nodes get now, and their environments surely lack.
pub(crate) async fn unknown_classes(caller: &Caller) -> Result<Vec<Unknown>> {
    let (rules, code) = (caller.rules().await?, caller.kernel.code().await?);
    if code.puppet.is_empty() && code.salt.is_empty() {
        return Ok(Vec::new());
    }
    let scan = Scan::new(&rules, rules.projection.clone(), caller.now());
    let judge = rules.clone();
    let visit = move |found: &mut Shortfalls, node: Scanned| {
        if let Ok(view) = node {
            found.add_present(&judge, &Tool::BOTH, &view.state);
        }
        Ok(true)
    };
    let found = scan.run(&caller.kernel, Shortfalls::new(code), visit);
    Ok(found.await?.unknown(&rules))
}
