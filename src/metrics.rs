//! Prometheus metrics. No label names a node, so their number does not grow with the fleet.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    answers: Family<Labels<2>, Counter>,
    stale_answers: Family<Labels<1>, Counter>,
    reports: Family<Labels<1>, Counter>,
    events: Family<Labels<1>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    connections: Family<Labels<2>, Gauge>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    pub moves: Counter,
    pub holds: Counter,
    pub held_nodes: Gauge,
    pub pinned_nodes: Gauge,
    pub database_up: Gauge,
    pub policy_version: Gauge,
}

fn register<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("holdfast");
        let into = &mut registry;
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_25, 2.0, 16));
        let metrics = Self {
            answers: register(
                into,
                "answers",
                "Answers served, by tool and source",
                Family::default(),
            ),
            stale_answers: register(
                into,
                "stale_answers",
                "Answers served from memory while the database was down",
                Family::default(),
            ),
            reports: register(
                into,
                "reports",
                "Fact reports by outcome; all but `stored` were ignored",
                Family::default(),
            ),
            events: register(
                into,
                "events",
                "Audit events written, by kind",
                Family::default(),
            ),
            refusals: register(
                into,
                "refusals",
                "Requests that were refused or failed, by reason",
                Family::default(),
            ),
            connections: register(
                into,
                "pool_connections",
                "Database connections, by pool and state",
                Family::default(),
            ),
            latency: register(
                into,
                "request_duration_seconds",
                "Time to answer, by kind of request",
                Family::new_with_constructor(buckets),
            ),
            moves: register(
                into,
                "moves",
                "Nodes served another environment than before",
                Counter::default(),
            ),
            holds: register(into, "holds", "Nodes put on hold", Counter::default()),
            held_nodes: register(into, "held_nodes", "Nodes on hold now", Gauge::default()),
            pinned_nodes: register(into, "pinned_nodes", "Nodes pinned now", Gauge::default()),
            database_up: register(
                into,
                "database_up",
                "Whether this replica reaches the database",
                Gauge::default(),
            ),
            policy_version: register(
                into,
                "policy_version",
                "The version of the policy in force",
                Gauge::default(),
            ),
            registry,
        };
        // `increase()` misses the first increment of a series that did not exist before.
        for tool in ["puppet", "salt"] {
            metrics
                .stale_answers
                .get_or_create(&[("tool", tool)])
                .inc_by(0);
        }
        for reason in ["internal", "overloaded", "too_many_failures", "unavailable"] {
            metrics
                .refusals
                .get_or_create(&[("reason", reason)])
                .inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    pub fn answered(&self, tool: &'static str, source: &'static str, stale: bool) {
        self.answers
            .get_or_create(&[("tool", tool), ("source", source)])
            .inc();
        if stale {
            self.stale_answers.get_or_create(&[("tool", tool)]).inc();
        }
    }

    pub fn reported(&self, outcome: &'static str) {
        self.reports.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn recorded(&self, kind: &'static str) {
        self.events.get_or_create(&[("kind", kind)]).inc();
    }

    pub fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn took(&self, kind: &'static str, time: std::time::Duration) {
        self.latency
            .get_or_create(&[("kind", kind)])
            .observe(time.as_secs_f64());
    }

    pub fn pool(&self, pool: &'static str, open: u32, idle: usize) {
        let idle = i64::try_from(idle).unwrap_or_default();
        self.connections
            .get_or_create(&[("pool", pool), ("state", "idle")])
            .set(idle);
        self.connections
            .get_or_create(&[("pool", pool), ("state", "busy")])
            .set(i64::from(open) - idle);
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
