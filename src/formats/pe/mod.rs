//! Turns Puppet Enterprise's node groups into a policy with the same results.
//!
//! There, the deepest groups that a node matches must agree on its environment, unless one trumps. Here the last
//! group wins. So groups that trump come last, and one that cannot is repeated at the end.

mod groups;
mod rule;
#[cfg(test)]
mod tests;

pub use groups::{Conversion, PIN_LABEL};
use groups::{Environment, Group};
use rule::Condition;
use serde_json::{Value, json};

use super::{document, text, yaml};
use crate::engine::names::NodeName;

const HEADING: &str =
    "# Made from Puppet Enterprise's node groups by `holdfast import pe`. Later groups win.\n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error("{0}; expected the reply of `GET /classifier-api/v1/groups`")]
    Document(#[from] document::Error),
    #[error("{0}; export all groups with `GET /classifier-api/v1/groups`")]
    Tree(String),
}

pub fn convert(bytes: &[u8]) -> Result<Conversion, Error> {
    let exported = document::parse(&text::decode(bytes)?)?;
    let mut conversion = Conversion::default();
    let (root, mut names) = groups::read(exported, &mut conversion).map_err(Error::Tree)?;
    let default = match &root.environment {
        Environment::Named(name) if root.rule == Condition::ALWAYS => name.clone(),
        _ => "production".to_owned(),
    };
    let mut written = write(&root, &Environment::Named(default.clone()), &mut names);
    let mut groups = Vec::new();
    if root.rule == Condition::ALWAYS {
        // Nesting everything under a group that matches all would only cost a level of indentation.
        let children = written
            .as_object_mut()
            .and_then(|group| group.shift_remove("groups"));
        groups.extend(
            children
                .and_then(|list| list.as_array().cloned())
                .unwrap_or_default(),
        );
    }
    groups.insert(0, written);
    repeat_trumps(&root, &mut Vec::new(), false, &mut names, &mut groups);
    let policy = json!({"default_environment": default, "groups": groups});
    conversion.policy = HEADING.to_owned() + &yaml::to_readable(&policy);
    Ok(conversion)
}

fn blank(name: &str, rule: &Condition) -> Value {
    let mut written = json!({"name": name});
    if *rule != Condition::ALWAYS {
        written["rule"] = rule.text().into();
    }
    written
}

/// Gives a written group its environment, and its children.
fn finish(
    mut written: Value,
    environment: Option<&Environment>,
    mut children: Vec<Value>,
    names: &mut groups::Names,
) -> Value {
    match environment {
        Some(Environment::Named(name)) => written["environment"] = name.as_str().into(),
        Some(Environment::AgentSpecified) => {
            // Where an agent that names no environment ends up.
            written["environment"] = "production".into();
            let name = names.unique(&format!(
                "{} (agent's choice)",
                written["name"].as_str().unwrap_or_default()
            ));
            children.insert(
                0,
                json!({"name": name, "environment_from": "facts.agent_specified_environment"}),
            );
        }
        None => {}
    }
    written["groups"] = children.into();
    if let Some(keys) = written.as_object_mut() {
        keys.retain(|_, value| ![json!(null), json!(""), json!([]), json!({})].contains(value));
    }
    written
}

fn write(group: &Group, inherited: &Environment, names: &mut groups::Names) -> Value {
    let mut written = blank(&group.name, &group.rule);
    written["description"] = json!(group.description);
    written["classes"] = match group.classes.values().all(|given| *given == json!({})) {
        true => group.classes.keys().cloned().collect(),
        false => group.classes.clone().into(),
    };
    written["parameters"] = group.variables.clone().into();
    written["data"] = group.data.clone().into();
    let children = group.children.iter();
    let children = children
        .map(|child| write(child, &group.environment, names))
        .collect();
    let environment =
        (group.trumps || group.environment != *inherited).then_some(&group.environment);
    finish(written, environment, children, names)
}

/// Whether this branch can give a node an environment without `environment_trumps`.
fn has_rival(group: &Group, inherited: &Environment, is_under_trump: bool) -> bool {
    let is_rival = !group.trumps && (is_under_trump || group.environment != *inherited);
    let mut children = group.children.iter();
    is_rival
        || children
            .any(|child| has_rival(child, &group.environment, is_under_trump || group.trumps))
}

/// Repeats at the end each group with `environment_trumps` that a later group would override.
fn repeat_trumps(
    group: &Group,
    lineage: &mut Vec<Condition>,
    rival_follows: bool,
    names: &mut groups::Names,
    repeated: &mut Vec<Value>,
) {
    lineage.push(group.rule.clone());
    if group.trumps && rival_follows {
        let deeper = Condition::any(group.children.iter().map(|child| child.rule.clone()));
        let is_deepest =
            (deeper != Condition::Any(Vec::new())).then(|| Condition::Not(Box::new(deeper)));
        let rule = Condition::all(lineage.iter().cloned().chain(is_deepest));
        let name = names.unique(&format!("{} (trumps)", group.name));
        repeated.push(finish(
            blank(&name, &rule),
            Some(&group.environment),
            Vec::new(),
            names,
        ));
    }
    let mut children = group.children.iter();
    let last_rival = children.rposition(|child| has_rival(child, &group.environment, false));
    for (index, child) in group.children.iter().enumerate() {
        repeat_trumps(
            child,
            lineage,
            rival_follows || Some(index) < last_rival,
            names,
            repeated,
        );
    }
    lineage.pop();
}
