//! `holdfast inventory`: an inventory script for Ansible.

use std::io::{self, BufWriter, Write};

use anyhow::bail;
use serde_json::{Value, json};

use super::{arguments, exit, output, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::{NodeName, quoted};
use crate::engine::rule::{Path, Root, Step, Usage};
use crate::engine::status::Status;
use crate::formats::inventory::ansible::{self, Groups};
use crate::wire::nodes::NodeSummary;

const EXAMPLES: &str = "Groups are named `env_NAME`, `group_NAME` and `label_NAME_VALUE`. Destroyed machines are left out.

Examples:
  holdfast inventory --list
  holdfast inventory 'labels.site = \"ams\"' --facts facts.os,facts.networking.ip --list
  holdfast inventory --host web1.example.com";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the nodes that match this rule
    rule: Option<String>,
    /// Print every host and group, which is the default
    #[arg(long)]
    list: bool,
    /// Print one host's variables
    #[arg(long, value_name = "NAME", conflicts_with = "list")]
    host: Option<NodeName>,
    /// The facts, grains and trusted data to hand on, separated by commas
    #[arg(long, value_name = "PATHS", default_value = "facts,grains")]
    facts: String,
    /// Hand on no facts, which is much quicker for a large fleet
    #[arg(long, conflicts_with = "facts")]
    no_facts: bool,
}

fn fact_paths(list: &str) -> anyhow::Result<Vec<Path>> {
    let paths = Path::parse_list(list, Usage::Policy).map_err(arguments::pointed)?;
    let is_fact = |path: &&Path| {
        matches!(path.root, Root::Facts | Root::Grains | Root::Trusted)
            && path.steps.iter().all(|step| matches!(step, Step::Key(_)))
    };
    if let Some(path) = paths.iter().find(|path| !is_fact(path)) {
        bail!(
            "{} cannot be handed on; name keys under `facts`, `grains` or `trusted`",
            quoted(&path.to_string())
        );
    }
    Ok(paths)
}

fn variables(node: &NodeSummary, paths: &[Path]) -> Value {
    let facts = paths.iter().filter_map(|path| {
        let steps = std::iter::once(path.root.word()).chain(path.keys());
        Some((steps.collect(), node.values.get(&path.to_string())?))
    });
    ansible::variables(node, facts.collect())
}

pub async fn run(args: Args, client: &Client) -> anyhow::Result<()> {
    if let Some(rule) = &args.rule {
        arguments::check_rule(rule)?;
    }
    let facts = if args.no_facts { "" } else { &args.facts };
    let paths = fact_paths(facts)?;
    let named = args
        .host
        .iter()
        .map(|it| search::equals("name", it.as_str()));
    let rule = search::all_of(args.rule.into_iter().chain(named).collect());
    let request = Request::api(Method::GET, &["nodes"])?
        .optional_query("query", rule)
        .query("columns", format!("{},{facts}", ansible::COLUMNS));
    if args.host.is_some() {
        let (nodes, _) = client.page::<NodeSummary>(&request, None).await?;
        let found = nodes.first().map(|node| variables(node, &paths));
        return output::json(&found.unwrap_or(json!({})));
    }

    // Hosts are printed as they come, so that the fleet's facts need not fit in memory.
    let (mut out, mut groups) = (BufWriter::new(io::stdout()), Groups::default());
    let mut opening = Some("{\"_meta\": {\"hostvars\": {\n");
    search::each(client, request, None, |node: NodeSummary| {
        if node.status == Status::Destroyed {
            return Ok(());
        }
        if !groups.add(&node) {
            exit::warn(format!(
                "`{}` is left out, since Ansible has a group of that name",
                node.name
            ));
            return Ok(());
        }
        let (before, line) = (opening.take().unwrap_or(",\n"), variables(&node, &paths));
        Ok(write!(
            out,
            "{before}\"{}\": {}",
            node.name,
            output::json_line(&line)?
        )?)
    })
    .await?;
    write!(out, "{}\n}}}}", opening.unwrap_or_default())?;
    let (groups, warnings) = groups.finish();
    for (name, group) in groups {
        write!(out, ",\n\"{name}\": {group}")?;
    }
    writeln!(out, "}}")?;
    warnings.into_iter().for_each(exit::warn);
    Ok(out.flush()?)
}
