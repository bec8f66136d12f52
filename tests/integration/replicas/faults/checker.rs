//! Checks a recorded history against the promises.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::Value;

/// No replica in a trial is without its database for longer, counting the time to reconnect.
const LONGEST_OUTAGE: Duration = Duration::from_secs(20);
const ANSWER_BOUND: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Register {
    Policy,
    Pin(usize),
    Facts(usize),
}

#[derive(Debug, Clone)]
pub struct Write {
    pub register: Register,
    pub value: Option<String>,
    pub began: Instant,
    pub acknowledged: Option<Instant>,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub node: usize,
    pub began: Instant,
    pub ended: Instant,
    pub environment: String,
    pub policy: String,
    pub source: String,
    pub is_stale: bool,
}

#[derive(Default)]
pub struct History {
    /// Each register has one writer, so its writes are in order.
    pub writes: Vec<Write>,
    pub answers: Vec<Answer>,
    pub failures: usize,
    /// In order, each node with the environment that its compiler went by, if a replica gave it one.
    pub catalogs: Vec<(usize, Option<String>)>,
    /// Health checks, which need no database. Their lengths show when the machine itself was too busy.
    pub stalls: Vec<Range<Instant>>,
}

impl History {
    pub fn summary(&self) -> String {
        let stale: Vec<Duration> = self
            .answers
            .iter()
            .filter(|answer| answer.is_stale)
            .map(|answer| answer.ended - answer.began)
            .collect();
        let acknowledged = self
            .writes
            .iter()
            .filter(|write| write.acknowledged.is_some())
            .count();
        format!(
            "{} answers ({} stale, the slowest in {:?}), {} failed requests, {} writes ({acknowledged} acknowledged)",
            self.answers.len(),
            stale.len(),
            stale.iter().max().copied().unwrap_or_default(),
            self.failures,
            self.writes.len()
        )
    }
}

#[derive(Debug)]
#[expect(dead_code, reason = "the contents are for the failure's message")]
pub enum Violation {
    LostWrite(Write),
    OutdatedAnswer(Answer),
    MadeUpAnswer(Answer),
    UnrecordedMove(String),
    SlowAnswer(Duration, Answer),
    OlderEnvironment {
        node: usize,
        was: String,
        is: Option<String>,
        /// The node's answers from the first that named the newer environment.
        answers: Vec<Answer>,
    },
}

/// Whether a read from `since` to `until` may see `value`: it was written by then, and not surely replaced before.
/// A write that was never acknowledged may land at any later time.
fn may_see(writes: &[&Write], value: Option<&str>, since: Instant, until: Instant) -> bool {
    let begun = &writes[..writes.partition_point(|write| write.began < until)];
    let last_sure = begun
        .iter()
        .rposition(|write| write.acknowledged.is_some_and(|at| at < since))
        .unwrap_or(0);
    let has_value = |write: &&Write| write.value.as_deref() == value;
    let may_be_late = |write: &&&Write| write.acknowledged.is_none();
    begun[last_sure..].iter().any(has_value)
        || begun[..last_sure]
            .iter()
            .rev()
            .take_while(|write| write.began + LONGEST_OUTAGE > since)
            .filter(may_be_late)
            .any(has_value)
}

fn check_moves(events: &[Value], violations: &mut Vec<Violation>) -> HashSet<(String, String)> {
    let (mut places, mut visited) = (HashMap::new(), HashSet::new());
    for event in events.iter().filter(|event| event["kind"] == "node.moved") {
        let (node, to) = (
            event["node"].as_str().unwrap(),
            event["to"].as_str().unwrap(),
        );
        let causes: &[&str] = if to.starts_with("pin") {
            &["pin.set"]
        } else {
            &["facts", "pin.removed"]
        };
        if places.insert(node, to) != event["from"].as_str()
            || !causes.contains(&event["cause"].as_str().unwrap_or_default())
        {
            violations.push(Violation::UnrecordedMove(event.to_string()));
        }
        visited.insert((node.to_owned(), to.to_owned()));
    }
    visited
}

/// A node's catalogs must follow its recorded moves, and never step back.
fn check_catalogs(history: &History, events: &[Value], violations: &mut Vec<Violation>) {
    let mut ahead: HashMap<String, Vec<&str>> = HashMap::new();
    for event in events.iter().rev().filter(|it| it["kind"] == "node.moved") {
        let node = event["node"].as_str().unwrap().to_owned();
        ahead
            .entry(node)
            .or_default()
            .push(event["to"].as_str().unwrap());
    }
    for (node, environment) in &history.catalogs {
        let moves = ahead.entry(format!("n{node}")).or_default();
        match moves
            .iter()
            .rposition(|to| Some(*to) == environment.as_deref())
        {
            Some(place) => moves.truncate(place + 1),
            None => {
                let was = moves.last().unwrap_or(&"").to_string();
                let own = history.answers.iter().filter(|it| it.node == *node);
                let since = own.skip_while(|it| it.environment != was);
                violations.push(Violation::OlderEnvironment {
                    node: *node,
                    answers: since.take(20).cloned().collect(),
                    was,
                    is: environment.clone(),
                })
            }
        }
    }
}

/// The time that the machine stalled does not count, so the bound holds beside other tests too.
fn check_times(history: &History, violations: &mut Vec<Violation>) {
    for answer in &history.answers {
        let took = answer.ended - answer.began;
        let stalls = history
            .stalls
            .iter()
            .filter(|it| it.start < answer.ended && it.end > answer.began);
        if took > ANSWER_BOUND
            && took
                > ANSWER_BOUND + 2 * stalls.map(|it| it.end - it.start).max().unwrap_or_default()
        {
            violations.push(Violation::SlowAnswer(took, answer.clone()));
        }
    }
}

pub fn check(history: &History, events: &[Value]) -> Vec<Violation> {
    let mut violations = Vec::new();
    let visited = check_moves(events, &mut violations);
    check_catalogs(history, events, &mut violations);
    check_times(history, &mut violations);
    let pins: HashSet<_> = events
        .iter()
        .filter(|event| event["kind"] == "pin.set")
        .filter_map(|event| event["to"].as_str())
        .collect();
    let mut registers: HashMap<Register, Vec<&Write>> = HashMap::new();
    for write in &history.writes {
        registers.entry(write.register).or_default().push(write);
        let is_pin = matches!(write.register, Register::Pin(_)) && write.acknowledged.is_some();
        if is_pin
            && write
                .value
                .as_deref()
                .is_some_and(|environment| !pins.contains(environment))
        {
            violations.push(Violation::LostWrite(write.clone()));
        }
    }
    for answer in &history.answers {
        let sees =
            |register, value| may_see(&registers[&register], value, answer.began, answer.ended);
        let (pin, environment) = (
            Register::Pin(answer.node),
            Some(answer.environment.as_str()),
        );
        let is_current = match answer.source.as_str() {
            "pin" => sees(pin, environment),
            "rule" => sees(pin, None) && sees(Register::Facts(answer.node), environment),
            _ => {
                violations.push(Violation::MadeUpAnswer(answer.clone()));
                continue;
            }
        };
        if !visited.contains(&(format!("n{}", answer.node), answer.environment.clone())) {
            violations.push(Violation::UnrecordedMove(format!("{answer:?}")));
        }
        let is_current = is_current && sees(Register::Policy, Some(&answer.policy));
        if !answer.is_stale && !is_current {
            violations.push(Violation::OutdatedAnswer(answer.clone()));
        }
    }
    violations
}
