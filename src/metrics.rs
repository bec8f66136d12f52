//! Prometheus metrics. No label names a node, so their number does not grow with the fleet.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// Declares each metric once, as `field: Type = "name", "help";`. One without a default also gives its start.
macro_rules! metrics {
    (@start) => { Default::default() };
    (@start $start:expr) => { $start };
    ($($visibility:vis $field:ident: $type:ty = $name:literal, $help:literal $(, $start:expr)?;)+) => {
        pub struct Metrics {
            registry: Registry,
            $($visibility $field: $type,)+
        }

        fn registered() -> Metrics {
            let mut registry = Registry::with_prefix("holdfast");
            $(
                let $field: $type = metrics!(@start $($start)?);
                registry.register($name, $help, $field.clone());
            )+
            Metrics { registry, $($field,)+ }
        }
    };
}

metrics! {
    answers: Family<Labels<2>, Counter> = "answers", "Answers served, by tool and source";
    stale_answers: Family<Labels<1>, Counter> = "stale_answers", "Answers served from memory while the database was down";
    reports: Family<Labels<1>, Counter> = "reports", "Fact reports by outcome; all but `stored` were ignored";
    events: Family<Labels<1>, Counter> = "events", "Audit events written, by kind";
    refusals: Family<Labels<1>, Counter> = "refusals", "Requests that were refused or failed, by reason";
    abandoned: Family<Labels<1>, Counter> = "abandoned_requests", "Requests whose caller left before the reply, by kind";
    connections: Family<Labels<2>, Gauge> = "pool_connections", "Database connections, by pool and state";
    latency: Family<Labels<1>, Histogram, fn() -> Histogram> = "request_duration_seconds", "Time to answer, by kind of request",
        Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.000_25, 2.0, 16))) as fn() -> _);
    runs: Family<Labels<2>, Counter> = "runs", "Results of agents' runs, by tool and outcome";
    needless_restarts: Counter = "needless_restarts", "Agents' restarts with no change behind them";
    nodes: Family<Labels<1>, Gauge> = "nodes", "Nodes now, by status";
    warned_nodes: Family<Labels<1>, Gauge> = "warned_nodes", "Nodes that have a warning now, by warning";
    rollouts: Family<Labels<1>, Gauge> = "rollouts", "Roll-outs now, by state";
    webhook_failures: Family<[(&'static str, String); 1], Gauge> = "webhook_failures", "Failed attempts since each webhook's last delivery";
    pub moves: Counter = "moves", "Nodes served another environment than before";
    pub holds: Counter = "holds", "Nodes put on hold";
    pub held_nodes: Gauge = "held_nodes", "Nodes on hold now";
    pub pinned_nodes: Gauge = "pinned_nodes", "Nodes pinned now";
    pub database_up: Gauge = "database_up", "Whether this replica can read and write the database";
    pub(crate) database_readable: Gauge = "database_readable", "Whether this replica can read the database";
    pub policy_version: Gauge = "policy_version", "The version of the policy in force";
    pub(crate) oldest_format: Gauge = "oldest_format", "The oldest stored format among the connected replicas";
}

impl Default for Metrics {
    fn default() -> Self {
        let metrics = registered();
        // `increase()` misses the first increment of a series that did not exist before.
        for tool in ["puppet", "salt"] {
            drop(metrics.stale_answers.get_or_create(&[("tool", tool)]));
            for outcome in ["ok", "failed", "compile_failed"] {
                drop(
                    metrics
                        .runs
                        .get_or_create(&[("tool", tool), ("outcome", outcome)]),
                );
            }
        }
        for reason in ["internal", "overloaded", "too_many_failures", "unavailable"] {
            drop(metrics.refusals.get_or_create(&[("reason", reason)]));
        }
        for kind in ["classify", "report"] {
            drop(metrics.abandoned.get_or_create(&[("kind", kind)]));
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

    pub(crate) fn ran(&self, tool: &'static str, outcome: &'static str, needless_restarts: u32) {
        self.runs
            .get_or_create(&[("tool", tool), ("outcome", outcome)])
            .inc();
        self.needless_restarts.inc_by(needless_restarts.into());
    }

    pub(crate) fn nodes_with(&self, status: &'static str, count: u64) {
        self.nodes
            .get_or_create(&[("status", status)])
            .set(count.cast_signed());
    }

    pub(crate) fn rollouts_in(&self, state: &'static str, count: usize) {
        self.rollouts
            .get_or_create(&[("state", state)])
            .set(i64::try_from(count).unwrap_or_default());
    }

    /// Replaces all series, so that a webhook which was removed leaves none behind.
    pub(crate) fn webhooks(&self, failures: impl Iterator<Item = (String, i32)>) {
        self.webhook_failures.clear();
        for (name, count) in failures {
            self.webhook_failures
                .get_or_create(&[("webhook", name)])
                .set(count.into());
        }
    }

    pub(crate) fn warned(&self, warning: &'static str, count: u64) {
        self.warned_nodes
            .get_or_create(&[("warning", warning)])
            .set(count.cast_signed());
    }

    pub fn recorded(&self, kind: &'static str) {
        self.events.get_or_create(&[("kind", kind)]).inc();
    }

    pub fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn abandoned(&self, kind: &'static str) {
        self.abandoned.get_or_create(&[("kind", kind)]).inc();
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
