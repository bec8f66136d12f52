//! Adds up what nodes' answers name and the deployed code lacks, and refuses writes that add to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::classify::Rules;
use crate::engine::code::Code;
use crate::engine::missing::Missing;
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::transitions::NodeState;
use crate::kernel::{Error, Result};
use crate::wire::code::Unknown;
use crate::wire::policy::Tally;
use crate::wording::{code, words};

const EXAMPLES: usize = 10;
/// Of each kind: environments, what is surely missing, and what may be.
const MOST_KEPT: usize = 100;

pub(crate) struct Shortfalls {
    pub code: Arc<Code>,
    undeployed: BTreeMap<Missing, Tally>,
    certain: BTreeMap<Missing, Tally>,
    doubtful: BTreeMap<Missing, Tally>,
}

impl Shortfalls {
    pub fn new(code: Arc<Code>) -> Self {
        Self {
            code,
            undeployed: BTreeMap::new(),
            certain: BTreeMap::new(),
            doubtful: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, name: &NodeName, found: impl IntoIterator<Item = Missing>) {
        for missing in found {
            let kept = match missing.item {
                None => &mut self.undeployed,
                Some(_) if missing.is_certain(&self.code) => &mut self.certain,
                Some(_) => &mut self.doubtful,
            };
            if kept.len() < MOST_KEPT || kept.contains_key(&missing) {
                kept.entry(missing).or_default().add(name, EXAMPLES);
            }
        }
    }

    /// Adds what the node surely lacks now, for these tools.
    pub fn add_present(&mut self, rules: &Rules, tools: &[Tool], state: &NodeState) {
        let subject = state.subject();
        let mut found = rules.missing(&self.code, &subject, &rules.select(&subject));
        found.retain(|it| tools.contains(&it.tool) && it.is_certain(&self.code));
        self.add(&state.name, found);
    }

    /// The classes, parameters and states, beginning with those that are surely missing.
    pub fn unknown(&self, rules: &Rules) -> Vec<Unknown> {
        let describe = |(missing, nodes): (&Missing, &Tally)| {
            Some(Unknown {
                tool: missing.tool,
                environment: missing.environment.clone(),
                item: missing.item.clone()?,
                suggestion: missing.suggestion(rules, &self.code).map(str::to_owned),
                complete: missing.is_certain(&self.code),
                count: nodes.count,
                examples: nodes.examples.clone(),
            })
        };
        let all = self.certain.iter().chain(&self.doubtful);
        all.filter_map(describe).collect()
    }

    pub fn require_deployed(&self, rules: &Rules) -> Result<()> {
        let line = |(missing, nodes): (&Missing, &Tally)| {
            format!(
                "the environment `{}` is not deployed for {} (for {}){}",
                missing.environment,
                words::tool(missing.tool),
                words::first_few(&nodes.examples, EXAMPLES, nodes.count),
                code::did_you_mean(missing.suggestion(rules, &self.code))
            )
        };
        let lines = Vec::from_iter(self.undeployed.iter().map(line));
        let remedy = match self.undeployed.keys().any(|it| it.tool == Tool::Salt) {
            true => {
                "deploy it and run `holdfast env sync`, or give it Salt's name under `saltenvs`"
            }
            false => {
                "deploy it and run `holdfast env sync`, or choose one from `holdfast env list`"
            }
        };
        refuse(lines, remedy)
    }

    /// Refuses undeployed environments, and what is surely missing unless that is allowed. Returns the rest.
    pub fn judge(&self, rules: &Rules, allow_unknown: bool) -> Result<Vec<Unknown>> {
        self.require_deployed(rules)?;
        let unknown = self.unknown(rules);
        let refused = unknown.iter().filter(|it| it.complete && !allow_unknown);
        let remedy = "correct the name, deploy the code and run `holdfast env sync`, or add `--allow-unknown`";
        refuse(refused.map(code::unknown).collect(), remedy).map(|()| unknown)
    }
}

fn refuse(lines: Vec<String>, remedy: &str) -> Result<()> {
    match lines.is_empty() {
        true => Ok(()),
        false => Err(Error::invalid(lines.join("\n")).remedy(remedy)),
    }
}
