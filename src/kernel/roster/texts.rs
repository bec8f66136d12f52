//! Texts that many nodes have, each kept once.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Arc;

/// What a text takes beside its characters.
const OVERHEAD: usize = 64;

/// Boxed inside, so that a node's reference to it takes one word.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Text(Arc<Box<str>>);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same for equal texts, for as long as one of them is held.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

#[derive(Default)]
pub(super) struct Texts {
    all: HashSet<Text>,
    bytes: usize,
    pub most_bytes: usize,
}

impl Texts {
    /// Gives nothing if the text is new, and there is no room for it.
    pub fn share(&mut self, text: &str) -> Option<Text> {
        if let Some(known) = self.all.get(text) {
            return Some(known.clone());
        }
        let bytes = self.bytes + text.len() + OVERHEAD;
        (bytes <= self.most_bytes).then(|| {
            let new = Text(Arc::new(text.into()));
            self.bytes = bytes;
            self.all.insert(new.clone());
            new
        })
    }

    /// Drops those that no node has.
    pub fn sweep(&mut self) {
        let unused = self.all.extract_if(|text| Arc::strong_count(&text.0) == 1);
        self.bytes -= unused.map(|it| it.as_str().len() + OVERHEAD).sum::<usize>();
    }
}
