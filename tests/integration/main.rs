//! The real binary against real Postgres. One test binary, because linking is slow.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helper fails by panicking"
)]

mod harness;

mod api;
mod cli;
mod console;
mod fuzzed;
mod layers;
mod manual;
mod operations;
mod puppet;
mod released;
mod replicas;
mod rollouts;
mod transfer;
mod upgrades;
