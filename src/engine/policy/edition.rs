//! Editions of the policy language. A stored version keeps the meaning that it had when it was applied.

/// A change that would give an existing document another meaning needs a new edition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edition {
    /// Answers are sorted, and every key is text.
    First = 1,
    /// Order and types are kept, and what is compared with `name` is folded.
    Second = 2,
}

impl Edition {
    /// The edition of a document that is applied now.
    pub const LATEST: Self = Self::Second;

    pub fn numbered(number: i32) -> Option<Self> {
        [Self::First, Self::Second]
            .into_iter()
            .find(|it| *it as i32 == number)
    }

    /// The oldest stored format whose replicas can read this edition.
    pub fn format(self) -> i64 {
        match self {
            Self::First => 1,
            Self::Second => 2,
        }
    }
}
