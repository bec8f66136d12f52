//! Keeps the server running, from a thread of its own: the parent-death signal follows the thread.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::error::{Error, cannot};
use super::home::{Home, Launch, PORT};
use super::programs::Programs;

/// These overrule `postgresql.conf`; all else can be tuned there.
const SETTINGS: [&str; 10] = [
    "listen_addresses=",
    "unix_socket_permissions=0700",
    "fsync=on",
    "synchronous_commit=on",
    "full_page_writes=on",
    // The systemd unit forbids the writable code that it needs.
    "jit=off",
    "logging_collector=off",
    "log_line_prefix=",
    // Statements and the details of errors can hold secrets.
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
];
const POLL: Duration = Duration::from_millis(100);
const QUICK_POLL: Duration = Duration::from_millis(5);
const RETRY: Duration = Duration::from_secs(2);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// Dropping it stops the server, and waits for that.
pub(super) struct Supervisor {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Supervisor {
    /// Returns once the server accepts connections.
    pub(super) fn start(home: Home, programs: Programs) -> Result<Self, Error> {
        let (stop, stopped) = mpsc::channel();
        let (report, outcome) = mpsc::channel();
        let thread = thread::spawn(move || match Server::start(&home, &programs, &stopped) {
            Ok(server) => {
                let _ = report.send(Ok(()));
                supervise(server, &home, &programs, &stopped);
            }
            Err(error) => drop(report.send(Err(error))),
        });
        let supervisor = Self {
            stop,
            thread: Some(thread),
        };
        let outcome = outcome.recv().map_err(|error| Error::Failed {
            program: "postgres",
            output: error.to_string(),
        })?;
        outcome.map(|()| supervisor)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn supervise(mut server: Option<Server>, home: &Home, programs: &Programs, stopped: &Receiver<()>) {
    while let Some(mut running) = server.take() {
        let status = loop {
            if told_to_stop(stopped, POLL) {
                return;
            }
            if let Ok(Some(status)) = running.child.try_wait() {
                break status;
            }
        };
        tracing::error!(%status, "the private database ended; restarting it");
        server = loop {
            match Server::start(home, programs, stopped) {
                Ok(server) => break server,
                Err(error) => tracing::error!(%error, "cannot restart the private database"),
            }
            if told_to_stop(stopped, RETRY) {
                return;
            }
        };
    }
}

fn told_to_stop(stopped: &Receiver<()>, wait: Duration) -> bool {
    stopped.recv_timeout(wait) != Err(RecvTimeoutError::Timeout)
}

struct Server {
    child: Child,
}

impl Server {
    /// Waits as long as crash recovery takes. Gives `None` if told to stop meanwhile.
    fn start(
        home: &Home,
        programs: &Programs,
        stopped: &Receiver<()>,
    ) -> Result<Option<Self>, Error> {
        let mut server = Self::spawn(home, programs)?;
        let complaint = Arc::new(Mutex::new(String::new()));
        let relay = server.child.stderr.take().map(|log| {
            let complaint = Arc::clone(&complaint);
            thread::spawn(move || relay_log(log, &complaint))
        });
        while home.ready_process() != Some(server.child.id()) {
            if let Ok(Some(status)) = server.child.try_wait() {
                wait_until(RETRY, || relay.as_ref().is_none_or(JoinHandle::is_finished));
                return Err(Error::Failed {
                    program: "postgres",
                    output: format!("{} ({status})", complaint.lock()),
                });
            }
            if told_to_stop(stopped, QUICK_POLL) {
                return Ok(None);
            }
        }
        Ok(Some(server))
    }

    fn spawn(home: &Home, programs: &Programs) -> Result<Self, Error> {
        let postgres = programs.path("postgres");
        let Launch { mut command, home } = home.launch_alone(&postgres)?;
        let child = command
            .arg("-D")
            .arg(home.join("data"))
            .arg(format!("--unix_socket_directories=\"{}\"", home.display()))
            .arg(format!("--port={PORT}"))
            .args(SETTINGS.map(|setting| format!("--{setting}")))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot("run", &postgres))?;
        Ok(Self { child })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // PostgreSQL's fast shutdown, then its immediate one. No committed write is lost by any.
        for signal in [Signal::INT, Signal::QUIT, Signal::KILL] {
            if let Ok(None) = self.child.try_wait() {
                let _ = kill_process(Pid::from_child(&self.child), signal);
                wait_until(STOP_TIMEOUT, || !matches!(self.child.try_wait(), Ok(None)));
            }
        }
    }
}

fn wait_until(timeout: Duration, mut done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !done() && began.elapsed() < timeout {
        thread::sleep(QUICK_POLL);
    }
}

/// Passes the server's log into ours, and keeps the last line that might explain a failed start.
fn relay_log(log: ChildStderr, complaint: &Mutex<String>) {
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // An `ERROR` also reaches the connection that caused it, whose code decides whether to log it.
        let routine = ["LOG:", "ERROR:", "HINT:", "DETAIL:"];
        if routine.iter().any(|kind| line.starts_with(kind))
            || line.contains("administrator command")
        {
            tracing::debug!(target: "postgres", "{line}");
        } else {
            tracing::warn!(target: "postgres", "{line}");
            *complaint.lock() = line.into_owned();
        }
    }
}
