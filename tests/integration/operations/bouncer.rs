//! Real PgBouncer, as a pooler and as a server that speaks OpenSSL's TLS.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::geteuid;

use super::host::Host;
use crate::harness::{Database, Process, Proxy, eventually};

pub struct Bouncer {
    pub process: Option<Process>,
    /// PgBouncer refuses root, and no other user can reach the database's socket.
    proxy: Proxy,
    pub host: Host,
}

impl Bouncer {
    pub fn start(database: &Database, settings: &str) -> Self {
        let mut bouncer = Self {
            process: None,
            proxy: Proxy::to(database),
            host: Host::new(),
        };
        let host = &bouncer.host;
        fs::set_permissions(host.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        bouncer.configure(settings);
        let mut command = Command::new("pgbouncer");
        command
            .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .stderr(Stdio::null());
        if geteuid().is_root() {
            command.arg("--user=nobody");
        }
        let process = command
            .arg(host.path("pgbouncer.ini"))
            .spawn()
            .expect("pgbouncer is installed");
        bouncer.process = Some(Process(process));
        eventually("PgBouncer to listen", || {
            bouncer.log().contains("process up").then_some(())
        });
        bouncer
    }

    pub fn configure(&self, settings: &str) {
        let url = reqwest::Url::parse(&self.proxy.url).unwrap();
        let (port, name, dir) = (url.port().unwrap(), &url.path()[1..], self.host.path(""));
        let dir = dir.display();
        let text = format!(
            "[databases]\npooled = host=127.0.0.1 port={port} dbname={name} user=holdfast\n\
             [pgbouncer]\nauth_type = any\nunix_socket_dir = {dir}\nlogfile = {dir}/serve.log\n{settings}\n"
        );
        let file = self.host.path("pgbouncer.ini");
        fs::write(&file, text).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.host.path("serve.log")).unwrap_or_default()
    }

    pub fn url(&self) -> String {
        format!(
            "postgres://holdfast@localhost:6432/pooled?host={}",
            self.host.path("").display()
        )
    }
}
