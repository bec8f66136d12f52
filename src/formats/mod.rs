//! Other tools' formats, and the files that people write.

pub mod document;
pub mod json;
pub mod names;
pub mod policy;
pub mod saved_facts;
pub mod text;
pub mod wording;
pub mod yaml;

#[cfg(test)]
mod generated;
mod tree;
