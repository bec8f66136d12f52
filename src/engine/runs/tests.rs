use chrono::{DateTime, TimeDelta};
use proptest::prelude::*;

use super::health::RUNS_KEPT;
use super::*;
use crate::engine::answer_id::AnswerId;
use crate::engine::names::EnvName;
use crate::engine::node::Tool;

fn run(minute: usize, outcome: RunOutcome) -> Run {
    Run {
        tool: Tool::Puppet,
        at: DateTime::UNIX_EPOCH + TimeDelta::minutes(minute as i64),
        run: Some(minute.to_string()),
        outcome,
        served: None,
        environment: None,
        path: Vec::new(),
        restarts: 0,
        needless: false,
        changes: None,
        failures: None,
        seconds: None,
        error: Some("s3cret".to_owned()),
    }
}

/// Each run is its path, with `>` for a restart and `~` for a switch, and then perhaps `@` and what holdfast served.
/// A `!` before it means that it did not compile.
fn after(runs: &str) -> Option<Flipping> {
    let mut log = RunLog::default();
    for (minute, text) in runs.split(' ').enumerate() {
        let (text, outcome) = match text.strip_prefix('!') {
            Some(text) => (text, RunOutcome::CompileFailed),
            None => (text, RunOutcome::Ok),
        };
        let mut parts = text.split('@');
        let turns = parts.next().unwrap();
        let path: Vec<EnvName> = Vec::from_iter(turns.split(['>', '~']).flat_map(str::parse));
        let served = parts.next().map(|name| ServedAnswer {
            id: AnswerId::of(name),
            environment: name.parse().ok(),
            since: DateTime::UNIX_EPOCH,
            moved_by: None,
            changed_by: None,
        });
        let run = Run {
            restarts: turns.matches('>').count() as u32,
            path,
            ..run(minute, outcome)
        };
        log.add(run, served.as_ref(), |_, _| false).unwrap();
    }
    log.health.unwrap().flipping
}

#[test]
fn restarts_with_a_change_behind_them_are_no_flips() {
    for runs in [
        "a>b a>b",
        "a~b a~b a~b a~b",
        "a@a a>b@b b>a@a a>b@b b>a@a a>b@b",
        "a a>b b>c c>d d>e",
        "a@a !a@b a>b@b !b@a b>a@a !a@b a>b@b !b@a b>a@a",
        "a>b a>b a>b b b b",
        "a>b a>b b b b a>b a>b",
    ] {
        assert_eq!(after(runs), None, "{runs}");
    }
}

#[test]
fn the_path_tells_the_likely_cause() {
    use FlipCause::*;
    for (runs, cause) in [
        ("a>b a>b a>b", Some(NoFactsAtFirst)),
        ("a>b a>b b b a>b b b", Some(NoFactsAtFirst)),
        ("a>b !a a>b a>b !a !a !a", Some(NoFactsAtFirst)),
        (
            "b~production>b b~production>b b~production>b",
            Some(NoFactsAtFirst),
        ),
        ("b~a>b b~a>b b~a>b", Some(UploadOverwrites)),
        ("a~b>c a~b>c a~b>c", Some(UploadOverwrites)),
        ("a>b>a>b>a a>b>a>b>a a>b>a>b>a", Some(FactInOneEnvironment)),
        ("a a>b b>a a a>b b>a", Some(CompilersDisagree)),
        ("a>b@b a>b@b a>b@b", Some(StartsElsewhere)),
        ("> > >", None),
    ] {
        assert_eq!(after(runs).expect(runs).cause, cause, "{runs}");
    }
}

fn shuffled_runs() -> impl Strategy<Value = Vec<Run>> {
    let outcomes = prop::collection::vec(prop::sample::select(&RunOutcome::ALL[..]), 1..50);
    let runs = outcomes.prop_map(|all| {
        Vec::from_iter((all.into_iter().enumerate()).map(|(minute, outcome)| run(minute, outcome)))
    });
    runs.prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(15),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn neither_order_nor_repetition_changes_what_is_kept(mut runs in shuffled_runs()) {
        let mut log = RunLog::default();
        for run in &runs {
            log.add(run.clone(), None, |_, _| false);
            let before = log.clone();
            prop_assert_eq!(log.add(run.clone(), None, |_, _| false), None);
            prop_assert_eq!(&log, &before);
        }
        runs.sort_by_key(|it| std::cmp::Reverse(it.at));
        runs.truncate(RUNS_KEPT);
        prop_assert_eq!(&log.runs, &runs);
        if let Some(real) = runs.iter().find(|it| it.outcome.is_real()) {
            prop_assert_eq!(log.has(RunWarning::Failing), real.outcome.is_failure());
        }
        let failing = log.health.as_ref().and_then(|it| it.failing.as_ref());
        let good = runs.iter().find(|it| it.outcome == RunOutcome::Ok);
        if let Some((failing, good)) = failing.zip(good) {
            prop_assert!(failing.since > good.at);
        }
        prop_assert!(!serde_json::to_string(&log.health).unwrap().contains("s3cret"));
    }
}

#[test]
fn no_number_of_noop_runs_ends_a_failure() {
    let mut log = RunLog::default();
    log.add(run(0, RunOutcome::Failed), None, |_, _| false);
    for minute in 1..50 {
        log.add(run(minute, RunOutcome::Noop), None, |_, _| false);
    }
    assert!(log.has(RunWarning::Failing));
}
