//! holdfast, an external node classifier for Puppet and Salt.

pub mod cli;
pub mod client;
pub mod formats;
pub mod tls;
