//! A search's rule and columns, and the values that they read of a node.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::engine::classify::Decision;
use crate::engine::code::Code;
use crate::engine::names::{NodeName, quoted};
use crate::engine::node::Tool;
use crate::engine::redact::Sensitive;
use crate::engine::rollouts::decision::{Standing, Steps};
use crate::engine::rule::{Field, Needle, Operand, Path, Root, Rule, Symbols, Usage, time_value};
use crate::engine::status::WarningKind;
use crate::engine::{oversized, weight};
use crate::kernel::ActiveRules;
use crate::kernel::rollouts::census;
use crate::kernel::scan::{Likeness, Scan, Scanned};
use crate::service::nodes::warnings::warnings;
use crate::service::{Caller, Error, Result, compute_in};
use crate::store::{NodeView, Projection};
use crate::wire::nodes::HistoryEntry;
use crate::wording::rollouts::step_name;

const MAX_COLUMNS: usize = 50;
const TOO_LARGE: &str = "(too large to load)";

#[derive(Clone)]
pub(crate) struct Query {
    rules: Arc<ActiveRules>,
    /// Loaded only if a path needs it.
    code: Arc<Code>,
    /// Likewise, by node.
    failed_rollouts: Arc<BTreeMap<String, Vec<String>>>,
    hidden: Sensitive,
    now: DateTime<Utc>,
    rule: Option<Rule>,
    /// Rules that are counted among the matches.
    further: Vec<Rule>,
    /// By slot; the rule's come first.
    paths: Vec<Path>,
    columns: Vec<usize>,
}

/// One node's value for each of a query's paths.
pub(crate) struct Found<'a>(Vec<Option<Cow<'a, Value>>>);

fn needs_classification(path: &Path) -> bool {
    matches!(
        path.root,
        Root::Environment | Root::Source | Root::Group | Root::Warning
    ) || path.field().is_some_and(Field::is_multi_valued)
}

/// Whether all nodes of a cohort have the same value there.
fn is_alike_in_cohorts(path: &Path) -> bool {
    use Root::*;
    match path.field() {
        Some(field) => field != Field::RunAt && !field.is_multi_valued(),
        None => matches!(
            path.root,
            Labels | Environment | Served | Source | Status | Warning
        ),
    }
}

impl Query {
    pub async fn parse(
        caller: &Caller,
        rules: &Arc<ActiveRules>,
        hidden: Sensitive,
        rule: Option<&str>,
        columns: Option<&str>,
    ) -> Result<Arc<Self>> {
        Self::parse_all(caller, (rules, hidden), (rule, Vec::new()), columns).await
    }

    pub async fn parse_all(
        caller: &Caller,
        (rules, hidden): (&Arc<ActiveRules>, Sensitive),
        (rule, further): (Option<&str>, Vec<String>),
        columns: Option<&str>,
    ) -> Result<Arc<Self>> {
        let now = caller.now();
        let text = rule
            .filter(|text| !text.trim().is_empty())
            .map(str::to_owned);
        let usage = Usage::Search { now };
        let turn = caller.kernel.memory.read().await;
        let parsing = compute_in(&turn, move || {
            let mut symbols = Symbols::for_search();
            let mut parse =
                |text: String| Rule::parse(&text, usage, &mut symbols).map_err(Error::from);
            let rule = text.map(&mut parse).transpose()?;
            let further = further.into_iter().map(parse).collect::<Result<_>>()?;
            Ok::<_, Error>((rule, further, symbols))
        });
        let (rule, further, mut symbols) = parsing.await??;
        drop(turn);
        // By trying patterns, a caller could read the value one character at a time.
        if let Some(path) = symbols.paths().iter().find(|path| hidden.covers(path)) {
            let detail = format!(
                "{} is sensitive, so only an admin may search by it",
                quoted(&path.to_string())
            );
            return Err(Error::forbidden(detail));
        }
        let columns = Path::parse_list(columns.unwrap_or_default(), usage)?;
        if columns.len() > MAX_COLUMNS {
            return Err(Error::invalid(format!(
                "there are more than the limit of {MAX_COLUMNS} paths"
            )));
        }
        let columns = columns.into_iter().map(|path| symbols.slot(path)).collect();
        let code = match symbols.paths().iter().any(needs_classification) {
            true => caller.kernel.code().await?,
            false => Arc::default(),
        };
        let failed_rollouts = match symbols
            .paths()
            .contains(&Path::of_field(Field::RolloutFailed))
        {
            true => caller.read().await?.failed_rollouts().await?.into(),
            false => Arc::default(),
        };
        Ok(Arc::new(Self {
            rules: rules.clone(),
            failed_rollouts,
            further,
            code,
            hidden,
            now,
            rule,
            paths: symbols.paths().to_vec(),
            columns,
        }))
    }

    pub fn without_columns(&self) -> Arc<Self> {
        let slots = self.rule.as_ref().map_or(0, |rule| rule.slots().len());
        Arc::new(Self {
            paths: self.paths.iter().take(slots).cloned().collect(),
            columns: Vec::new(),
            ..self.clone()
        })
    }

    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    fn is_column_only(&self, slot: usize) -> bool {
        self.rule
            .as_ref()
            .is_none_or(|rule| slot >= rule.slots().len())
    }

    fn needs_classification(&self) -> bool {
        self.paths.iter().any(needs_classification)
    }

    fn needs_runs(&self) -> bool {
        self.paths.iter().any(|path| match path.field() {
            Some(field) => field != Field::Class && !field.word().starts_with("pin."),
            None => matches!(path.root, Root::Warning | Root::Status | Root::LastSeen),
        })
    }

    /// A scan of the nodes after a name, which reads only what this query needs.
    pub fn scan<'a>(&'a self, after: &'a str) -> Scan<'a> {
        let mut projection = if self.needs_classification() {
            self.rules.projection_with(&self.paths)
        } else {
            Projection::of(&self.paths)
        };
        if self.needs_runs() {
            projection = projection.with_runs();
        }
        let mut scan = Scan::new(&self.rules, projection, self.now);
        (scan.after, scan.only) = (after, self.possible_names());
        scan.likeness =
            self.paths
                .iter()
                .all(is_alike_in_cohorts)
                .then(|| match self.needs_classification() {
                    true => Likeness::Verdicts(self.code.clone()),
                    false => Likeness::Records,
                });
        scan
    }

    /// The names, if the rule allows only some that it spells out.
    fn possible_names(&self) -> Option<Vec<NodeName>> {
        let guards = self.rule.as_ref()?.guards().into_iter();
        let mut of_name = guards.filter(|it| self.paths[it.slot].root == Root::Name);
        let spelt_out = of_name.find_map(|guard| {
            let whole = guard.needles.iter().map(|needle| match needle {
                Needle::Whole(text) => Some(*text),
                Needle::Prefix(_) => None,
            });
            whole.collect::<Option<Vec<_>>>()
        })?;
        let legal = spelt_out.into_iter().filter_map(|it| it.parse().ok());
        Some(BTreeSet::from_iter(legal).into_iter().collect())
    }

    pub fn examine<'a>(&self, node: &'a Scanned) -> Found<'a> {
        let view = match node {
            Ok(view) => view,
            Err(name) => {
                return self.found(|root| match root {
                    Root::Name => json!(name),
                    Root::Warning => json!([WarningKind::UNREADABLE]),
                    _ => Value::Null,
                });
            }
        };
        let (rules, state, node) = (&self.rules, &view.state, &view.state.node);
        let decision = self
            .needs_classification()
            .then(|| rules.decide(&state.subject(), node.main_tool()));
        let decision = decision.as_ref();
        let value = |(slot, path): (usize, &Path)| {
            if let Some(field) = path.field() {
                return self.field(field, view, decision).map(Cow::Owned);
            }
            Some(Cow::Owned(match path.root {
                Root::Name => state.name.as_str().into(),
                Root::Labels if path.steps.is_empty() => json!(node.assignment.as_ref()?.labels),
                Root::Labels | Root::Trusted | Root::Facts | Root::Grains => {
                    if self.is_column_only(slot) && oversized::covers(&state.reported, path) {
                        return Some(Cow::Owned(TOO_LARGE.into()));
                    }
                    return node.tree_value(&state.reported, path).map(Cow::Borrowed);
                }
                Root::Environment => decision?.winner.environment.as_ref()?.as_str().into(),
                Root::Source => decision?.winner.source.as_str().into(),
                Root::Group => rules.matched_names(&decision?.selection).into(),
                Root::Warning => warnings((rules, &self.code), view, decision?, self.now)
                    .into_iter()
                    .map(|warning| warning.kind)
                    .collect(),
                Root::Served => node.served_environment(node.main_tool())?.as_str().into(),
                Root::Status => view.status(self.now).as_str().into(),
                Root::LastSeen => time_value(view.last_seen()?),
            }))
        };
        Found(self.paths.iter().enumerate().map(value).collect())
    }

    fn field(&self, field: Field, view: &NodeView, decision: Option<&Decision>) -> Option<Value> {
        let (run, node) = (view.last_run(), &view.state.node);
        Some(match field {
            Field::Class if decision?.tool == Tool::Salt => json!([]),
            Field::Class => json!(self.rules.class_names(&view.state.subject(), decision?)),
            Field::PinEnvironment => json!(node.pin.as_ref()?.environment),
            Field::PinScheduled => json!(node.overrides.scheduled_pin.as_ref()?.environment),
            Field::PinOwner => json!(node.pin.as_ref()?.owner),
            Field::PinSince => time_value(node.pin.as_ref()?.created_at),
            Field::PinEnds => time_value(node.pin.as_ref()?.expires_at?),
            Field::RolloutStep => self.rollout_steps(view),
            Field::RolloutFailed => json!(
                self.failed_rollouts
                    .get(view.state.name.as_str())
                    .unwrap_or(&Vec::new())
            ),
            Field::RolloutGood => self.rollouts_where(view, Steps::AllSoFar, Standing::Passed),
            Field::RolloutAwaited => self.rollouts_where(view, Steps::Present, Standing::Awaited),
            Field::RolloutPassed => self.rollouts_where(view, Steps::Present, Standing::Passed),
            Field::RunOutcome => run?.outcome.as_str().into(),
            Field::RunEnvironment => run?.ended_in()?.as_str().into(),
            Field::RunServed => run?.served.as_ref()?.as_str().into(),
            Field::RunRestarts => run?.restarts.into(),
            Field::RunAt => time_value(run?.at),
        })
    }

    fn rollout_steps(&self, view: &NodeView) -> Value {
        let step = |(index, _): (usize, Standing)| {
            let group = self.rules.policy.groups().get(index)?;
            let position = group.rollout_position(&view.state.name);
            Some(step_name(
                group.name(),
                group.written.rollout.as_ref()?.step_after(position)?,
            ))
        };
        let standings = census::standings(&self.rules, view, self.now, Steps::Present);
        standings.into_iter().filter_map(step).collect()
    }

    fn rollouts_where(&self, view: &NodeView, steps: Steps, wanted: Standing) -> Value {
        let standings = census::standings(&self.rules, view, self.now, steps).into_iter();
        let groups = standings.filter(|(_, standing)| *standing == wanted);
        let groups = groups.filter_map(|(index, _)| self.rules.policy.groups().get(index));
        groups.map(|group| group.name()).collect()
    }

    /// The history keeps what nodes were served, not their facts.
    pub fn check_past(&self) -> Result<()> {
        let is_kept = |path: &&Path| {
            matches!(
                path.root,
                Root::Name | Root::Environment | Root::Served | Root::Source | Root::Group
            )
        };
        match self.paths.iter().find(|path| !is_kept(path)) {
            Some(path) => Err(Error::invalid(format!(
                "past values of {} are not kept",
                quoted(&path.to_string())
            ))
            .remedy("for a past time, use `name`, `environment`, `source` and `group`")),
            None => Ok(()),
        }
    }

    pub fn examine_past(&self, entry: &HistoryEntry) -> Found<'static> {
        self.found(|root| match root {
            Root::Name => json!(entry.name),
            Root::Environment | Root::Served => json!(entry.placement.environment),
            Root::Source => json!(entry.placement.source),
            Root::Group => json!(entry.placement.groups),
            _ => Value::Null,
        })
    }

    fn found(&self, value: impl Fn(Root) -> Value) -> Found<'static> {
        let values = self.paths.iter().map(|path| value(path.root));
        Found(
            values
                .map(|it| (!it.is_null()).then_some(Cow::Owned(it)))
                .collect(),
        )
    }

    pub fn matches(&self, found: &Found<'_>) -> bool {
        self.rule.as_ref().is_none_or(|rule| {
            let values = found.0.iter().map(|value| value.as_deref().into());
            rule.matches(&values.collect::<Vec<Operand<'_>>>())
        })
    }

    /// The indexes of the further rules that hold.
    pub fn further_matches(&self, found: &Found<'_>) -> Vec<usize> {
        let values = Vec::<Operand<'_>>::from_iter(found.0.iter().map(|it| it.as_deref().into()));
        let numbered = self.further.iter().enumerate();
        numbered
            .filter(|(_, rule)| rule.matches(&values))
            .map(|(index, _)| index)
            .collect()
    }

    fn column_values<'a>(
        &'a self,
        found: &'a Found<'_>,
    ) -> impl Iterator<Item = (&'a Path, Value)> {
        // Columns can repeat a value, or lie inside one another.
        let mut room = oversized::MAX_FACTS_WEIGHT;
        self.columns.iter().filter_map(move |slot| {
            let path = self.paths.get(*slot)?;
            let value = found.0.get(*slot)?.as_deref().unwrap_or(&Value::Null);
            let left = room
                .checked_sub(weight::of(value))
                .inspect(|left| room = *left);
            let mut value = left.map_or(TOO_LARGE.into(), |_| value.clone());
            self.hidden.hide_at(path, &mut value);
            Some((path, value))
        })
    }

    pub fn column_names(&self) -> Vec<String> {
        self.columns
            .iter()
            .filter_map(|slot| Some(self.paths.get(*slot)?.to_string()))
            .collect()
    }

    pub fn columns(&self, found: &Found<'_>) -> BTreeMap<String, Value> {
        self.column_values(found)
            .map(|(path, value)| (path.to_string(), value))
            .collect()
    }

    /// Hands over the rows that a node counts in: one, unless a column has several values.
    pub fn each_combination(
        &self,
        found: &Found<'_>,
        mut take: impl FnMut(&[&Value]) -> Result<()>,
    ) -> Result<()> {
        let (mut columns, mut spread) = (Vec::new(), Vec::new());
        for (path, value) in self.column_values(found) {
            // Each is spread once, so that repeating a column cannot multiply the rows without end.
            let is_spread = path.is_multi_valued() && !spread.contains(&path);
            spread.push(path);
            columns.push(match value {
                Value::Array(several) if is_spread && several.is_empty() => vec![Value::Null],
                Value::Array(several) if is_spread => several,
                one => vec![one],
            });
        }
        (0..columns.iter().map(Vec::len).product()).try_for_each(|mut number: usize| {
            let choose = |choices: &'_ Vec<Value>| {
                let index = number % choices.len();
                number /= choices.len();
                index
            };
            let indexes = Vec::from_iter(columns.iter().map(choose));
            take(&Vec::from_iter(
                columns
                    .iter()
                    .zip(indexes)
                    .map(|(choices, index)| &choices[index]),
            ))
        })
    }
}
