//! How a policy stands to the first edition of the language, and to the release that knows only that.

use super::{Edition, Order, Policy};
use crate::engine::layer::Content;
use crate::engine::names::EnvName;

impl Policy {
    pub(crate) fn sorts(&self) -> bool {
        self.edition == Edition::First || self.order == Order::Sorted
    }

    /// Whether a replica of the first release could parse the document.
    pub(crate) fn fits_first_format(&self) -> bool {
        let mut groups = self.groups.iter().map(|it| &it.written);
        !self.names_order
            && self.protected_labels.is_empty()
            && self.delegations().next().is_none()
            && !self.symbols.compares_versions
            && (self.salt_environments().into_iter()).all(EnvName::suits_puppet)
            && groups.all(|it| {
                it.rollout.is_none() && it.merge.is_none() && it.content().fits_first_format()
            })
    }

    /// Whether the first edition would give every node the same from this document.
    pub(crate) fn is_alike_in_first_edition(&self) -> bool {
        let contents = self.groups.iter().map(|it| it.written.content());
        self.fits_first_format() && !self.symbols.has_folded_name && Content::are_sorted(contents)
    }
}
