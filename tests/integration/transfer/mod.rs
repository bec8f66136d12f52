//! Moving in from another classifier, and out again.

mod exports;
mod facts;
mod foreman;
mod old_enc;
mod pe;
mod puppetdb;
mod spreadsheets;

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
