//! Starts databases and servers for tests, and talks to them without async.

mod ailments;
mod database;
mod http;
mod proxy;
mod server;
pub mod stub;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use ailments::{Ailment, Patient};
pub use database::Database;
pub use http::{Api, Reply};
pub use proxy::Proxy;
pub use server::{ADMIN_TOKEN, Output, Process, Server, holdfast, listen, run, run_unread};

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

/// Waits until `probe` finds something. The limit is generous: it catches a hang, and measures nothing.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// The path of a file under `tests/samples`.
pub fn sample(name: &str) -> String {
    format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}
