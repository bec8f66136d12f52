//! Editions of the policy language. A stored version keeps the meaning that it had when it was applied.

/// A change that would give an existing document another meaning needs a new edition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edition {
    First = 1,
}

impl Edition {
    /// The edition of a document that is applied now.
    pub const LATEST: Self = Self::First;

    pub fn numbered(number: i32) -> Option<Self> {
        [Self::First].into_iter().find(|it| *it as i32 == number)
    }

    /// The oldest stored format whose replicas can read this edition.
    pub fn format(self) -> i64 {
        match self {
            Self::First => 1,
        }
    }
}
