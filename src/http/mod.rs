//! What routes and pages share: admission, bodies, problems and authentication.

mod app;
pub mod auth;
pub mod body;
pub mod budget;
pub mod extract;
mod gate;
mod logins;
mod peer;
pub mod preconditions;
pub mod problem;
pub mod reply;
pub mod routes;

pub use app::{App, Shared};
pub use gate::{Gate, Workers};
pub(crate) use peer::CallerName;
pub use peer::{Peer, Standing};
