//! `holdfast facts`: a node's cached facts and grains, spelled as rules read them.

use std::io;

use anyhow::{anyhow, bail};
use chrono::Utc;
use serde_json::{Map, Value};

use super::exit::Pointed;
use super::output::{self, Json, say, time};
use super::{arguments, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::{NodeName, closest};
use crate::engine::rule::{Path, Root, Step, Usage};
use crate::wire::nodes::Facts;

const EXAMPLES: &str = "Examples:
  holdfast facts web1.example.com
  holdfast facts web1.example.com os.release grains.kernel
  holdfast facts web1.example.com --json > web1.json";

const ROOTS: [Root; 3] = [Root::Facts, Root::Trusted, Root::Grains];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The node
    name: NodeName,
    /// Only these paths, such as `facts.os.family` or just `os.family`
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    let name = &args.name;
    let request = Request::api(Method::GET, &["nodes", name.as_str(), "facts"])?;
    let cached: Facts = match client.json(request).await {
        Err(error) if error.status() == Some(404) => {
            return Err(match search::similar_name(client, name).await {
                Some(meant) => anyhow!("there is no record of `{name}`; did you mean `{meant}`?"),
                None => error.into(),
            });
        }
        outcome => outcome?,
    };
    if args.json.wanted && args.paths.is_empty() {
        return output::json(&cached);
    }

    let mut found = Vec::new();
    for text in &args.paths {
        let path = path(text, &cached)?;
        found.push((path.clone(), follow(&cached, &path)?));
    }
    if args.json.wanted {
        let values = found
            .into_iter()
            .map(|(path, value)| (path.to_string(), value.clone()));
        return output::json(&values.collect::<Map<_, _>>());
    }
    if args.paths.is_empty() {
        let whole = |root| Some((Path::whole(root), tree(&cached, root)?));
        found.extend(ROOTS.into_iter().filter_map(whole));
    }
    if found.is_empty() {
        output::note(format!("{name} has not reported any facts or grains."));
    }
    for (mut path, value) in found {
        print_leaves(&mut path, value)?;
    }
    for (kind, gathered) in [
        ("facts", cached.facts_gathered_at),
        ("grains", cached.grains_gathered_at),
    ] {
        if let Some(at) = gathered {
            let when = time::both(at, Utc::now());
            output::note(format!("The {kind} were gathered {when}."));
        }
    }
    Ok(())
}

fn tree(cached: &Facts, root: Root) -> Option<&Value> {
    match root {
        Root::Facts => cached.facts.as_ref(),
        Root::Grains => cached.grains.as_ref(),
        Root::Trusted => cached.trusted.as_ref(),
        _ => None,
    }
}

/// A path without a root means the facts, or the grains of a node that has only those.
fn path(text: &str, cached: &Facts) -> Result<Path, Pointed> {
    let first = text.split('.').next().unwrap_or_default();
    let text = match ROOTS.into_iter().find(|root| root.word() == first) {
        Some(root) if first == text => return Ok(Path::whole(root)),
        Some(_) => text.to_owned(),
        None if cached.facts.is_none() && cached.grains.is_some() => format!("grains.{text}"),
        None => format!("facts.{text}"),
    };
    Path::parse(&text, Usage::Policy).map_err(arguments::pointed)
}

fn follow<'a>(cached: &'a Facts, path: &Path) -> anyhow::Result<&'a Value> {
    let name = &cached.name;
    let Some(mut value) = tree(cached, path.root) else {
        bail!("`{name}` has not reported any `{}`", path.root.word());
    };
    for (depth, step) in path.steps.iter().enumerate() {
        let next = match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(index),
        };
        if let Some(next) = next {
            value = next;
            continue;
        }
        let keys = value.as_object().into_iter().flat_map(Map::keys);
        if let Step::Key(typed) = step
            && let Some(key) = closest(typed, keys.map(String::as_str))
        {
            let mut meant = path.clone();
            meant.steps[depth] = Step::Key(key.to_owned());
            bail!("`{name}` has no `{path}`; did you mean `{meant}`?");
        }
        bail!("`{name}` has no `{path}`");
    }
    Ok(value)
}

fn print_leaves(path: &mut Path, value: &Value) -> io::Result<()> {
    let has_parts = |value: &Value| value.is_object() || value.is_array();
    let children: Vec<(Step, &Value)> = match value {
        Value::Object(map) if !map.is_empty() => map
            .iter()
            .map(|(key, child)| (Step::Key(key.clone()), child))
            .collect(),
        Value::Array(items) if items.iter().any(has_parts) => {
            (0..).map(Step::Index).zip(items).collect()
        }
        _ => return say!("{path} = {}", output::list::json_line(value)?),
    };
    for (step, child) in children {
        path.steps.push(step);
        print_leaves(path, child)?;
        path.steps.pop();
    }
    Ok(())
}
