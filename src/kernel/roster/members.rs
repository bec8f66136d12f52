//! The nodes in the roster, in order of name.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::RwLock;

use super::member::Member;
use crate::store::Projection;

struct ByName(Arc<Member>);

impl Borrow<str> for ByName {
    fn borrow(&self) -> &str {
        self.0.name.as_str()
    }
}

impl Ord for ByName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.name.cmp(&other.0.name)
    }
}

impl PartialOrd for ByName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByName {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for ByName {}

/// When every node must be read again, it is replaced as a whole, so that a scan under way loses none.
pub(crate) struct Members {
    /// The facts and grains that each has.
    pub projection: Projection,
    all: RwLock<BTreeSet<ByName>>,
}

impl Members {
    pub(super) fn new(projection: Projection) -> Self {
        let all = RwLock::default();
        Self { projection, all }
    }

    pub fn count(&self) -> usize {
        self.all.read().len()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Member>> {
        self.all.read().get(name).map(|it| it.0.clone())
    }

    pub fn after(&self, name: &str, count: usize) -> Vec<Arc<Member>> {
        let all = self.all.read();
        let later = all.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
        later.take(count).map(|it| it.0.clone()).collect()
    }

    pub(super) fn put(&self, member: Member) {
        self.all.write().replace(ByName(member.into()));
    }

    pub(super) fn remove(&self, name: &str) {
        self.all.write().remove(name);
    }
}
