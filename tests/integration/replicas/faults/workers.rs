//! The agents and the admin. Each write carries a number of its own, so an answer shows which writes it has seen.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Scope;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::checker::{Answer, History, Register, Write};
use crate::harness::{Api, Reply};

const NODES: usize = 6;
const AGENT_THREADS: usize = 3;
const PROBE_PAUSE: Duration = Duration::from_millis(20);

pub fn policy(number: u64) -> String {
    format!(
        "default_environment: made_up\ngroups: [{{name: all, environment_from: facts.target, parameters: {{policy: p{number}}}}}]"
    )
}

pub struct Fleet {
    replicas: [Api; 2],
    history: Mutex<History>,
    compiling: RwLock<()>,
}

impl Fleet {
    /// Every node has reported before the faults begin, so the default is never a right answer.
    pub fn new(replicas: [Api; 2]) -> Self {
        let fleet = Self {
            replicas,
            history: Mutex::default(),
            compiling: RwLock::default(),
        };
        fleet.write(Register::Policy, Some("p0".to_owned()), || {
            fleet.replicas[0]
                .try_send("PUT", "/api/v1/policy", &[], policy(0))
                .ok()
        });
        for node in 0..NODES {
            fleet.write(Register::Pin(node), None, || {
                fleet.replicas[0].try_send("GET", "/healthz", &[], "").ok()
            });
            fleet.report(0, node, "f0");
        }
        fleet
    }

    pub fn spawn<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        seed: u64,
        stop: &'scope AtomicBool,
    ) {
        for replica in &self.replicas {
            scope.spawn(move || {
                while !stop.load(Ordering::Relaxed) {
                    let began = Instant::now();
                    std::thread::sleep(PROBE_PAUSE);
                    let _ = replica.try_send("GET", "/healthz", &[], "");
                    self.history
                        .lock()
                        .stalls
                        .push(began + PROBE_PAUSE..Instant::now());
                }
            });
        }
        for worker in 0..=AGENT_THREADS {
            scope.spawn(move || {
                let mut random = StdRng::seed_from_u64(seed + 1 + worker as u64);
                for step in (1..).take_while(|_| !stop.load(Ordering::Relaxed)) {
                    if worker == AGENT_THREADS {
                        self.administer(&mut random, step);
                    } else {
                        // A node's runs come one after another, as a real agent's do.
                        let node =
                            worker + AGENT_THREADS * random.random_range(0..NODES / AGENT_THREADS);
                        self.run_agent(&mut random, node, step);
                    }
                    std::thread::sleep(Duration::from_millis(random.random_range(5..40)));
                }
            });
        }
    }

    /// After the faults, asks every replica about every node, which shows any write that was lost.
    pub fn finish(self) -> History {
        for (replica, node) in
            (0..2).flat_map(|replica| (0..NODES).map(move |node| (replica, node)))
        {
            assert!(
                self.request(replica, node, None)
                    .is_some_and(|reply| reply.status == 200)
            );
        }
        self.history.into_inner()
    }

    fn administer(&self, random: &mut StdRng, step: u64) {
        let (api, node) = (
            &self.replicas[random.random_range(0..2)],
            random.random_range(0..NODES),
        );
        let path = format!("/api/v1/nodes/n{node}/pin");
        match random.random_range(0..10) {
            0 => self.write(Register::Policy, Some(format!("p{step}")), || {
                api.try_send("PUT", "/api/v1/policy", &[], policy(step))
                    .ok()
            }),
            1..5 => self.write(Register::Pin(node), None, || {
                api.try_send("DELETE", &path, &[], "").ok()
            }),
            _ => {
                let environment = format!("pin{step}");
                let body = json!({"environment": environment}).to_string();
                self.write(Register::Pin(node), Some(environment), || {
                    api.try_send("PUT", &path, &[], body).ok()
                })
            }
        };
    }

    fn run_agent(&self, random: &mut StdRng, node: usize, step: u64) {
        let compiler = random.random_range(0..2);
        self.compile(compiler, node, |replica| self.request(replica, node, None));
        if random.random_bool(0.4) {
            self.compile(compiler, node, |replica| {
                self.report(replica, node, &format!("f{step}"))
            });
        }
    }

    /// Waits for the compilers' requests that are under way.
    pub fn settle(&self) {
        drop(self.compiling.write());
    }

    /// As the real clients do, a compiler takes the first fresh answer, or else the latest stale one.
    fn compile(&self, compiler: usize, node: usize, ask: impl Fn(usize) -> Option<Reply>) {
        let _compiling = self.compiling.read();
        let mut best: Option<(i64, Reply)> = None;
        for replica in [compiler, 1 - compiler] {
            let Some(reply) = ask(replica).filter(|reply| reply.status == 200) else {
                continue;
            };
            if reply.header("holdfast-stale").is_none() {
                best = Some((0, reply));
                break;
            }
            let revision = reply.header("holdfast-revision").unwrap().parse().unwrap();
            if best.as_ref().is_none_or(|(highest, _)| revision > *highest) {
                best = Some((revision, reply));
            }
        }
        let environment =
            best.and_then(|(_, reply)| Some(reply.ok()["environment"].as_str()?.to_owned()));
        self.history.lock().catalogs.push((node, environment));
    }

    fn report(&self, replica: usize, node: usize, target: &str) -> Option<Reply> {
        let report = json!({"facts": {"target": target}, "collected_in": target});
        let began = Instant::now();
        let reply = self.request(replica, node, Some(report));
        let is_stored = reply
            .as_ref()
            .is_some_and(|it| it.header("holdfast-report") == Some("stored"));
        self.history.lock().writes.push(Write {
            register: Register::Facts(node),
            value: Some(target.to_owned()),
            began,
            acknowledged: is_stored.then(Instant::now),
        });
        reply
    }

    /// A write that is not acknowledged may still take effect.
    fn write(
        &self,
        register: Register,
        value: Option<String>,
        send: impl FnOnce() -> Option<Reply>,
    ) {
        let began = Instant::now();
        let acknowledged = send()
            .filter(|reply| reply.status == 200)
            .map(|_| Instant::now());
        self.history.lock().writes.push(Write {
            register,
            value,
            began,
            acknowledged,
        });
    }

    fn request(&self, replica: usize, node: usize, report: Option<Value>) -> Option<Reply> {
        let (method, body) = report.map_or(("GET", String::new()), |report| {
            ("POST", report.to_string())
        });
        let began = Instant::now();
        let reply = self.replicas[replica]
            .try_send(method, &format!("/node/n{node}?format=json"), &[], body)
            .ok();
        let mut history = self.history.lock();
        match &reply {
            // The replica was killed. One that lives must answer.
            None => history.failures += 1,
            Some(reply) => {
                let answer = reply.ok();
                history.answers.push(Answer {
                    node,
                    began,
                    ended: Instant::now(),
                    environment: answer["environment"]
                        .as_str()
                        .unwrap_or_default()
                        .to_owned(),
                    policy: answer["parameters"]["policy"]
                        .as_str()
                        .unwrap_or_default()
                        .to_owned(),
                    source: reply.header("holdfast-source").unwrap().to_owned(),
                    is_stale: reply.header("holdfast-stale").is_some(),
                });
            }
        }
        reply
    }
}
