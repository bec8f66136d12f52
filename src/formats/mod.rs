//! Other tools' formats, and the files that people write.

pub mod document;
pub mod enc_output;
pub mod export;
pub mod foreman;
pub mod json;
pub mod names;
pub mod pe;
pub mod policy;
pub mod puppetdb;
pub mod saved_facts;
pub mod spreadsheet;
pub mod text;
pub mod wording;
pub mod yaml;

#[cfg(test)]
mod generated;
mod headings;
mod rows;
mod tree;
