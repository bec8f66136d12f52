//! holdfast, an external node classifier for Puppet and Salt.

pub mod api;
pub mod cli;
pub mod client;
mod compat;
pub mod config;
pub mod console;
pub mod embedded;
pub mod engine;
pub mod formats;
mod http;
mod kernel;
pub mod metrics;
pub mod server;
pub mod service;
pub mod store;
pub mod tls;
pub mod wire;
mod wording;
