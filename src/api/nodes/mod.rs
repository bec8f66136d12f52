//! Classifying, reading and changing nodes.

mod changes;
mod classify;
mod show;

use crate::http::routes::Route;

pub fn routes() -> Vec<Route> {
    [changes::routes(), classify::routes(), show::routes()]
        .into_iter()
        .flatten()
        .collect()
}
