//! Reaching the database: choosing a host, TLS, the pooler's mode, the schema, and each connection's settings.

mod hosts;
pub(super) mod pooler;
pub(super) mod schema;
pub(super) mod session;
mod tunnel;

pub(super) use hosts::Endpoint;
pub(crate) use hosts::Target;
pub(crate) use tunnel::authorities_file;
