//! Roll-outs, judged by the runs of made-up agents. `tests/e2e` has real agents, and a large simulation.

mod credit;
mod editing;
mod judging;
mod steering;

use serde_json::{Value, json};

use crate::harness::{Server, eventually};

/// A group `new` that sends its nodes to `canary`, on these terms.
fn policy(terms: &str) -> String {
    format!("groups: [{{name: new, environment: canary, rollout: {{soak: 0s, {terms}}}}}]")
}

/// Twelve nodes that have each run well once, with their places in the group `new`.
struct Fleet {
    server: Server,
    /// Lowest first.
    places: Vec<(f64, String)>,
}

impl std::ops::Deref for Fleet {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Fleet {
    fn new() -> Self {
        let document = b"groups: [{name: new}]";
        let policy = holdfast::formats::policy::read(document).unwrap().policy;
        let place = |name: String| {
            (
                policy.groups()[0].rollout_position(&name.parse().unwrap()),
                name,
            )
        };
        let all = (0..).map(|number| place(format!("n{number}")));
        // Three in each quarter, and none below 1.
        let quarter = |start: f64| {
            all.clone()
                .filter(move |it| (start + 1.0..start + 25.0).contains(&it.0))
                .take(3)
        };
        let mut places = Vec::from_iter([0.0, 25.0, 50.0, 75.0].into_iter().flat_map(quarter));
        places.sort_by(|one, other| one.0.total_cmp(&other.0));
        let fleet = Self {
            server: Server::start(),
            places,
        };
        fleet.run_all(0..12, "ok");
        fleet
    }

    fn with(terms: &str) -> Self {
        let fleet = Self::new();
        fleet.apply(&policy(terms));
        fleet
    }

    fn name(&self, rank: usize) -> &str {
        &self.places[rank].1
    }

    fn environment(&self, rank: usize) -> String {
        self.ask(self.name(rank)).ok()["environment"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The node asks, and reports this outcome.
    fn run(&self, rank: usize, outcome: &str) {
        let result = json!({"outcome": outcome, "environment": self.environment(rank)});
        self.ran(self.name(rank), result).ok();
    }

    fn run_all(&self, ranks: std::ops::Range<usize>, outcome: &str) {
        ranks.for_each(|rank| self.run(rank, outcome));
    }

    /// The ranks of the nodes that would get `canary`. Looking serves none.
    fn in_canary(&self) -> Vec<usize> {
        let is_in = |rank: &usize| self.node(self.name(*rank))["environment"] == "canary";
        (0..12).filter(is_in).collect()
    }

    fn status(&self) -> Value {
        self.get("/api/v1/rollouts/new").ok()
    }

    /// Such as `running 25`.
    fn standing(&self) -> String {
        let listed = &self.get("/api/v1/rollouts").ok()["items"][0];
        format!(
            "{} {}",
            listed["state"].as_str().unwrap(),
            listed["percent"].as_f64().unwrap()
        )
    }

    #[track_caller]
    fn comes_to(&self, standing: &str) {
        eventually(standing, || (self.standing() == standing).then_some(()));
    }

    /// Asserts that the status names this, which it does only if the job would not advance.
    #[track_caller]
    fn waits_for(&self, words: &str) {
        let status = self.status();
        assert!(
            status["waiting_for"].to_string().contains(words),
            "{status}"
        );
    }

    fn steer(&self, command: &str) -> crate::harness::Reply {
        self.send("POST", &format!("/api/v1/rollouts/new/{command}"), &[], "")
    }
}
