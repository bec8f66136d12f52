//! What an operator's role and scope allow on one node.

use wildmatch::WildMatch;

use super::actions::touches_content;
use crate::engine::names::{EnvName, NodeName, Title, quoted};
use crate::engine::node::Assignment;
use crate::engine::transitions::NodeState;
use crate::kernel::{NodeEdit, Snapshot};
use crate::service::{Caller, Error, Operate, Result};
use crate::wire::access::Scope;
use crate::wire::nodes::changes::Action;

/// A caller under one of their grants. A change must lie wholly within one.
struct Scoped<'a> {
    caller: &'a Caller,
    scope: Option<&'a Scope>,
}

impl Caller {
    fn under_any_scope(&self, check: impl Fn(Scoped<'_>) -> Result<()>) -> Result<()> {
        let outcomes = self.scopes::<Operate>().map(|scope| {
            check(Scoped {
                caller: self,
                scope,
            })
        });
        let best = outcomes.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)));
        best.unwrap_or_else(|| Err(self.forbidden("change nodes")))
    }

    /// Whether any of the caller's scopes covers the node, and the environment if one is given.
    pub(crate) fn may_change(
        &self,
        name: Option<&NodeName>,
        environment: Option<&EnvName>,
    ) -> bool {
        let check = |it: Scoped<'_>| {
            name.map_or(Ok(()), |name| it.check_name(name))
                .and(it.check_environment(environment))
        };
        self.under_any_scope(check).is_ok()
    }

    /// The checks that need no stored data, so that a refusal reveals none.
    pub(crate) fn check_action(&self, name: &NodeName, action: &Action) -> Result<()> {
        self.under_any_scope(|it| it.check_action(name, action))
    }

    /// The scope must cover both what was replaced and the result.
    pub(crate) fn check_effect(&self, before: &Snapshot, edit: &NodeEdit) -> Result<()> {
        match self.is_admin() {
            true => Ok(()),
            false => self.under_any_scope(|it| it.check_effect(before, edit)),
        }
    }
}

impl Scoped<'_> {
    fn check_covers(
        &self,
        patterns: Option<&Vec<Title>>,
        kind: &str,
        name: &str,
        matcher: fn(&str) -> WildMatch,
    ) -> Result<()> {
        let Some(patterns) = patterns.filter(|all| {
            !all.iter()
                .any(|pattern| matcher(pattern.as_str()).matches(name))
        }) else {
            return Ok(());
        };
        let allowed: Vec<String> = patterns
            .iter()
            .map(|pattern| quoted(pattern.as_str()))
            .collect();
        let detail = format!(
            "the {kind} `{name}` is outside the scope of {}, which is [{}]",
            quoted(self.caller.name()),
            allowed.join(", ")
        );
        Err(Error::forbidden(detail))
    }

    fn check_environment(&self, environment: Option<&EnvName>) -> Result<()> {
        let patterns = self.scope.and_then(|scope| scope.environments.as_ref());
        environment.map_or(Ok(()), |name| {
            self.check_covers(patterns, "environment", name.as_str(), WildMatch::new)
        })
    }

    fn check_name(&self, name: &NodeName) -> Result<()> {
        let patterns = self.scope.and_then(|scope| scope.names.as_ref());
        self.check_covers(
            patterns,
            "node",
            name.as_str(),
            WildMatch::new_case_insensitive,
        )
    }

    fn check_action(&self, name: &NodeName, action: &Action) -> Result<()> {
        self.check_name(name)?;
        let sets_content = match action {
            _ if self.caller.is_admin() => false,
            Action::Forget => return Err(self.caller.forbidden("forget nodes")),
            Action::Pin(pin) => return self.check_environment(Some(&pin.environment)),
            Action::Prune | Action::Adopt(_) | Action::AdoptMinion(_) => true,
            Action::Assign(assignment) => !assignment.content().is_empty(),
            Action::Patch(patch) => touches_content(patch),
            Action::Unpin | Action::Unassign | Action::Release => false,
            Action::Freeze(_) | Action::Thaw => false,
        };
        if sets_content {
            Err(self.may_not_touch_content())
        } else {
            Ok(())
        }
    }

    fn may_not_touch_content(&self) -> Error {
        self.caller
            .forbidden("change an assignment's classes, parameters or states")
            .remedy("change only `environment` and `labels`, with PATCH, or ask an admin")
    }

    fn check_labels(&self, before: &NodeState, edit: &NodeEdit) -> Result<()> {
        let none = Default::default();
        let [old, new] = [before, &edit.state]
            .map(|it| it.node.assignment.as_ref().map_or(&none, |it| &it.labels));
        let mut changed = old
            .keys()
            .chain(new.keys())
            .filter(|name| old.get(*name) != new.get(*name));
        if let Some(name) = changed.find(|name| edit.rules.policy.protects_label(name.as_str())) {
            let deed = format!("change the protected label {}", quoted(name.as_str()));
            return Err(self.caller.forbidden(&deed).remedy("ask an admin"));
        }
        let gained = (self.scope.is_some() && old != new)
            .then(|| edit.rules.secret_gained(before, &edit.state));
        gained.flatten().map_or(Ok(()), |item| {
            let detail = format!(
                "{} has a scope, and so may not change labels in a way that could give `{}` the sensitive {}",
                quoted(self.caller.name()),
                before.name,
                quoted(&item.name)
            );
            Err(Error::forbidden(detail).remedy("ask an admin"))
        })
    }

    fn check_effect(&self, before: &Snapshot, edit: &NodeEdit) -> Result<()> {
        self.check_name(&edit.state.name)?;
        let (old, new) = (&before.state.node, &edit.state.node);
        if old.overrides.freeze != new.overrides.freeze {
            let mut frozen = old.frozen.values().chain(new.frozen.values());
            frozen.try_for_each(|it| self.check_environment(Some(&it.environment)))?;
        }
        if old.overrides.scheduled_pin != new.overrides.scheduled_pin {
            // A scheduled pin will replace the present one, and override the assigned environment.
            let replaced = new.pin.as_ref().map(|it| &it.environment).into_iter();
            let replaced = replaced.chain(new.assigned_environment());
            let replaced = replaced.filter(|_| new.overrides.scheduled_pin.is_some());
            let cancelled = old.overrides.scheduled_pin.iter().map(|it| &it.environment);
            (replaced.chain(cancelled)).try_for_each(|name| self.check_environment(Some(name)))?;
        }
        if old.pin != new.pin {
            // A pin overrides the assigned environment, so that must be in scope too.
            self.check_environment(new.assigned_environment().filter(|_| new.pin.is_some()))?;
            [old, new].iter().try_for_each(|node| {
                self.check_environment(node.pin.as_ref().map(|pin| &pin.environment))
            })?;
        }
        if old.assignment != new.assignment {
            let empty = Assignment::default();
            let [old_content, new_content] =
                [old, new].map(|node| node.assignment.as_ref().unwrap_or(&empty).content());
            if old_content != new_content {
                return Err(self.may_not_touch_content());
            }
            [old, new]
                .iter()
                .try_for_each(|node| self.check_environment(node.assigned_environment()))?;
            self.check_labels(&before.state, edit)?;
        }
        // A label can move a node through the policy's rules, now or once it reports, so the scope covers those moves too.
        let possible = |state: &NodeState| edit.rules.possible_environments(&state.subject());
        let (was, is) = (possible(&before.state), possible(&edit.state));
        was.symmetric_difference(&is)
            .try_for_each(|name| self.check_environment(Some(name)))?;
        // Ending a hold moves the node as well.
        let released = old.hold().filter(|_| {
            new.hold().is_none() && old.pin == new.pin && old.assignment == new.assignment
        });
        self.check_environment(
            released.and_then(|hold| is.iter().find(|name| **name != hold.environment)),
        )
    }
}
