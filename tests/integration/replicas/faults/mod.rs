//! Simulated agents, two compilers and an admin work against two replicas while replicas and Postgres fail.
//! The seed fixes what each of them does; how they interleave is up to the machine.
//!
//! `FAULT_SECONDS` and `FAULT_SEED` make a longer or another run.

mod checker;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use self::checker::{Answer, History, Violation, check};
use self::workers::{Fleet, policy};
use crate::harness::{Ailment, Patient, Proxy, Reply, Server, eventually};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Cut,
    Freeze,
    ForgetIdle,
    Restart,
    Limp(Ailment),
}

/// Every kind of fault in each round. The seed chooses their order, their replicas and their lengths. Returns their number.
fn cause_faults(
    random: &mut StdRng,
    duration: Duration,
    (patient, fleet): (&Patient, &Fleet),
    replicas: &mut [(Server, Proxy)],
) -> usize {
    let mut faults = vec![
        Fault::Kill,
        Fault::Cut,
        Fault::Freeze,
        Fault::ForgetIdle,
        Fault::Restart,
    ];
    faults.extend(Ailment::ALL.map(Fault::Limp));
    let (end, mut count) = (Instant::now() + duration, 0);
    while count == 0 || Instant::now() < end {
        faults.shuffle(random);
        for fault in &faults {
            let (server, proxy) = &mut replicas[random.random_range(0..2)];
            let mut pause =
                |millis| std::thread::sleep(Duration::from_millis(random.random_range(millis)));
            pause(300..900);
            println!("{fault:?} at {:?}", Instant::now());
            match fault {
                Fault::Kill => {
                    server.kill();
                    pause(0..500);
                    server.restart();
                }
                Fault::Cut => {
                    proxy.cut();
                    pause(300..1500);
                }
                Fault::Freeze => {
                    proxy.freeze();
                    pause(2100..2600);
                }
                Fault::ForgetIdle => {
                    proxy.forget_idle();
                    pause(300..600);
                }
                Fault::Restart => {
                    patient.database.stop();
                    pause(0..800);
                    patient.database.start();
                }
                Fault::Limp(ailment) => patient.suffer(*ailment, || pause(2100..3000)),
            }
            proxy.heal();
            // One fault at a time: a replica that is still cut off cannot know what the other has served.
            for (server, _) in replicas.iter() {
                let is_fresh =
                    |it: &Reply| it.status == 200 && it.header("holdfast-stale").is_none();
                eventually("recovery", || {
                    Some(server.get("/node/n0/last")).filter(is_fresh)
                });
            }
            // Nor may a compiler meet one fault at the first replica, and the next at the second.
            fleet.settle();
        }
        count += faults.len();
    }
    count
}

/// Runs the fleet around `disturb`, and checks the recorded history.
fn trial(
    disturb: impl FnOnce(&mut StdRng, (&Patient, &Fleet), &mut [(Server, Proxy)]) -> usize,
    sabotage: &str,
) -> Vec<Violation> {
    let (seed, patient) = (setting("FAULT_SEED", 8144), Patient::new());
    let mut replicas = [patient.replica(), patient.replica()];
    replicas[0].0.apply(&policy(0));
    patient.database.sql(sabotage).unwrap();
    let (fleet, stop) = (
        Fleet::new(replicas.each_ref().map(|(server, _)| (**server).clone())),
        AtomicBool::new(false),
    );
    let faults = std::thread::scope(|scope| {
        fleet.spawn(scope, seed, &stop);
        // A panic must stop the workers too, or the scope would wait for them for ever.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            disturb(
                &mut StdRng::seed_from_u64(seed),
                (&patient, &fleet),
                &mut replicas,
            )
        }));
        stop.store(true, Ordering::Relaxed);
        outcome.unwrap()
    });
    for (server, _) in &replicas {
        eventually("recovery", || {
            (server.get("/readyz").status == 200).then_some(())
        });
    }
    let history = fleet.finish();
    let mut events = replicas[0].0.events("");
    while let more @ [_, ..] = replicas[0]
        .0
        .events(&format!("cursor={}", events.last().unwrap()["id"]))
        .as_slice()
    {
        events.extend_from_slice(more);
    }
    println!(
        "seed {seed}: {faults} faults, {}, {} events",
        history.summary(),
        events.len()
    );
    assert!(
        faults == 0 || history.answers.iter().any(|answer| answer.is_stale),
        "no fault was felt"
    );
    check(&history, &events)
}

#[test]
fn the_promises_hold_through_dead_and_half_alive_replicas_and_databases() {
    let duration = Duration::from_secs(setting("FAULT_SECONDS", 15));
    let violations = trial(
        |random, system, replicas| cause_faults(random, duration, system, replicas),
        "SELECT 1",
    );
    assert!(
        violations.is_empty(),
        "{} violations, the first being {:?}",
        violations.len(),
        violations.first()
    );
}

/// Breaks the running system through its schema, so that the product needs no switch for faults.
fn assert_caught(trigger: &str, body: &str, expected: fn(&Violation) -> bool) {
    let sabotage = format!(
        "CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NEW; END $$;
         CREATE TRIGGER sabotage {trigger} FOR EACH ROW EXECUTE FUNCTION sabotage()"
    );
    let until_well_under_way =
        |_: &mut StdRng, (patient, _): (&Patient, &Fleet), _: &mut [(Server, Proxy)]| {
            eventually("enough writes", || {
                (patient
                    .database
                    .sql("SELECT count(*) > 20 FROM events WHERE kind = 'pin.set'")
                    .unwrap()
                    == ["t"])
                .then_some(0)
            })
        };
    let violations = trial(until_well_under_way, &sabotage);
    assert!(violations.iter().any(expected), "{violations:?}");
}

#[test]
fn the_checker_catches_replicas_that_do_not_hear_of_pins() {
    let body = "IF NEW.pinned THEN NEW.revision := OLD.revision; END IF;";
    assert_caught("BEFORE UPDATE ON nodes", body, |violation| {
        matches!(violation, Violation::OutdatedAnswer(_))
    });
}

#[test]
fn the_checker_catches_lost_writes_and_missing_events() {
    let body =
        "IF NEW.kind IN ('pin.set', 'node.moved') AND NEW.id % 3 = 0 THEN RETURN NULL; END IF;";
    assert_caught("BEFORE INSERT ON events", body, |violation| {
        matches!(
            violation,
            Violation::LostWrite(_) | Violation::UnrecordedMove(_)
        )
    });
}

#[test]
fn the_checker_catches_a_slow_answer_and_a_step_back() {
    let moves = ["a", "b"].map(|to| json!({"kind": "node.moved", "node": "n0", "to": to}));
    let mut history = History::default();
    history
        .catalogs
        .extend(["a", "b", "a"].map(|it| (0, Some(it.to_owned()))));
    let began = Instant::now();
    history.answers.push(Answer {
        node: 0,
        began,
        ended: began + Duration::from_millis(2050),
        environment: "a".to_owned(),
        policy: String::new(),
        source: "default".to_owned(),
        is_stale: true,
    });
    let found = format!("{:?}", check(&history, &moves));
    assert!(
        found.contains("SlowAnswer") && found.contains(r#"was: "b", is: Some("a")"#),
        "{found}"
    );
}
