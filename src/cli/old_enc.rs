//! Runs another ENC for many nodes, and sets each answer beside holdfast's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::exit::warn;
use super::output::progress::Progress;
use super::{arguments, files, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::{NodeName, quoted};
use crate::engine::policy::{Order, PolicyDocument};
use crate::engine::redact::Sensitive;
use crate::formats::salt::ext_nodes;
use crate::formats::{self, enc_output};
use crate::wire::nodes::NodeSummary;
use crate::wire::transfer::{AnswerRequest, Answers, WouldGet};

const NODES_AT_ONCE: usize = 250;
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
#[group(id = "old_enc")]
pub struct Options {
    /// The old ENC, as in `external_nodes`; it gets the node's name as its last argument, and no shell
    #[arg(required = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Read the output as Salt's `ext_nodes`: `classes` or `applications` are states, and `parameters` pillar
    #[arg(long)]
    pub salt: bool,
    /// This node; may be repeated [default: every node of that tool that holdfast knows]
    #[arg(long = "node", value_name = "NAME")]
    names: Vec<NodeName>,
    /// The nodes in this file: a name on each line, or CSV with a column `name`; `-` is standard input
    #[arg(long, short, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The nodes that match this rule
    #[arg(long, short, value_name = "RULE")]
    query: Option<String>,
    /// How many copies of the command to run at once
    #[arg(long, short, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// How long the command may take for one node
    #[arg(long, value_name = "TIME", default_value = "30s")]
    enc_timeout: humantime::Duration,
}

/// What the two classifiers say about one node.
pub struct Pair {
    pub ours: WouldGet,
    /// The answer, or why there is none.
    pub theirs: Result<Value, String>,
}

impl WouldGet {
    /// Where Puppet puts a node whose classifier names no environment.
    pub(super) fn unclassified_environment(&self) -> &str {
        self.agent_environment.as_deref().unwrap_or("production")
    }
}

impl Options {
    /// Visits the chosen nodes in order of name.
    pub async fn each(&self, client: &Client, mut visit: impl FnMut(Pair)) -> anyhow::Result<()> {
        let (named, found) = self.nodes(client).await?;
        let all: Vec<&NodeName> = named.union(&found).collect();
        let (progress, mut done) = (Progress::start(), 0);
        let (mut rest, mut size) = (all.as_slice(), NODES_AT_ONCE);
        while !rest.is_empty() {
            let (chunk, later) = rest.split_at(size.min(rest.len()));
            let names = chunk.iter().copied().cloned().collect();
            let request = Request::api(Method::POST, &["answers"])?
                .optional_query("tool", self.salt.then_some("salt"))
                .json(&AnswerRequest { names })?;
            let Answers { items } = match client.json(request.repeatable()).await {
                Err(error) if error.status() == Some(413) && size > 1 => {
                    size /= 2;
                    continue;
                }
                outcome => outcome?,
            };
            rest = later;
            let wanted = items
                .into_iter()
                .filter(|ours| self.concerns(ours) || named.contains(&ours.name));
            let asked = wanted.map(async |ours| {
                let theirs = match ours.runs_salt && !ours.runs_puppet && !self.salt {
                    true => Err("only Salt knows this node; add `--salt`".to_owned()),
                    false => self.ask(&ours.name).await?,
                };
                anyhow::Ok(Pair { ours, theirs })
            });
            let running = stream::iter(asked).buffer_unordered(self.jobs.into());
            let message = format!("running the old ENC, {done} of {} nodes so far", all.len());
            let pairs = progress.step(message, running.collect::<Vec<_>>()).await;
            let mut pairs = pairs.into_iter().collect::<anyhow::Result<Vec<_>>>()?;
            pairs.sort_by(|left, right| left.ours.name.cmp(&right.ours.name));
            done += pairs.len();
            pairs.into_iter().for_each(&mut visit);
        }
        let advice = match self.salt {
            true => "no minion to ask about; run `holdfast import grains` first, or give `--file`",
            false => {
                "no Puppet node to ask about; run `holdfast import facts` first, or give `--file`, or for minions add `--salt`"
            }
        };
        ensure!(done > 0, "there is {advice}");
        Ok(())
    }

    fn concerns(&self, node: &WouldGet) -> bool {
        if self.salt {
            node.runs_salt
        } else {
            node.runs_puppet
        }
    }

    /// The nodes that the user named, and those that a search found.
    async fn nodes(
        &self,
        client: &Client,
    ) -> anyhow::Result<(BTreeSet<NodeName>, BTreeSet<NodeName>)> {
        let (mut named, mut found) = (BTreeSet::from_iter(self.names.clone()), BTreeSet::new());
        if let Some(path) = &self.file {
            named.extend(files::parse(path, formats::names::read::<NodeName>)?);
        }
        if let Some(rule) = &self.query {
            arguments::check_rule(rule)?;
        }
        if self.query.is_some() || named.is_empty() {
            let request =
                Request::api(Method::GET, &["nodes"])?.optional_query("query", self.query.as_ref());
            search::each(client, request, None, |node: NodeSummary| {
                found.insert(node.name);
                Ok(())
            })
            .await?;
        }
        Ok((named, found))
    }

    /// One argument that is no file is split at spaces, as Puppet splits `external_nodes`.
    fn words(&self) -> Vec<&str> {
        match &self.command[..] {
            [line] if !Path::new(line).exists() => line.split_whitespace().collect(),
            words => words.iter().map(String::as_str).collect(),
        }
    }

    /// A command that cannot be started is an error, since it would fail for every node.
    async fn ask(&self, name: &NodeName) -> anyhow::Result<Result<Value, String>> {
        let words = self.words();
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let mut child = tokio::process::Command::new(program)
            .args(arguments)
            .arg(name.as_str())
            .env_remove("HOLDFAST_TOKEN")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run `{program}`"))?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let finishing = async {
            let (output, complaints) = tokio::try_join!(drain(stdout), drain(stderr))?;
            let status = child.wait().await.map_err(|error| error.to_string())?;
            if status.success() {
                return match self.salt {
                    true => ext_nodes::read(&output),
                    false => enc_output::read(&output),
                };
            }
            let complaints = String::from_utf8_lossy(&complaints);
            let last_words = complaints.lines().rfind(|line| !line.trim().is_empty());
            let said = last_words.map(|line| format!(", saying {}", quoted(line)));
            Err(format!(
                "it ended with {status}{}",
                said.unwrap_or_default()
            ))
        };
        let timeout: Duration = self.enc_timeout.into();
        Ok(tokio::time::timeout(timeout, finishing)
            .await
            .unwrap_or_else(|_| {
                Err(format!(
                    "it took longer than the `--enc-timeout` of {}",
                    self.enc_timeout
                ))
            }))
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe
            .take(MAX_OUTPUT_BYTES + 1)
            .read_to_end(&mut bytes)
            .await;
        if read.map_err(|error| error.to_string())? as u64 > MAX_OUTPUT_BYTES {
            return Err("it printed more than the limit of 16 MiB".to_owned());
        }
    }
    Ok(bytes)
}

/// The patterns of the policy in force. Warns if that policy undoes the old ENC's order.
pub async fn sensitive(client: &Client) -> anyhow::Result<Sensitive> {
    let policy: PolicyDocument = client.json(Request::api(Method::GET, &["policy"])?).await?;
    if policy.order == Some(Order::Sorted) {
        warn(
            "the policy has `order: sorted`, so answers cannot keep the old ENC's order of classes and maps",
        );
    }
    Ok(Sensitive::new(policy.sensitive))
}
