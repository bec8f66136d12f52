//! Simulated agents, two compilers and an admin work against two replicas while replicas and Postgres fail.
//! The seed fixes what each of them does; how they interleave is up to the machine.
//!
//! `FAULT_SECONDS` and `FAULT_SEED` make a longer or another run.

mod checker;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::checker::{Violation, check};
use self::workers::{Fleet, policy};
use crate::harness::{Database, Proxy, Server, eventually};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Each kind of fault in turn, on a replica and for a time that the seed chooses. Returns their number.
fn cause_faults(
    random: &mut StdRng,
    duration: Duration,
    database: &Database,
    replicas: &mut [(Server, Proxy)],
) -> usize {
    let (end, mut count) = (Instant::now() + duration, 0);
    let pause = |random: &mut StdRng, millis: std::ops::Range<u64>| {
        std::thread::sleep(Duration::from_millis(random.random_range(millis)))
    };
    while count < 4 || Instant::now() < end {
        pause(random, 500..1500);
        let (server, proxy) = &mut replicas[random.random_range(0..2)];
        match count % 4 {
            0 => {
                server.kill();
                pause(random, 0..500);
                server.restart();
            }
            1 => {
                proxy.cut();
                pause(random, 300..1500);
            }
            2 => {
                proxy.freeze();
                pause(random, 1800..2500);
            }
            _ => {
                database.stop();
                pause(random, 0..800);
                database.start();
            }
        }
        proxy.heal();
        count += 1;
    }
    count
}

/// Runs the fleet around `disturb`, and checks the recorded history.
fn trial(
    disturb: impl FnOnce(&mut StdRng, &Database, &mut [(Server, Proxy)]) -> usize,
    sabotage: &str,
) -> Vec<Violation> {
    let (seed, database) = (setting("FAULT_SEED", 8144), Database::alone());
    let mut replicas = [(); 2].map(|()| {
        let proxy = Proxy::to(&database);
        (
            Server::on(&database, &[("HOLDFAST_DATABASE_URL", &proxy.url)]),
            proxy,
        )
    });
    replicas[0].0.apply(&policy(0));
    database.sql(sabotage).unwrap();
    let (fleet, stop) = (
        Fleet::new(replicas.each_ref().map(|(server, _)| (**server).clone())),
        AtomicBool::new(false),
    );
    let faults = std::thread::scope(|scope| {
        fleet.spawn(scope, seed, &stop);
        // A panic must stop the workers too, or the scope would wait for them for ever.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            disturb(&mut StdRng::seed_from_u64(seed), &database, &mut replicas)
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
fn the_promises_hold_through_kills_restarts_cuts_and_freezes() {
    let duration = Duration::from_secs(setting("FAULT_SECONDS", 15));
    let violations = trial(
        |random, database, replicas| cause_faults(random, duration, database, replicas),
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
    let until_well_under_way = |_: &mut StdRng, database: &Database, _: &mut [(Server, Proxy)]| {
        eventually("enough writes", || {
            (database
                .sql("SELECT count(*) > 40 FROM events WHERE kind = 'pin.set'")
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
