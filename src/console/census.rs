//! The figures of the overview and of the environments. Each is a rule, which is both counted and linked to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::fields::{Fields, equals};
use super::parts::Figure;
use crate::engine::names::NodeName;
use crate::service::nodes::search::{self, Tallies};
use crate::service::{Permit, Read, Result};
use crate::wire::policy::Tally;

pub const LIVING: &str = r#"status != "destroyed""#;
/// A count that takes longer is kept, so that not every visit reads a large fleet.
const SLOW: Duration = Duration::from_secs(1);
const KEPT_FOR: Duration = Duration::from_secs(120);

macro_rules! measures {
    ($($name:ident = $rule:literal,)+) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Measure { $($name,)+ }

        const RULES: &[&str] = &[$($rule,)+];
    };
}

measures! {
    Nodes = "",
    ByRule = r#"source = "rule""#,
    Assigned = r#"source = "assignment""#,
    Pinned = "pin.environment is not null",
    Frozen = r#"source = "freeze""#,
    Moving = "served != environment",
    Healthy = r#"run.outcome = "ok" and not warning in ["failing", "flipping", "strayed"]"#,
    Failing = r#"warning = "failing""#,
    Flipping = r#"warning = "flipping""#,
    Strayed = r#"warning = "strayed""#,
    Held = r#"warning = "held""#,
    Undeployed = r#"warning = "undeployed""#,
    UnknownClass = r#"warning = "unknown_class""#,
    WithoutFacts = r#"warning = "no_facts""#,
    Silent = r#"status = "silent""#,
    ExpiringPins = r#"pin.ends < "in 1d""#,
    OldPins = r#"pin.since < "7d""#,
}

fn among_living(rule: &str) -> String {
    match rule {
        "" => LIVING.to_owned(),
        rule => format!("{rule} and {LIVING}"),
    }
}

pub struct Census {
    tallies: Tallies,
    /// Set if it is kept for later visits.
    pub taken_at: Option<DateTime<Utc>>,
}

/// The last census, if that was slow. It has no sensitive value, so all visitors share it.
#[derive(Default)]
pub struct KeptCensus(tokio::sync::Mutex<Option<(Instant, Arc<Census>)>>);

impl KeptCensus {
    pub async fn get(&self, permit: &Permit<Read>, fields: &Fields) -> Result<Arc<Census>> {
        let asked = Instant::now();
        let mut kept = self.0.lock().await;
        let is_usable =
            |at: &Instant| *at > asked || (at.elapsed() < KEPT_FOR && !fields.has("count"));
        if let Some((_, census)) = kept.as_ref().filter(|(at, _)| is_usable(at)) {
            return Ok(census.clone());
        }
        let (began, rules) = (
            Instant::now(),
            RULES.iter().map(|it| among_living(it)).collect(),
        );
        let tallies = search::tally(permit, rules, Some("environment"))
            .await?
            .into_inner();
        let is_kept = began.elapsed() > SLOW && !Fields::default().may_count(permit).await?;
        let census = Arc::new(Census {
            tallies,
            taken_at: is_kept.then(|| permit.now()),
        });
        *kept = is_kept.then(|| (Instant::now(), census.clone()));
        Ok(census)
    }
}

impl Census {
    /// The environments that nodes would get: those with bad runs first, and then the largest. No environment is the empty name.
    pub fn environments(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.tallies.by_value.keys().map(String::as_str));
        names.sort_by_key(|name| {
            let count = |measure| self.tally(measure, Some(name)).map_or(0, |it| it.count);
            let troubles = [Measure::Failing, Measure::Flipping, Measure::Strayed].map(count);
            std::cmp::Reverse((troubles != [0; 3], count(Measure::Nodes)))
        });
        names
    }

    fn tally(&self, measure: Measure, environment: Option<&str>) -> Option<&Tally> {
        let all = environment.map_or(Some(&self.tallies.total), |it| {
            self.tallies.by_value.get(it)
        });
        all?.get(measure as usize)
    }

    pub fn figure(&self, measure: Measure, environment: Option<&str>) -> Figure {
        let place = environment.map(|name| match name {
            "" => "environment is null and ".to_owned(),
            name => equals("environment", name) + " and ",
        });
        let rule = place.unwrap_or_default() + &among_living(RULES[measure as usize]);
        Figure::of(
            &rule,
            self.tally(measure, environment).map_or(0, |it| it.count),
        )
    }

    pub fn examples(&self, measure: Measure, environment: Option<&str>) -> &[NodeName] {
        self.tally(measure, environment)
            .map_or(&[], |it| &it.examples)
    }
}
