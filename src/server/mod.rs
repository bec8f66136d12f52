//! The process around the service: start-up, the listener, and shutdown.

mod database;
pub mod listener;
pub mod logs;
pub mod process;
pub mod token_file;

pub use database::Database;
