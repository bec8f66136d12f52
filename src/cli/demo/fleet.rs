//! Made-up machines, which ask and report as Puppet agents and Salt minions do.

use anyhow::Result;
use serde_json::{Value, json};

use crate::client::{Client, Method, Request};

/// Its rules loop.
pub const LOOPING: &str = "mail01.demo.test";
/// Its agent starts each run in another environment than it is served.
pub const FLIPPING: &str = "print01.demo.test";
/// No machine runs well there.
const BROKEN: &str = "feature_redis8";
const ROLES: [(&str, usize); 9] = [
    ("web", 64),
    ("app", 36),
    ("db", 12),
    ("stage", 18),
    ("lab", 14),
    ("cache", 12),
    ("mail", 1),
    ("print", 1),
    ("edge", 15),
];
/// An agent gives up after this many requests for a catalog.
const ATTEMPTS: usize = 5;

pub struct Machine {
    pub name: String,
    role: &'static str,
    number: usize,
    environment: String,
    runs: usize,
}

pub fn machines() -> Vec<Machine> {
    let machine = |role, number| Machine {
        name: format!("{role}{number:02}.demo.test"),
        role,
        number,
        environment: "production".to_owned(),
        runs: 0,
    };
    ROLES
        .into_iter()
        .flat_map(|(role, count)| (1..=count).map(move |number| machine(role, number)))
        .collect()
}

impl Machine {
    /// Some lab machines try a branch for a while, and then another.
    fn branch(&self) -> Option<&'static str> {
        let turn = self.number + self.runs / 2;
        let branches = [Some("feature_ntp"), None, None, Some("feature_tls"), None];
        branches
            .get(turn % branches.len())
            .copied()
            .flatten()
            .filter(|_| self.role == "lab")
    }

    fn facts(&self) -> Value {
        let (family, name, major, minor) = match (self.role, self.number % 8) {
            ("db", _) | ("app", 0..3) => ("RedHat", "Rocky", "9", "4"),
            (_, 0) => ("Debian", "Debian", "11", "11"),
            _ => ("Debian", "Debian", "12", "7"),
        };
        let site = if self.role == "stage" {
            "stage"
        } else if self.number.is_multiple_of(2) {
            "north"
        } else {
            "south"
        };
        let processors = 2_u64 << (self.number % 3);
        let mut facts = json!({
            "synthetic": true,
            "site": site,
            "kernel": "Linux",
            "is_virtual": self.role != "db",
            "os": {"family": family, "name": name, "architecture": "x86_64", "release": {"major": major, "minor": minor, "full": format!("{major}.{minor}")}},
            "networking": {"fqdn": self.name, "domain": "demo.test", "interfaces": {"eth0": {"ip6": format!("2001:db8:{:x}::{:x}", self.role.bytes().map(usize::from).sum::<usize>(), self.number), "mtu": 1500}}},
            "processors": {"count": processors},
            "memory": {"system": {"total_bytes": processors << 31}},
            "ipmi": {"user": "admin", "password": "not-a-real-secret"},
        });
        if let Some(branch) = self.branch() {
            facts["agent_specified_environment"] = json!(branch);
        }
        if self.name == LOOPING && self.environment == "production" {
            facts["mail_stack"] = json!("legacy");
        }
        facts
    }

    pub async fn run(&mut self, client: &Client) -> Result<()> {
        self.runs += 1;
        if self.role == "edge" {
            let grains = json!({"grains": {"id": self.name, "kernel": "Linux", "os_family": "Debian", "osrelease": "12", "synthetic": true}});
            client
                .send(Request::new(Method::POST, &["minion", &self.name])?.json(&grains)?)
                .await?;
            return self
                .send_result(client, "minion", json!({"outcome": "ok"}))
                .await;
        }
        if self.name == FLIPPING {
            self.environment = "development".to_owned();
        }
        let mut path = vec![self.environment.clone()];
        // An agent that gets another environment restarts, and gathers its facts there.
        for _ in 0..ATTEMPTS {
            let report = json!({"facts": self.facts(), "collected_in": self.environment, "run": self.runs.to_string()});
            let answer: Value = client
                .json(Request::new(Method::POST, &["node", &self.name])?.json(&report)?)
                .await?;
            match answer["environment"].as_str() {
                Some(next) if next != self.environment => self.environment = next.to_owned(),
                _ => break,
            }
            path.push(self.environment.clone());
        }
        let mut result = match self.environment.as_str() {
            BROKEN => {
                json!({"outcome": "failed", "failures": 1, "error": "Package[redis]: version 8.0 was not found"})
            }
            _ => json!({"outcome": "ok", "changes": path.len() - 1}),
        };
        (result["environment"], result["path"]) = (json!(self.environment), json!(path));
        self.send_result(client, "node", result).await
    }

    async fn send_result(&self, client: &Client, route: &str, mut result: Value) -> Result<()> {
        result["run"] = json!(self.runs.to_string());
        let request = Request::new(Method::POST, &[route, &self.name, "runs"])?;
        client.send(request.json(&result)?).await?;
        Ok(())
    }
}
