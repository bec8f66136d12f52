//! Judges new rules by where they send nodes, and by what they give them there.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::shortfalls::Shortfalls;
use crate::engine::classify::{Rules, Selection, Subject};
use crate::engine::code::Code;
use crate::engine::missing::now_or_later;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::engine::transitions::NodeState;
use crate::kernel::scan::{Scan, Scanned};
use crate::kernel::{ActiveRules, Error, Kernel, Result};

/// A node under one of two sets of rules.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub state: &'a NodeState,
    pub selection: &'a Selection,
}

pub(crate) struct Effect {
    old: Arc<ActiveRules>,
    new: Rules,
    /// What nodes would lack that they do not lack now.
    pub shortfalls: Shortfalls,
    /// The environments that the new rules choose for a node whose tool is known.
    reached: BTreeSet<EnvName>,
}

impl Effect {
    pub fn new(old: Arc<ActiveRules>, new: Rules, code: Arc<Code>) -> Self {
        Self {
            old,
            new,
            shortfalls: Shortfalls::new(code),
            reached: BTreeSet::new(),
        }
    }

    /// Visits every node, unless no list is kept. `alter` makes any change to a node that comes with the new rules.
    pub async fn of_fleet(
        kernel: &Kernel,
        (old, new): (&Arc<ActiveRules>, &Rules),
        now: DateTime<Utc>,
        alter: impl Fn(&mut NodeState) + Send + 'static,
    ) -> Result<Self> {
        let effect = Self::new(old.clone(), new.clone(), kernel.code().await?);
        if !new.knows_code(&effect.shortfalls.code) {
            return Ok(effect);
        }
        let scan = Scan::new(old, old.projection_with(new.policy.paths()), now);
        let visit = move |effect: &mut Self, node: Scanned| {
            let Ok(view) = node else { return Ok(true) };
            let (state, mut altered) = (&view.state, view.state.clone());
            alter(&mut altered);
            effect.new.review_hold(&effect.old, &mut altered);
            let before = Side {
                state,
                selection: &effect.old.select(&state.subject()),
            };
            let after = Side {
                state: &altered,
                selection: &effect.new.select(&altered.subject()),
            };
            effect.visit(before, after);
            Ok(true)
        };
        scan.run(kernel, effect, visit).await
    }

    pub fn visit(&mut self, before: Side<'_>, after: Side<'_>) {
        let code = &self.shortfalls.code;
        if !self.new.knows_code(code) {
            return;
        }
        let added = |old: (&Subject<'_>, &Selection), new: (&Subject<'_>, &Selection)| {
            let mut found = self.new.missing(code, new.0, new.1);
            if !found.is_empty() {
                let known = self.old.missing(code, old.0, old.1);
                found.retain(|it| !known.contains(it));
            }
            found
        };
        let found = now_or_later([before.state, after.state], |states| {
            let [old, new] = states.map(NodeState::subject);
            let mut found = added((&old, before.selection), (&new, after.selection));
            // A roll-out is judged by its last step too, so that a slip is found before its first.
            if self.new.policy.rollouts().next().is_some() {
                let (old, new) = (old.after_rollouts(), new.after_rollouts());
                found.append(&mut added(
                    (&old, &self.old.select(&old)),
                    (&new, &self.new.select(&new)),
                ));
            }
            found
        });
        let (node, selected) = (&after.state.node, self.new.selected(after.selection));
        if node.has_tool() && !node.is_overridden() && !self.reached.contains(selected) {
            self.reached.insert(selected.clone());
        }
        self.shortfalls.add(&after.state.name, found);
    }

    /// Refuses to send more nodes to an undeployed environment, and to bring in such a name where no node shows its effect.
    pub fn require_deployed(&self) -> Result<()> {
        self.shortfalls.require_deployed(&self.new)?;
        let (old, policy, deployed) = (&self.old.policy, &self.new.policy, &self.new.deployed);
        let (known, known_to_salt) = (old.group_environments(), old.salt_environments());
        let default =
            Some(&policy.default_environment).filter(|name| **name != old.default_environment);
        let named = policy.group_environments().into_iter();
        let brought_in = named.filter(|name| !known.contains(name)).chain(default);
        let saltenvs = (policy.salt_environments().into_iter())
            .filter(|name| !known_to_salt.contains(name) && deployed.lacks(Tool::Salt, name));
        let refusals: Vec<String> = brought_in
            .filter(|name| !deployed.allows(name, policy) && !self.reached.contains(*name))
            .chain(saltenvs)
            .map(|name| deployed.refusal(name))
            .collect();
        if refusals.is_empty() {
            return Ok(());
        }
        let remedy = "deploy it and run `holdfast env sync` first";
        Err(Error::invalid(refusals.join("\n")).remedy(remedy))
    }

    pub fn judge(&self, allow_unknown: bool) -> Result<()> {
        self.require_deployed()?;
        self.shortfalls.judge(&self.new, allow_unknown).map(drop)
    }
}
