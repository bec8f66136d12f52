//! `holdfast policy check`: the engine alone, on files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};

use super::file::{self, PartChoice};
use crate::cli::arguments::Setting;
use crate::cli::exit::{self};
use crate::cli::files;
use crate::cli::output::{self, Json, say, words};
use crate::cli::why::reasoning::Reasoning;
use crate::engine::classify::{Rules, Subject};
use crate::engine::deployed::Deployed;
use crate::engine::doubts::Doubt;
use crate::engine::names::{NodeName, PartName};
use crate::engine::node::{Node, Reported, Tool};
use crate::engine::policy::Delegation;
use crate::engine::rule::Root;
use crate::engine::values;
use crate::formats::policy::folder::Within;
use crate::formats::{document, saved_facts};
use crate::wording::{doubts, why};

const EXAMPLES: &str = "\
Pins, assignments, holds and the lists of environments and classes live on the server; `plan` checks against those.

Examples:
  holdfast policy check policy.yaml
  holdfast policy check policy.yaml --facts web1.json --name web1.example.com
  facter --json | holdfast policy check policy.yaml --facts - --label role=web
  holdfast policy check --part web web.yaml --main policy.yaml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The policy, in YAML or JSON, or a folder of such files; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    part: PartChoice,
    /// With --part, the main policy [default: one that delegates every node and environment]
    #[arg(long, value_name = "FILE", requires = "part")]
    main: Option<PathBuf>,
    /// Classify a node with these facts: from `facter --json`, `puppet facts`, Puppet Server or `holdfast facts --json`
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// Classify a minion with these grains: from `salt-call grains.items --out json`
    #[arg(long, value_name = "FILE")]
    grains: Option<PathBuf>,
    /// The node's name [default: the one in its facts or grains]
    #[arg(long)]
    name: Option<NodeName>,
    /// Give the node this label
    #[arg(long, short, value_name = "KEY=VALUE")]
    label: Vec<Setting>,
    /// Show how every group judged the node
    #[arg(long, short)]
    all: bool,
    #[command(flatten)]
    json: Json,
}

/// A node made up from files.
#[derive(Default)]
struct Sample {
    name: Option<String>,
    node: Node,
    reported: Reported,
}

fn within(part: &PartName, args: &Args) -> anyhow::Result<Within> {
    let part = part.clone();
    let Some(path) = &args.main else {
        output::note("Without --main, any environment counts as allowed.");
        let environments = vec!["*".parse()?];
        return file::under(Delegation { part, environments });
    };
    let (text, policy) = file::read(path, None)?;
    ensure!(
        policy.delegates(&part),
        "{} delegates no part named `{part}`",
        files::name(path)
    );
    let main = document::parse(&text)?;
    Ok(Within { main, part })
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let part = args.part.name.as_ref();
    let (_, policy) = file::read(&args.file, part.map(|it| within(it, &args)).transpose()?)?;
    let groups = policy
        .groups()
        .iter()
        .filter(|it| it.part() == part)
        .count();
    if args.facts.is_none() && args.grains.is_none() && args.name.is_none() && args.label.is_empty()
    {
        warn_of(policy.doubts(&policy.sensitive).collect());
        if args.json.wanted {
            output::json(&json!({"valid": true, "groups": groups}))?;
        } else {
            let file = files::name(&args.file);
            say!(
                "The policy in {file} is valid, with {}.",
                words::count(groups, "group")
            )?;
        }
        return Ok(());
    }

    let mut sample = Sample::default();
    for (tool, path) in [(Tool::Puppet, &args.facts), (Tool::Salt, &args.grains)] {
        if let Some(path) = path {
            files::parse(path, |bytes| sample.add(tool, bytes))?;
        }
    }
    let labels = args
        .label
        .iter()
        .map(|label| (&label.key, label.value.clone()));
    let assignment = json!({"labels": labels.collect::<Value>()});
    sample.node.assignment = Some(serde_json::from_value(assignment).map_err(exit::usage)?);
    let name = match (&args.name, &sample.name) {
        (Some(name), _) => name.clone(),
        (None, Some(name)) => name
            .parse()
            .map_err(|error| anyhow!("{error}; give `--name`"))?,
        (None, None) => return Err(exit::usage("the node has no name; give `--name`")),
    };
    if policy.reads(Root::Trusted) && sample.node.trusted.is_none() {
        exit::warn(
            "a rule reads `trusted`, which only a file from `holdfast facts --json` can hold",
        );
    }
    let rules = Rules {
        policy,
        deployed: Deployed::default(),
    };
    classify(&rules, &name, &sample, &args)?;
    Ok(())
}

fn warn_of(found: BTreeSet<Doubt>) {
    found.iter().map(doubts::sentence).for_each(exit::warn);
}

fn classify(rules: &Rules, name: &NodeName, sample: &Sample, args: &Args) -> anyhow::Result<()> {
    let tool = match sample.reported.salt {
        Some(_) if args.grains.is_some() || sample.reported.puppet.is_none() => Tool::Salt,
        _ => Tool::Puppet,
    };
    let subject = Subject::new(name, &sample.node, &sample.reported);
    // This often runs in CI, whose logs more people can read than the policy.
    let hidden = &rules.policy.sensitive;
    let explained = rules.explain(&subject, tool, hidden);
    let mut found = rules.misread_versions(&subject, hidden);
    found.extend(rules.policy.doubts(hidden));
    found.extend(rules.hidden_facts(
        &subject,
        &explained.decision,
        sample.reported.puppet.as_ref(),
    ));
    warn_of(found);
    let winner = &explained.decision.winner;
    if args.json.wanted {
        let mut answer = rules.answer(&subject, &explained.decision);
        hidden.hide_content(&mut answer);
        let mut all = json!({
            "name": name,
            "tool": tool,
            "environment": winner.environment,
            "source": winner.source,
            "group": winner.group,
            "groups": rules.matched_names(&explained.decision.selection),
            "overridden": explained.decision.overridden,
            "rules": explained.groups,
            "origins": explained.origins,
            "answer": answer,
        });
        values::untype_keys(&mut all);
        return output::json(&all);
    }
    let reasoning = Reasoning {
        winner,
        overridden: &explained.decision.overridden,
        groups: &explained.groups,
        origins: &explained.origins,
        removed: &rules.removed(&subject, &explained.decision),
    };
    let because = why::because_of(reasoning.winner.source, reasoning.winner.group.as_deref());
    match &winner.environment {
        Some(environment) => {
            say!("{name} would get the environment {environment}, because {because}.")?
        }
        None => say!("{name} would get no environment yet, because {because}.")?,
    }
    reasoning.print_evidence()?;
    reasoning.print_overridden()?;
    if args.all {
        reasoning.print_every_group()?;
    } else {
        reasoning.print_near_misses()?;
    }
    Ok(reasoning.print_content()?)
}

impl Sample {
    fn add(&mut self, tool: Tool, bytes: &[u8]) -> anyhow::Result<()> {
        let mut whole = saved_facts::whole(bytes)?;
        let name = if whole.get("facts_gathered_at").is_some() {
            // As `holdfast facts --json` prints.
            let mut part = |key: &str| Some(whole[key].take()).filter(Value::is_object);
            self.node.trusted = part("trusted").or(self.node.trusted.take());
            self.reported.puppet = part("facts").or(self.reported.puppet.take());
            self.reported.salt = part("grains");
            whole["name"].as_str().map(String::from)
        } else if tool == Tool::Salt {
            let grains = self.reported.salt.insert(without_envelope(whole));
            let name = grains["id"].as_str().or(grains["fqdn"].as_str());
            name.map(String::from)
        } else {
            let saved = saved_facts::parse(bytes)?;
            self.reported.puppet = Some(serde_json::from_str(saved.values.get())?);
            saved.name
        };
        self.name = self.name.take().or(name);
        Ok(())
    }
}

/// Salt's commands print the grains under the minion's id, or under `local`.
fn without_envelope(values: Value) -> Value {
    let only = values.as_object().filter(|map| map.len() == 1);
    match only.and_then(|map| map.iter().next()) {
        Some((key, inner)) if inner.is_object() && (key == "local" || inner["id"] == **key) => {
            inner.clone()
        }
        _ => values,
    }
}
