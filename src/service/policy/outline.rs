//! The groups in force, with those of the parts, and without their values.

use crate::engine::names::{EnvName, PartName};
use crate::engine::policy::Group;
use crate::engine::redact::{REDACTED, Sensitive};
use crate::service::{NoSecrets, Permit, Read, Redacted, Result};
use crate::wording::words;

const CLASSES_NAMED: usize = 3;

pub(crate) struct GroupOutline {
    pub name: String,
    pub depth: usize,
    pub description: Option<String>,
    pub rule: Option<String>,
    pub percent: Option<f64>,
    pub environment: Option<EnvName>,
    pub environment_from: Option<String>,
    pub delegates: Option<PartName>,
    /// Such as `role::web` and `2 parameters`.
    pub gives: Vec<String>,
}

pub(crate) struct Outline {
    pub version: i64,
    pub default_environment: EnvName,
    pub groups: Vec<GroupOutline>,
    pub has_more: bool,
}

/// A hidden rule is replaced as the outline is made.
impl NoSecrets for Outline {}

fn of_group(group: &Group, hidden: &Sensitive) -> GroupOutline {
    let (written, classes) = (&group.written, &group.written.classes.0);
    let counted = |count: usize, noun| (count > 0).then(|| words::count(count, noun));
    let gives = [
        (!classes.is_empty())
            .then(|| words::first_few(classes.keys(), CLASSES_NAMED, classes.len() as u64)),
        counted(written.parameters.len(), "parameter"),
        counted(written.states.len(), "state"),
        counted(written.data.len(), "Hiera key"),
        (!written.remove.is_empty()).then(|| "removals".to_owned()),
    ];
    let shown = |rule: &String| {
        if hidden.covers_rule(rule) {
            REDACTED.to_owned()
        } else {
            rule.clone()
        }
    };
    GroupOutline {
        name: group.name().to_owned(),
        depth: group.depth,
        description: written.description.clone(),
        rule: written.rule.as_ref().map(shown),
        percent: written.percent,
        environment: written.environment.clone(),
        environment_from: written.environment_from.clone(),
        delegates: written.delegate.as_ref().map(|it| it.part.clone()),
        gives: gives.into_iter().flatten().collect(),
    }
}

/// Up to `count` groups, in order from the one at `start`.
pub(crate) async fn outline(
    permit: &Permit<Read>,
    start: usize,
    count: usize,
) -> Result<Redacted<Outline>> {
    let rules = permit.rules().await?;
    let rest = rules.policy.groups().get(start..).unwrap_or_default();
    let outline = Outline {
        version: rules.stored.version,
        default_environment: rules.policy.default_environment.clone(),
        groups: rest
            .iter()
            .take(count)
            .map(|it| of_group(it, permit.hidden(&rules)))
            .collect(),
        has_more: rest.len() > count,
    };
    Ok(outline.into())
}
