//! `holdfast assign`: edits the lasting record of nodes.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::arguments::Setting;
use super::change::{self, Waivers};
use super::exit::{self};
use super::files;
use crate::client::Client;
use crate::engine::names::{ClassName, EnvName, quoted};
use crate::engine::node::Assignment;
use crate::formats::{document, text};
use crate::wire::nodes::changes::Action;

const EXAMPLES: &str = "\
Parts that you do not name stay as they are. `KEY=VALUE` sets text; `KEY:=JSON` sets any other type.

Examples:
  holdfast assign db1.example.com --environment staging --label role=db
  holdfast assign web1.example.com --class role::web --class-parameter role::web::workers:=8
  holdfast assign web1.example.com --from web1.yaml
  holdfast assign --query 'source = \"assignment\"' --prune --dry-run";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    parts: Parts,
    /// Replace the whole assignment with this YAML or JSON file
    #[arg(long, value_name = "FILE", conflicts_with = "Parts")]
    from: Option<PathBuf>,
    /// Drop from the assignment whatever the policy would give anyway
    #[arg(long, conflicts_with_all = ["Parts", "from"])]
    prune: bool,
    #[command(flatten)]
    nodes: change::Nodes,
    /// Accept a new name that looks like the short form of a known node
    #[arg(long, alias = "force")]
    allow_new: bool,
}

#[derive(clap::Args)]
struct Parts {
    /// The environment
    #[arg(long, short, alias = "env")]
    environment: Option<EnvName>,
    /// A label, which rules read as `labels.KEY`
    #[arg(long, short, value_name = "KEY=VALUE")]
    label: Vec<Setting>,
    /// A Puppet class
    #[arg(long, short)]
    class: Vec<ClassName>,
    /// A parameter of a class, which is assigned too
    #[arg(long, value_name = "CLASS::KEY=VALUE")]
    class_parameter: Vec<Setting>,
    /// A top-scope variable or pillar key
    #[arg(long, short, alias = "param", value_name = "KEY=VALUE")]
    parameter: Vec<Setting>,
    /// A Salt state; together these replace the states assigned before
    #[arg(long, value_name = "[ENVIRONMENT:]STATE")]
    state: Vec<String>,
    /// A key of Hiera data
    #[arg(long, value_name = "KEY=VALUE")]
    data: Vec<Setting>,
    /// Take away a class, whoever gives it; together these replace those taken away before
    #[arg(long, value_name = "CLASS")]
    remove_class: Vec<ClassName>,
    /// The same for a parameter
    #[arg(long, value_name = "KEY")]
    remove_parameter: Vec<String>,
    /// The same for a state
    #[arg(long, value_name = "[ENVIRONMENT:]STATE")]
    remove_state: Vec<String>,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let environment = args.parts.environment.clone();
    let action = match &args.from {
        Some(path) => Action::Assign(files::parse(path, read)?),
        None if args.prune => Action::Prune,
        None => Action::Patch(args.parts.into_patch()?),
    };
    let waivers = Waivers {
        allow_new: args.allow_new,
        replace: false,
    };
    let outcome = change::run(client, action, args.nodes, waivers).await;
    outcome.map_err(|error| exit::blame_name(environment, error))
}

pub(super) fn split_class_parameter(key: &str) -> anyhow::Result<(&str, &str)> {
    key.rsplit_once("::").ok_or_else(|| {
        let key = quoted(key);
        exit::usage(format!("{key} names no class; write `role::web::workers`"))
    })
}

fn read(bytes: &[u8]) -> anyhow::Result<Assignment> {
    Ok(document::parse(&text::decode(bytes)?)?)
}

impl Parts {
    fn into_patch(self) -> anyhow::Result<Map<String, Value>> {
        let mut patch = json!({});
        if let Some(environment) = self.environment {
            patch["environment"] = json!(environment);
        }
        for (part, settings) in [
            ("labels", self.label),
            ("parameters", self.parameter),
            ("data", self.data),
        ] {
            for Setting { key, value } in settings {
                patch[part][key] = value;
            }
        }
        for class in self.class {
            patch["classes"][class.as_str()] = json!({});
        }
        for Setting { key, value } in self.class_parameter {
            let (class, name) = split_class_parameter(&key)?;
            patch["classes"][class][name] = value;
        }
        let state = |text: &String| match text.split_once(':') {
            Some((environment, name)) => json!({environment: name}),
            None => json!(text),
        };
        if !self.state.is_empty() {
            patch["states"] = self.state.iter().map(state).collect();
        }
        let removals = [
            ("classes", json!(self.remove_class)),
            ("parameters", json!(self.remove_parameter)),
            ("states", self.remove_state.iter().map(state).collect()),
        ];
        for (part, names) in removals.into_iter().filter(|(_, it)| *it != json!([])) {
            patch["remove"][part] = names;
        }
        serde_json::from_value::<Assignment>(patch.clone()).map_err(exit::usage)?;
        // A removal acts before the assignment's own content, which would give the thing anew.
        let classes = self.remove_class.iter().map(|it| ("classes", it.as_str()));
        let parameters = self
            .remove_parameter
            .iter()
            .map(|it| ("parameters", it.as_str()));
        for (part, name) in classes.chain(parameters) {
            if patch[part].get(name).is_none() {
                patch[part][name] = Value::Null;
            }
        }
        match patch {
            Value::Object(patch) if !patch.is_empty() => Ok(patch),
            _ => Err(exit::usage(
                "say what to assign, as in `--environment staging` or `--label role=db`",
            )),
        }
    }
}
