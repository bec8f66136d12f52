//! What the commands that change nodes share: choosing nodes, and changing all or none.

pub(super) mod outcome;

use std::path::PathBuf;

use super::arguments::{self, AllowUnknown, Reason};
use super::exit::{self};
use super::files;
use super::output::{self, Json, progress, prompt, words};
use crate::client::{Client, Method, Request};
use crate::engine::names::NodeName;
use crate::formats;
use crate::wire::nodes::changes::{Action, ChangeReport, ChangeRequest, NodeChange};

#[derive(clap::Args)]
pub struct Options {
    /// Also the nodes in this file: a name on each line, or CSV with a column `name`; `-` is standard input
    #[arg(long, short, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Also the nodes that match this rule
    #[arg(long, short, value_name = "RULE")]
    query: Option<String>,
    #[command(flatten)]
    reason: Reason,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// On a terminal, do not ask before using --query or removing someone else's pin
    #[arg(long, short)]
    yes: bool,
    /// Do not ask, but fail if more than N nodes would change
    #[arg(long, value_name = "N")]
    max_changes: Option<u64>,
    #[command(flatten)]
    allow_unknown: AllowUnknown,
    #[command(flatten)]
    json: Json,
}

impl Options {
    pub fn chooses_nodes(&self) -> bool {
        self.file.is_some() || self.query.is_some()
    }
}

#[derive(clap::Args)]
pub struct Nodes {
    /// The nodes
    #[arg(value_name = "NAME")]
    pub names: Vec<NodeName>,
    #[command(flatten)]
    pub options: Options,
}

/// The server's safety checks that the user has turned off.
#[derive(Default)]
pub struct Waivers {
    pub allow_new: bool,
    pub replace: bool,
}

pub async fn plain((action, nodes): (Action, Nodes), client: &Client) -> anyhow::Result<()> {
    run(client, action, nodes, Waivers::default()).await
}

pub async fn run(
    client: &Client,
    action: Action,
    Nodes { mut names, options }: Nodes,
    waivers: Waivers,
) -> anyhow::Result<()> {
    if names.is_empty() && !options.chooses_nodes() {
        return Err(exit::usage("name a node, or give `--file` or `--query`"));
    }
    if let Some(rule) = &options.query {
        arguments::check_rule(rule)?;
    }
    if let Some(path) = &options.file {
        names.extend(files::parse(path, formats::names::read::<NodeName>)?);
    }
    names.sort();
    names.dedup();
    let mut change = ChangeRequest {
        action: Some(action.clone()),
        names,
        query: options.query,
        each: Vec::new(),
        reason: options.reason.text,
        dry_run: options.dry_run,
        allow_new: waivers.allow_new,
        replace: waivers.replace,
        allow_unknown: options.allow_unknown.given,
        max_changes: options.max_changes,
        states: Default::default(),
        precondition: None,
    };

    let goes_unasked =
        options.dry_run || options.yes || options.json.wanted || options.max_changes.is_some();
    let mut preview = None;
    if (change.query.is_some() || action == Action::Unpin) && !goes_unasked && prompt::is_possible()
    {
        let dry_run = ChangeRequest {
            dry_run: true,
            ..change.clone()
        };
        let displaces = |it: &ChangeReport| outcome::displaced(it).next().is_some();
        preview = Some(send(client, &dry_run).await?)
            .filter(|it| change.query.is_some() || displaces(it));
    }
    let asks = preview.is_some();
    if let Some(preview) = preview {
        exit::ignore_closed_pipe(outcome::table(&action, &preview))?;
        let changing = preview.items.iter().filter(|item| item.changed).count();
        let nodes = words::count(changing, "node");
        match outcome::displaced(&preview).count() {
            _ if changing == 0 => {}
            0 => prompt::confirm(&format!("Change {nodes}?"))?,
            pins => prompt::confirm(&format!(
                "Change {nodes}, and remove {} of someone else's?",
                words::count(pins, "pin")
            ))?,
        }
        // Exactly the nodes that were shown, and as they were shown, whatever the rule matches by now.
        let cannot_freeze = |item: &NodeChange| {
            matches!(action, Action::Freeze(_)) && item.overrides.freeze.is_none()
        };
        let shown = preview
            .items
            .into_iter()
            .filter(|item| !cannot_freeze(item));
        change.names.clear();
        for NodeChange { name, state, .. } in shown {
            change.states.extend(state.map(|it| (name.clone(), it)));
            change.names.push(name);
        }
        change.query = None;
        if change.names.is_empty() {
            output::line(outcome::NO_MATCH)?;
            return Ok(());
        }
    }

    let outcome = send(client, &change).await?;
    if options.json.wanted {
        output::json(&outcome)?;
    } else {
        if !asks {
            outcome::table(&action, &outcome)?;
        }
        output::line(&outcome::summary(&action, &outcome))?;
        outcome::warn_of_unknown(&outcome.unknown);
    }
    Ok(())
}

async fn send(client: &Client, change: &ChangeRequest) -> anyhow::Result<ChangeReport> {
    let mut request = Request::api(Method::POST, &["changes"])?.json(change)?;
    let mut message = "changing the nodes";
    if change.dry_run {
        request = request.repeatable();
        message = "working out the effect";
    }
    Ok(progress::during(message, client.json(request)).await?)
}
