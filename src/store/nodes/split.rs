//! Puts a node's facts together from the pieces that a replica keeps, and from others that are fetched.

use serde_json::Value;
use sqlx::{AssertSqlSafe, Row};

use super::projection::{CLIP, Projection};
use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool};
use crate::engine::weight;
use crate::store::connection::take_within;
use crate::store::{Connection, Result};

/// Where a piece is, among its tool's.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Kept(usize),
    Fetched(usize),
}

/// A projection, divided by where its pieces come from.
pub(crate) struct Split {
    /// A kept piece stands in for those that lie inside it.
    pub whole: Projection,
    fetched: Projection,
    places: PerTool<Vec<Place>>,
}

/// One node's fetched pieces, for one tool.
pub(crate) struct FactPieces {
    pub node: String,
    pub texts: Vec<Option<String>>,
}

impl FactPieces {
    pub fn is_whole(&self) -> bool {
        self.texts.iter().flatten().all(|text| text.len() < CLIP)
    }
}

impl Split {
    pub fn new(wanted: &Projection, kept: &Projection) -> Self {
        let mut split = Self {
            whole: wanted.clone(),
            fetched: Projection::default().clipped(),
            places: PerTool::default(),
        };
        for tool in Tool::BOTH {
            let (fetched, places) = (&mut split.fetched.pieces[tool], &mut split.places[tool]);
            split.whole.pieces[tool].retain_mut(|keys| {
                let mut all = kept.pieces[tool].iter().enumerate();
                let place = match all.find(|(_, outer)| keys.starts_with(outer)) {
                    Some((index, outer)) => {
                        keys.truncate(outer.len());
                        Place::Kept(index)
                    }
                    None => {
                        fetched.push(keys.clone());
                        Place::Fetched(fetched.len() - 1)
                    }
                };
                let is_new = places.last() != Some(&place);
                places.extend(is_new.then_some(place));
                is_new
            });
        }
        split
    }

    pub fn fetches(&self, tool: Tool) -> bool {
        self.fetched.count(tool) > 0
    }

    pub fn is_all_kept(&self) -> bool {
        !Tool::BOTH.into_iter().any(|tool| self.fetches(tool))
    }

    pub fn assemble<'a>(
        &self,
        tool: Tool,
        kept: impl Fn(usize) -> Option<&'a str>,
        fetched: &'a [Option<String>],
    ) -> Result<Value> {
        let texts = self.places[tool].iter().map(|place| match *place {
            Place::Kept(index) => kept(index),
            Place::Fetched(index) => fetched.get(index)?.as_deref(),
        });
        self.whole.assemble_texts(tool, texts)
    }
}

impl Connection {
    /// The pieces to fetch, of the nodes from `first` to `last` in order of name. Gives nothing if they weigh over `room`.
    pub(crate) async fn fact_pieces(
        &mut self,
        (split, tool): (&Split, Tool),
        [first, last]: [&NodeName; 2],
        mut room: usize,
    ) -> Result<Option<Vec<FactPieces>>> {
        let sql = format!(
            "SELECT node, {} FROM facts WHERE node BETWEEN $1 AND $2 AND tool = '{}'",
            split.fetched.sql_or_null(tool, 3),
            tool.as_str()
        );
        let query = sqlx::query(AssertSqlSafe(sql));
        let query = query.bind(first.as_str()).bind(last.as_str());
        let query = split.fetched.bind(tool, query).try_map(|row| {
            let (node, texts) = (row.try_get(0)?, row.try_get(1)?);
            Ok(FactPieces { node, texts })
        });
        let weigh = |row: &FactPieces| {
            let lengths = row
                .texts
                .iter()
                .map(|it| it.as_ref().map_or(0, String::len));
            lengths.map(|length| length + weight::ITEM).sum()
        };
        let mut rows = take_within(query.fetch(self.raw()), &mut room, weigh).await?;
        // Sorting them in SQL would keep Postgres from reading the table in its own order.
        rows.sort_unstable_by(|one, other| one.node.cmp(&other.node));
        Ok((room > 0).then_some(rows))
    }
}
