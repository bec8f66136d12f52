//! Moving in from another classifier, and out again.

mod exports;
mod facts;
mod foreman;
mod generated_facts;
mod minions;
mod old_enc;
mod pe;
mod puppetdb;
mod spreadsheets;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::harness::Server;

const TIERS: &str = "groups: [{name: dev, rule: facts.tier = 'dev', environment: development}]";

/// The id of the newest event, which stays the same over a command that changes nothing.
fn last_event(server: &Server) -> Value {
    server.get("/api/v1/events?limit=1").ok()["items"][0]["id"].clone()
}

fn cached(server: &Server, name: &str) -> Value {
    server.get(&format!("/api/v1/nodes/{name}/facts")).ok()
}

fn is_unknown(server: &Server, name: &str) -> bool {
    server.get(&format!("/api/v1/nodes/{name}")).status == 404
}

fn script(server: &Server, name: &str, body: &str) {
    let path = server.write(name, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}
