//! Lets a walk pass over the groups whose guards a node does not fit. The evaluator still judges all others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use crate::engine::rule::{Guard, Needle, Operand, Rule};

/// Among fewer siblings, trying each is as quick as looking them up.
const FEWEST_SIBLINGS: usize = 6;

/// What the index needs to know of a group.
pub(super) struct Entry<'a> {
    pub parent: Option<usize>,
    /// The index after its last descendant.
    pub end: usize,
    pub rule: Option<&'a Rule>,
}

#[derive(Debug, Default)]
pub(crate) struct GroupIndex {
    /// For each group, the first that is not passed over when a walk has come to it, and the node fits no guard.
    next_unguarded: Vec<usize>,
    parents: Vec<Option<usize>>,
    slots: BTreeMap<usize, Guarded>,
}

/// The groups whose guard is on one slot.
#[derive(Debug, Default)]
struct Guarded {
    all: Vec<usize>,
    /// Sorted pairs of a needle's hash and a group. A collision only has one more group tried.
    by_needle: Vec<(u64, usize)>,
    prefix_lengths: BTreeSet<usize>,
}

fn hash(needle: Needle<'_>) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(needle)
}

impl Guarded {
    fn add(&mut self, group: usize, guard: &Guard<'_>) {
        self.all.push(group);
        for needle in &guard.needles {
            self.by_needle.push((hash(*needle), group));
            if let Needle::Prefix(text) = needle {
                self.prefix_lengths.insert(text.len());
            }
        }
    }

    fn fitting(&self, text: &str) -> impl Iterator<Item = usize> {
        let prefixes = self.prefix_lengths.iter().filter_map(|it| text.get(..*it));
        let needles = prefixes.map(Needle::Prefix).chain([Needle::Whole(text)]);
        needles.map(hash).flat_map(|wanted| {
            let start = self.by_needle.partition_point(|it| it.0 < wanted);
            let rest = self.by_needle[start..].iter();
            rest.take_while(move |it| it.0 == wanted).map(|it| it.1)
        })
    }
}

impl GroupIndex {
    pub(super) fn new(groups: &[Entry<'_>]) -> Self {
        let guards = |index: usize| groups[index].rule.map(Rule::guards).unwrap_or_default();
        let key = |guard: &Guard<'_>| (guard.slot, guard.needles.first().copied().map(hash));
        let (mut siblings, mut uses) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for (index, group) in groups.iter().enumerate() {
            *siblings.entry(group.parent).or_default() += 1;
            for guard in guards(index) {
                *uses.entry(key(&guard)).or_default() += 1;
            }
        }
        let mut slots = BTreeMap::<_, Guarded>::new();
        let mut next_unguarded = Vec::from_iter(0..=groups.len());
        for (index, group) in groups.iter().enumerate().rev() {
            // The rarest tells groups apart best.
            let guard = guards(index).into_iter().min_by_key(|it| uses[&key(it)]);
            if let Some(guard) = guard.filter(|_| siblings[&group.parent] >= FEWEST_SIBLINGS) {
                slots.entry(guard.slot).or_default().add(index, &guard);
                next_unguarded[index] = next_unguarded[group.end];
            }
        }
        slots
            .values_mut()
            .for_each(|it| it.by_needle.sort_unstable());
        Self {
            next_unguarded,
            parents: groups.iter().map(|it| it.parent).collect(),
            slots,
        }
    }

    /// For a node with these values: given the group that a walk has come to, the next that it must try.
    pub(in crate::engine) fn shortcut(
        &self,
        operands: &[Operand<'_>],
    ) -> impl Fn(usize) -> usize + use<'_> {
        let mut fitting = Vec::new();
        for (slot, guarded) in &self.slots {
            match operands.get(*slot) {
                Some(Operand::Present(Value::String(text))) => {
                    fitting.extend(guarded.fitting(text))
                }
                Some(Operand::Missing) => {}
                _ => fitting.extend(&guarded.all),
            }
        }
        fitting.sort_unstable();
        move |start| {
            let end = self.next_unguarded[start];
            let ahead = fitting[fitting.partition_point(|it| *it < start)..].iter();
            // A group whose parent lies ahead is reached only through that parent.
            let mut before_end = ahead.copied().take_while(|it| *it < end);
            before_end
                .find(|it| self.parents[*it] < Some(start))
                .unwrap_or(end)
        }
    }
}
