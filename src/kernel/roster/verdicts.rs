//! Numbers the distinct verdicts of one set of rules, so that each node is classified once for them all.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::member::{Member, Opener};
use crate::engine::code::Code;
use crate::engine::node::PerTool;
use crate::engine::verdict::Verdict;
use crate::kernel::{ActiveRules, Result};
use crate::store::Split;

/// Nodes with further ones are in no cohort.
const MOST: usize = 10_000;

/// A node keeps its verdict's number together with the generation that gave it.
pub(crate) struct Verdicts {
    pub(super) generation: u32,
    /// Weak, since old rules can be large.
    rules: Weak<ActiveRules>,
    code: Weak<Code>,
    numbers: Mutex<HashMap<Verdict, u32>>,
}

impl Verdicts {
    pub(super) fn new(generation: u32, rules: &Arc<ActiveRules>, code: &Arc<Code>) -> Self {
        Self {
            generation,
            rules: Arc::downgrade(rules),
            code: Arc::downgrade(code),
            numbers: Mutex::default(),
        }
    }

    pub(super) fn are_of(&self, rules: &Arc<ActiveRules>, code: &Arc<Code>) -> bool {
        (self.rules.as_ptr(), self.code.as_ptr()) == (Arc::as_ptr(rules), Arc::as_ptr(code))
    }

    pub fn number_of(&self, member: &Member) -> Option<u32> {
        let kept = member.outline.as_ref()?.verdict.load(Ordering::Relaxed);
        (kept >> 32 == u64::from(self.generation)).then_some(kept as u32)
    }

    /// Gives each of the nodes its number, unless it has one. The split must be of the rules' projection.
    pub fn judge(&self, members: &[Arc<Member>], split: &Split) -> Result<()> {
        let Some((rules, code)) = self.rules.upgrade().zip(self.code.upgrade()) else {
            return Ok(());
        };
        let mut opener = Opener::default();
        for member in members.iter().filter(|it| self.number_of(it).is_none()) {
            let Some(outline) = &member.outline else {
                continue;
            };
            let view = opener.open((&member.name, outline), split, PerTool::default())?;
            let verdict = rules.verdict(&code, &view.state.subject());
            let mut numbers = self.numbers.lock();
            let next = numbers.len();
            if next < MOST || numbers.contains_key(&verdict) {
                let number = *numbers.entry(verdict).or_insert(next as u32);
                let kept = u64::from(self.generation) << 32 | u64::from(number);
                outline.verdict.store(kept, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}
