//! The process in production: its database, its listener, and what an operator does to them.

mod authority;
mod backup;
mod bouncer;
mod database_tls;
mod failover;
mod host;
mod listener;
mod old_certificates;
mod openssl;
mod pooler;
mod private_database;
mod start;
mod tls;
