//! Keeps a plan from saying whether a guess at a secret was right.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::{Group, Policy};
use crate::engine::redact::{REDACTED, Sensitive};
use crate::engine::rule::{Rule, RuleError, Symbols, Usage};

impl Policy {
    /// Gives each group whose rule reads a sensitive path the rule that it has in `current`, if that one does too.
    /// What follows from this policy then says nothing of whether a guess at a hidden rule was right.
    pub(crate) fn keep_hidden_rules(&mut self, current: &Self) -> Result<(), RuleError> {
        let is_hidden = |symbols: &Symbols, group: &Group| {
            let mut slots = group.rule.iter().flat_map(Rule::slots);
            slots.any(|slot| {
                (symbols.paths().get(*slot)).is_some_and(|it| current.sensitive.covers(it))
            })
        };
        let hidden = current
            .groups
            .iter()
            .filter(|it| is_hidden(&current.symbols, it));
        let hidden = HashMap::<_, _>::from_iter(hidden.map(|it| (it.name(), &it.written.rule)));
        let symbols = Arc::make_mut(&mut self.symbols);
        for group in Arc::make_mut(&mut self.groups) {
            if is_hidden(symbols, group) {
                let text = hidden.get(group.name()).copied().and_then(Option::as_deref);
                // A text that no rule has, so that the group counts as one with a new rule on a sensitive path.
                group.written.rule = Some(text.unwrap_or(REDACTED).to_owned());
                if let Some(text) = text {
                    group.rule = Some(Rule::parse(text, Usage::Policy, symbols)?);
                }
            }
        }
        self.index = Self::index_groups(&self.groups);
        Ok(())
    }

    /// Gives each group that differs from its namesake in `current` only in hidden values the values that it has there.
    pub(crate) fn keep_hidden_values(&mut self, current: &Self, hidden: &Sensitive) {
        if hidden.is_empty() {
            return;
        }
        let shown = |group: &Group| {
            let mut content = json!(group.written.content());
            hidden.hide_content(&mut content);
            content.to_string()
        };
        let known = HashMap::<_, _>::from_iter(current.groups.iter().map(|it| (it.name(), it)));
        for group in Arc::make_mut(&mut self.groups) {
            if let Some(old) = known
                .get(group.name())
                .filter(|old| shown(old) == shown(group))
            {
                let (new, old) = (&mut group.written, &old.written);
                new.classes.clone_from(&old.classes);
                new.parameters.clone_from(&old.parameters);
                new.data.clone_from(&old.data);
            }
        }
    }
}
