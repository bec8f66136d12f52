//! A node's whole reports, which can be too large to parse.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::show::{existing, read};
use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool};
use crate::engine::redact::Sensitive;
use crate::engine::rule::Root;
use crate::engine::weight;
use crate::formats::excerpt;
use crate::service::{Error, Permit, Read, Redacted, Result, compute, compute_in};
use crate::store::Projection;
use crate::wire::nodes::Facts;

/// What the tree of one report may weigh.
const MAX_TREE_WEIGHT: usize = 64 << 20;

/// [`Facts`], with the reports as text.
#[derive(Serialize)]
pub(crate) struct FactsText {
    name: NodeName,
    facts: Option<Box<RawValue>>,
    facts_gathered_at: Option<DateTime<Utc>>,
    grains: Option<Box<RawValue>>,
    grains_gathered_at: Option<DateTime<Utc>>,
    trusted: Option<Value>,
}

/// The report without its sensitive values, and cut if it weighs more than `limit`.
fn shown(json: String, tool: Tool, hidden: &Sensitive, limit: usize) -> Result<Box<RawValue>> {
    let weight = weight::of_text(&json);
    if weight <= MAX_TREE_WEIGHT / 4 {
        let mut tree: Value = serde_json::from_str(&json).map_err(Error::internal)?;
        tree.sort_all_objects();
        hidden.hide_tree(tool.root(), &mut tree);
        return to_raw_value(&tree).map_err(Error::internal);
    }
    let limit = if weight > limit { limit } else { usize::MAX };
    let text = excerpt::of(&json, tool.root().word(), hidden, limit);
    RawValue::from_string(text.unwrap_or_default()).map_err(Error::internal)
}

async fn read_text(
    permit: &Permit<Read>,
    name: &str,
    hidden: Sensitive,
    limit: usize,
) -> Result<FactsText> {
    let state = existing(read(permit, name, &Projection::default()).await?)?.state;
    let is_large = permit.read().await?.has_large_facts(&state.name).await?;
    let memory = &permit.kernel.memory;
    let turn = if is_large {
        memory.heavy().await
    } else {
        memory.read().await
    };
    let (mut reports, mut times) = (PerTool::default(), PerTool::default());
    for tool in Tool::BOTH {
        times[tool] = state.node.contact[tool]
            .report
            .as_ref()
            .map(|it| it.gathered_at);
        let json = permit.read().await?.facts_text(&state.name, tool).await?;
        if let Some(json) = json.filter(|_| times[tool].is_some()) {
            let hidden = hidden.clone();
            reports[tool] =
                Some(compute_in(&turn, move || shown(json, tool, &hidden, limit)).await??);
        }
    }
    let mut trusted = state.node.trusted;
    trusted
        .iter_mut()
        .for_each(|tree| hidden.hide_tree(Root::Trusted, tree));
    Ok(FactsText {
        name: state.name,
        facts: reports.puppet,
        facts_gathered_at: times.puppet,
        grains: reports.salt,
        grains_gathered_at: times.salt,
        trusted,
    })
}

async fn redacted(permit: &Permit<Read>, name: &str, limit: usize) -> Result<Redacted<FactsText>> {
    let hidden = permit.hidden(&*permit.rules().await?).clone();
    let work = |hidden| read_text(permit, name, hidden, limit);
    permit.redact_while(hidden, work).await
}

/// All of them, however large.
pub(crate) async fn as_text(permit: &Permit<Read>, name: &str) -> Result<Redacted<FactsText>> {
    redacted(permit, name, usize::MAX).await
}

/// As trees, which are cut where they would take too much memory.
pub(crate) async fn as_trees(permit: &Permit<Read>, name: &str) -> Result<Redacted<Facts>> {
    let text = redacted(permit, name, MAX_TREE_WEIGHT).await?;
    let parse = |json: Option<Box<RawValue>>| {
        let tree = json.map(|json| serde_json::from_str(json.get()));
        tree.transpose().map_err(Error::internal)
    };
    let trees = move |text: FactsText| {
        Ok(Facts {
            name: text.name,
            facts: parse(text.facts)?,
            facts_gathered_at: text.facts_gathered_at,
            grains: parse(text.grains)?,
            grains_gathered_at: text.grains_gathered_at,
            trusted: text.trusted,
        })
    };
    compute(move || text.try_map(trees)).await?
}
