//! One node in the roster. See `engine::outline` for what is kept of it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::texts::{Text, Texts};
use crate::engine::names::NodeName;
use crate::engine::node::{Node, PerTool, Tool};
use crate::engine::runs::RunHealth;
use crate::kernel::{Error, Result};
use crate::store::{NodeRow, NodeView, Split, StoredNode};

/// The most text of facts that is kept for one node.
const MOST_FACT_BYTES: usize = 16 << 10;
/// Stand for the node's name and its first label in trusted data. JSON text has no control characters.
const NAME_MARKS: [&str; 2] = ["\u{1}", "\u{2}"];

pub(crate) struct Member {
    pub name: NodeName,
    /// Absent for a node that is too large or unreadable. Such a node is read from the database each time.
    pub outline: Option<Outline>,
}

pub(crate) struct Outline {
    revision: i64,
    record: Text,
    trusted: Option<Text>,
    /// The latest run's comes last.
    runs: Option<Text>,
    /// Of the roster's projection: the facts', and from `first_grain` on the grains'.
    pieces: Box<[Option<Text>]>,
    first_grain: u16,
    particulars: Box<[i64]>,
    forgotten_at: Option<DateTime<Utc>>,
    pub last_seen: Option<DateTime<Utc>>,
    /// Whether a move waits to be served.
    pub is_moving: bool,
    /// See [`super::Verdicts`].
    pub(super) verdict: AtomicU64,
}

fn quoted_names(name: &NodeName) -> [String; 2] {
    let label = name.as_str().split('.').next().unwrap_or_default();
    [name.as_str(), label].map(|it| format!("\"{it}\""))
}

fn replace_each(text: &str, from: [impl AsRef<str>; 2], to: [impl AsRef<str>; 2]) -> String {
    let first = text.replace(from[0].as_ref(), to[0].as_ref());
    first.replace(from[1].as_ref(), to[1].as_ref())
}

impl Outline {
    /// If there is an `earlier` outline, the facts are as they were then, and the row need not have them.
    pub(super) fn of(row: &NodeRow, earlier: Option<&Self>, texts: &mut Texts) -> Option<Self> {
        let (pieces, first_grain) = match earlier {
            Some(earlier) => (earlier.pieces.clone(), earlier.first_grain),
            None => Self::share_pieces(row, texts)?,
        };
        let view = row.is_whole().then(|| row.view_without_facts())?.ok()?;
        let last_seen = view.last_seen();
        let NodeView { stored, mut runs } = view;
        let seen_at = stored.last_seen();
        let (name, mut node) = (stored.state.name, stored.state.node);
        let is_moving = Tool::BOTH
            .iter()
            .any(|it| node.contact[*it].moved_by.is_some());
        let trusted = match node
            .trusted
            .as_mut()
            .map(|it| std::mem::replace(it, Map::new().into()))
        {
            Some(tree) => Some(texts.share(&replace_each(
                &tree.to_string(),
                quoted_names(&name),
                NAME_MARKS,
            ))?),
            None => None,
        };
        let mut particulars = Vec::new();
        let mut take = |particular| {
            particulars.push(particular);
            0
        };
        node.seen_at = seen_at;
        node.reduce_to_outline();
        node.swap_particulars(&mut take);
        runs.sort_by_key(|health| health.last.at);
        for health in &mut runs {
            health.reduce_to_outline();
            health.swap_particulars(&mut take);
        }
        let runs = match runs.is_empty() {
            true => None,
            false => Some(texts.share(&serde_json::to_string(&runs).ok()?)?),
        };
        Some(Self {
            revision: stored.revision,
            record: texts.share(&serde_json::to_string(&node).ok()?)?,
            trusted,
            runs,
            pieces,
            first_grain,
            particulars: particulars.as_slice().into(),
            forgotten_at: stored.forgotten_at,
            last_seen,
            is_moving,
            verdict: AtomicU64::default(),
        })
    }

    fn share_pieces(row: &NodeRow, texts: &mut Texts) -> Option<(Box<[Option<Text>]>, u16)> {
        let [facts, grains] = Tool::BOTH.map(|tool| row.pieces(tool));
        let all = facts.iter().chain(grains);
        if !row.is_whole()
            || all.clone().flatten().map(String::len).sum::<usize>() > MOST_FACT_BYTES
        {
            return None;
        }
        let mut shared = Vec::with_capacity(facts.len() + grains.len());
        for piece in all {
            shared.push(match piece {
                Some(text) => Some(texts.share(text)?),
                None => None,
            });
        }
        Some((shared.into(), facts.len().try_into().ok()?))
    }

    /// Takes over the verdict, if nothing that it depends on has changed.
    pub(super) fn succeed(&mut self, earlier: &Self) {
        if (self.revision, &self.record, &self.trusted, &self.pieces)
            == (
                earlier.revision,
                &earlier.record,
                &earlier.trusted,
                &earlier.pieces,
            )
        {
            self.verdict = earlier.verdict.load(Ordering::Relaxed).into();
        }
    }

    /// Equal for nodes whose records and runs differ only in their particulars.
    pub fn shape(&self) -> (usize, usize) {
        (self.record.id(), self.runs.as_ref().map_or(0, Text::id))
    }

    fn pieces(&self, tool: Tool) -> &[Option<Text>] {
        let (facts, grains) = self.pieces.split_at(self.first_grain.into());
        match tool {
            Tool::Puppet => facts,
            Tool::Salt => grains,
        }
    }
}

/// The last few texts that were parsed. A copy is quicker than parsing again.
struct Parsed<T>(HashMap<usize, (Text, T)>);

impl<T> Default for Parsed<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone + DeserializeOwned> Parsed<T> {
    const MOST: usize = 32;

    fn get(&mut self, text: &Text) -> Result<T> {
        if let Some((_, value)) = self.0.get(&text.id()) {
            return Ok(value.clone());
        }
        if self.0.len() == Self::MOST {
            self.0.clear();
        }
        let value: T = serde_json::from_str(text.as_str()).map_err(Error::internal)?;
        self.0.insert(text.id(), (text.clone(), value.clone()));
        Ok(value)
    }
}

/// Makes nodes out of outlines again.
#[derive(Default)]
pub(crate) struct Opener {
    records: Parsed<Node>,
    runs: Parsed<Vec<RunHealth>>,
}

impl Opener {
    /// `fetched` has the pieces that the split does not take from the roster.
    pub fn open(
        &mut self,
        (name, outline): (&NodeName, &Outline),
        split: &Split,
        fetched: PerTool<&[Option<String>]>,
    ) -> Result<NodeView> {
        let mut particulars = outline.particulars.iter().copied();
        let mut restore = |_| particulars.next().unwrap_or_default();
        let mut stored = StoredNode {
            exists: true,
            revision: outline.revision,
            forgotten_at: outline.forgotten_at,
            ..StoredNode::unknown(name.clone())
        };
        let state = &mut stored.state;
        state.node = self.records.get(&outline.record)?;
        state.node.swap_particulars(&mut restore);
        if let Some(text) = outline.trusted.as_ref().filter(|_| split.whole.has_trusted) {
            let text = replace_each(text.as_str(), NAME_MARKS, quoted_names(name));
            state.node.trusted =
                Some(serde_json::from_str::<Value>(&text).map_err(Error::internal)?);
        }
        for tool in Tool::BOTH {
            if state.node.contact[tool].report.is_some() {
                let kept = |index| {
                    outline
                        .pieces(tool)
                        .get(index)
                        .and_then(Option::as_ref)
                        .map(Text::as_str)
                };
                state.reported[tool] = Some(split.assemble(tool, kept, fetched[tool])?);
            }
        }
        let runs = outline.runs.as_ref().filter(|_| split.whole.has_runs);
        let mut runs = runs.map_or(Ok(Vec::new()), |text| self.runs.get(text))?;
        runs.iter_mut()
            .for_each(|it| it.swap_particulars(&mut restore));
        Ok(NodeView { stored, runs })
    }
}
