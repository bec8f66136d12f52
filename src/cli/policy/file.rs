//! A policy file named on the command line.

use std::path::Path;

use crate::cli::exit::{Exit, Pointed};
use crate::cli::files;
use crate::engine::policy::{MAX_POLICY_BYTES, Policy};
use crate::formats;

/// Reads and compiles a policy, so that a fault is named with its file before anything is sent.
pub fn read(path: &Path) -> anyhow::Result<(String, Policy)> {
    match formats::policy::read(&files::read_within(path, MAX_POLICY_BYTES >> 20)?) {
        Ok(read) => Ok((read.text, read.policy)),
        Err(error) => Err(anyhow::Error::new(Pointed {
            message: error.to_string(),
            pointer: error.pointer().map(String::from),
            exit: Exit::Failure,
        })
        .context(files::name(path))),
    }
}
