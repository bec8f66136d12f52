//! Other tools' formats, and the files that people write.

pub mod document;
pub mod enc_output;
pub(crate) mod excerpt;
pub mod export;
pub mod foreman;
pub(crate) mod inventory;
pub mod json;
pub mod names;
pub mod pe;
pub mod policy;
pub(crate) mod puppet_conf;
pub(crate) mod puppet_server;
pub mod puppetdb;
pub(crate) mod salt;
pub mod saved_facts;
pub mod spreadsheet;
pub mod text;
pub(crate) mod webhooks;
pub mod yaml;

#[cfg(test)]
mod generated;
mod headings;
mod rows;
mod tree;

// Paths of the first release.
#[doc(hidden)]
pub mod wording {
    pub use crate::wording::{cells, events, reasons, time, words};
}
