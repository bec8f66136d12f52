//! The decision and the steps, for any terms and any evidence.

use chrono::{DateTime, TimeDelta, Utc};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::decision::{Evidence, Verdict, Wait, decide};
use super::progress::{Progress, RolloutCommand, RolloutState};
use super::terms::Rollout;
use crate::engine::cause::Signature;

fn at(minutes: i64) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + TimeDelta::minutes(minutes)
}

fn by(minutes: i64) -> Signature {
    Signature {
        actor: "ann".to_owned(),
        at: at(minutes),
        reason: None,
    }
}

fn terms(terms: serde_json::Value) -> Rollout {
    serde_json::from_value(terms).unwrap()
}

fn any_terms() -> impl Strategy<Value = Rollout> {
    let steps = prop::collection::btree_set(1..=100_u8, 1..6);
    (steps, 0..=100_u8, 0..3_u8, prop::bool::ANY).prop_map(|(steps, quorum, most, rolls_back)| {
        let how = if rolls_back { "roll_back" } else { "halt" };
        terms(json!({"steps": steps, "quorum": quorum, "max_failures": most, "on_failure": how}))
    })
}

fn any_evidence() -> impl Strategy<Value = Evidence> {
    [0..4_u64, 0..4, 0..4, 0..4, 0..4].prop_map(|[passed, awaited, excused, others, failed]| {
        Evidence {
            total: passed + awaited + excused + others,
            nodes: passed + awaited + excused,
            live: passed + awaited,
            passed,
            failed,
        }
    })
}

#[test]
fn a_step_needs_its_soak_and_its_quorum_rounded_up() {
    let terms = terms(json!({"steps": [10, 100]}));
    let progress = Progress::begin(&terms, 0.0, &by(0));
    let verdict = |minutes, live, passed| {
        let evidence = Evidence {
            total: 100,
            nodes: 20,
            live,
            passed,
            failed: 0,
        };
        decide(&terms, &progress, &evidence, at(minutes))
    };
    assert_eq!(verdict(59, 10, 10), Verdict::Wait(Wait::Soak(at(60))));
    assert_eq!(verdict(60, 10, 8), Verdict::Advance);
    assert_eq!(verdict(60, 11, 8), Verdict::Wait(Wait::Runs));
    assert_eq!(verdict(9999, 0, 0), Verdict::Wait(Wait::Runs));
}

#[test]
fn terms_that_could_not_work_are_refused_by_name() {
    for (wrong, words) in [
        (json!({"steps": []}), "`steps` must list"),
        (json!({"steps": [10, 10]}), "must rise"),
        (json!({"steps": [0, 10]}), "must rise"),
        (json!({"steps": [50, 101]}), "must rise"),
        (json!({"steps": [100], "quorum": 101}), "`quorum`"),
        (json!({"steps": [100], "soak": "60"}), "a number and a unit"),
        (json!({"steps": [100], "soak": "9000y"}), "up to a year"),
    ] {
        assert!(terms(wrong).check().unwrap_err().contains(words), "{words}");
    }
    assert_eq!(
        terms(json!({"steps": [0.5, 30], "soak": "0s"})).check(),
        Ok(())
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn left_alone_it_only_widens_on_evidence_and_backs_out_at_most_once(
        terms in any_terms(),
        looks in prop::collection::vec((any_evidence(), 0..90_i64), 30),
    ) {
        let (mut progress, mut now, mut shrinkings) = (Progress::begin(&terms, 0.0, &by(0)), 0, 0);
        for (evidence, minutes) in looks {
            now += minutes;
            let next = match decide(&terms, &progress, &evidence, at(now)) {
                Verdict::Wait(_) => continue,
                Verdict::Stop => progress.stopped(terms.on_failure, &by(now)),
                Verdict::Advance => {
                    let is_proven = evidence.passed > 0
                        && evidence.passed as f64 * 100.0 >= terms.quorum * evidence.live as f64
                        && at(now - 60) >= progress.soaks_from;
                    prop_assert!(is_proven || (evidence.nodes == 0 && evidence.total > 0));
                    prop_assert!(evidence.failed <= terms.max_failures.into());
                    progress.advanced(&terms, &by(now))
                }
            };
            prop_assert_eq!(progress.state, RolloutState::Running);
            shrinkings += u32::from(next.percent < progress.percent);
            progress = next;
        }
        prop_assert!(shrinkings <= 1);
    }

    #[test]
    fn no_edit_shrinks_a_share_or_resumes_what_has_stopped(
        (first, second) in (any_terms(), any_terms()),
        share in 0..=100_u8,
        commands in prop::collection::vec(0..5_usize, 0..6),
        gives_otherwise: bool,
    ) {
        use RolloutCommand::*;
        let mut progress = Progress::begin(&first, share.into(), &by(0));
        prop_assert!(progress.percent >= share.into());
        for command in commands.into_iter().map(|it| [Pause, Resume, Advance, Abort, Restart][it]) {
            progress = progress.obey(command, &first, &by(1)).unwrap_or(progress);
        }
        let edited = progress.edited(&second, gives_otherwise, &by(2));
        if progress.state == RolloutState::Complete {
            prop_assert!(edited.percent >= progress.percent);
        } else {
            prop_assert_eq!((edited.state, edited.percent), (progress.state, progress.percent));
        }
    }
}
