//! Runs the hold rule against a model of the Puppet agent, for every mapping of up to five environments.

use serde_json::json;

use super::*;
use crate::engine::cause::FactChange;

const CATALOG_REQUESTS: usize = 5;

fn environment(index: usize) -> EnvName {
    format!("e{index}").parse().unwrap()
}

/// A node whose facts, gathered in environment `i`, select `mapping[i]`.
#[derive(Clone)]
struct World {
    mapping: Vec<usize>,
    course: Course,
    /// Whether reports carry `collected_in` and `run`, as the terminus's do and `enc`'s do not.
    native: bool,
    now: DateTime<Utc>,
    runs: u32,
    gathered_in: usize,
    served: usize,
}

impl World {
    fn new(mapping: &[usize], settled: usize, native: bool) -> Self {
        let course = Course::settled_in(environment(settled));
        Self {
            mapping: mapping.to_vec(),
            course,
            native,
            now: DateTime::UNIX_EPOCH,
            runs: 0,
            gathered_in: settled,
            served: settled,
        }
    }

    fn current(&self) -> usize {
        self.course.current().as_str()[1..].parse().unwrap()
    }

    fn report(&mut self, from: usize) -> usize {
        self.now += TimeDelta::seconds(10);
        self.course.observe(Sighting {
            here: environment(if self.native { from } else { self.served }),
            selects: environment(self.mapping[from]),
            run: self.native.then(|| self.runs.to_string()),
            at: self.now,
            changed: vec![FactChange {
                path: "facts.tier".to_owned(),
                old: json!(self.gathered_in),
                new: json!(from),
            }],
            groups: BTreeSet::new(),
        });
        (self.gathered_in, self.served) = (from, self.current());
        self.served
    }

    /// A pin to `place` under which the agent runs once, and its end.
    fn pin_for_a_run(&mut self, place: usize) {
        (self.gathered_in, self.served) = (place, place);
        self.course.selected = environment(self.mapping[place]);
        self.course.begin_anew();
    }

    /// One agent run: where it got its catalog and after how many restarts, or nothing if it gave up.
    fn run(&mut self, mut agent: usize) -> Option<(usize, usize)> {
        self.now += TimeDelta::minutes(30);
        self.runs += 1;
        (0..CATALOG_REQUESTS).find_map(|restarts| {
            let answer = self.report(agent);
            (std::mem::replace(&mut agent, answer) == answer).then_some((answer, restarts))
        })
    }

    fn assert_stays_in(&mut self, place: usize) {
        for _ in 0..3 {
            assert_eq!(self.run(place), Some((place, 0)), "{:?}", self.mapping);
        }
    }
}

/// Calls `check` with every mapping and every environment that the agent may start in. The node is settled
/// in environment 0, which loses no case, since the names are arbitrary.
fn for_every_case(check: impl Fn(&[usize], usize)) {
    for size in 1..=5_usize {
        for code in 0..size.pow(size as u32) {
            let mapping: Vec<usize> = (0..size)
                .map(|place| code / size.pow(place as u32) % size)
                .collect();
            (0..size).for_each(|start| check(&mapping, start));
        }
    }
}

#[test]
fn with_collected_in_every_run_ends_and_later_runs_never_move() {
    for_every_case(|mapping, start| {
        let mut world = World::new(mapping, 0, true);
        let (place, _) = world
            .run(start)
            .unwrap_or_else(|| panic!("{mapping:?} from {start}"));
        assert_eq!(
            world.course.hold.is_some(),
            mapping[place] != place,
            "{mapping:?} from {start}"
        );
        world.assert_stays_in(place);
        for other in 0..mapping.len() {
            assert!(
                world.run(other).is_some(),
                "{mapping:?} from {start}, then {other}"
            );
        }
    });
}

#[test]
fn without_collected_in_only_a_run_that_starts_elsewhere_may_abort_and_only_once() {
    for_every_case(|mapping, start| {
        let mut world = World::new(mapping, 0, false);
        let first = world.run(start);
        assert!(first.is_some() || start != 0, "{mapping:?}");
        let (place, _) = first
            .or_else(|| world.run(world.current()))
            .unwrap_or_else(|| panic!("{mapping:?} from {start}"));
        world.assert_stays_in(place);
    });
}

#[test]
fn after_a_pin_the_next_run_ends_and_a_loop_is_held_where_the_node_was_before() {
    for_every_case(|mapping, pinned| {
        for native in [true, false] {
            let case = format!("{mapping:?} pinned to {pinned}");
            let mut world = World::new(mapping, 0, native);
            let (before, _) = world.run(0).unwrap();

            let mut unused = world.clone();
            unused.course.begin_anew();
            unused.assert_stays_in(before);

            world.pin_for_a_run(pinned);
            let (after, _) = world.run(pinned).unwrap_or_else(|| panic!("{case}"));
            assert!(mapping[after] == after || after == before, "{case}");
            world.assert_stays_in(after);
        }
    });
}

#[test]
fn a_real_change_and_a_change_back_each_pass_at_once() {
    for native in [true, false] {
        let mut world = World::new(&[0, 0], 0, native);
        for target in [1, 0, 1, 0] {
            world.mapping = vec![target; 2];
            assert_eq!(world.run(1 - target), Some((target, 1)));
            assert_eq!(world.course.hold, None);
        }
    }
}

#[test]
fn a_lost_restart_does_not_trap_the_node() {
    let mut world = World::new(&[1, 1], 0, true);
    assert_eq!(world.report(0), 1);
    world.mapping = vec![0, 0];
    assert_eq!(world.run(1), Some((0, 1)));
}

#[test]
fn a_hold_names_the_values_and_returns_to_the_same_place_after_release() {
    let mut world = World::new(&[1, 0], 0, true);
    assert_eq!(world.run(0), Some((0, 2)));
    let hold = world.course.release().unwrap();
    assert_eq!(json!(hold.facts), json!({"facts.tier": {"e0": 0, "e1": 1}}));
    assert_eq!(json!(hold.refused), json!(["e1"]));
    assert_eq!(world.run(1).map(|(place, _)| place), Some(0));
    assert!(world.course.hold.is_some());
}
