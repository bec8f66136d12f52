//! Holds answers to the size that Puppet Server accepts.

use serde_json::Value;

use super::{Error, Result};
use crate::engine::answer::{MAX_ANSWER_CHARACTERS, merge};
use crate::engine::layer::Content;
use crate::engine::names::quoted;
use crate::engine::node::Tool;
use crate::engine::policy::Policy;
use crate::formats::yaml;

pub(crate) fn answer_too_large(whose: &str, characters: usize) -> Error {
    Error::invalid(format!("the answer for {whose} would have {characters} characters, more than the limit of 3,000,000"))
        .remedy("move large values to Hiera or pillar files")
}

/// The length of the YAML, which is the longer form.
pub(crate) fn characters(answer: &Value) -> usize {
    yaml::to_ruby(answer).chars().count()
}

pub(crate) fn check_answer(whose: &str, answer: &Value) -> Result<()> {
    match characters(answer) {
        ..=MAX_ANSWER_CHARACTERS => Ok(()),
        size => Err(answer_too_large(whose, size)),
    }
}

/// The characters of an answer with only this content.
pub(crate) fn content_size(content: Content<'_>) -> usize {
    characters(&merge(Tool::Puppet, None, std::iter::once(content)))
}

/// What each group adds to an answer at most. A sum of these spares building nearly every answer.
pub(crate) struct GroupSizes(Vec<usize>);

impl GroupSizes {
    pub fn of(policy: &Policy) -> Self {
        let groups = policy.groups().iter();
        Self(
            groups
                .map(|group| content_size(group.written.content()))
                .collect(),
        )
    }

    pub fn sum(&self, groups: &[usize]) -> usize {
        groups.iter().filter_map(|index| self.0.get(*index)).sum()
    }
}

/// Refuses a policy that gives any node in some group, or every node, too large an answer.
pub(crate) fn check_policy(policy: &Policy) -> Result<()> {
    let (groups, sizes) = (policy.groups(), GroupSizes::of(policy));
    let is_universal = |index: &usize| {
        policy
            .lineage(*index)
            .all(|group| group.written.rule.is_none() && group.written.percent.is_none())
    };
    let universal: Vec<usize> = (0..groups.len()).filter(is_universal).collect();
    let baseline = sizes.sum(&universal);
    for (index, group) in groups.iter().enumerate() {
        let mut members: Vec<usize> =
            std::iter::successors(Some(index), |member| groups.get(*member)?.parent).collect();
        if baseline + sizes.sum(&members) <= MAX_ANSWER_CHARACTERS {
            continue;
        }
        members.extend(&universal);
        members.sort_unstable();
        let contents = members
            .iter()
            .filter_map(|member| Some(groups.get(*member)?.written.content()));
        let whose = format!("nodes in the group {}", quoted(group.name()));
        check_answer(&whose, &merge(Tool::Puppet, None, contents))?;
    }
    Ok(())
}
