//! Fetches only the facts that rules read, so that work does not grow with the facts stored.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use sqlx::Postgres;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;

use crate::engine::node::{PerTool, Tool};
use crate::engine::rule::{Path, Step};
use crate::store::Result;

/// Past this many paths, fewer and larger pieces are cheaper.
const MAX_PIECES: usize = 200;

/// The pieces of facts and grains to fetch, each a list of keys. No piece lies inside another.
#[derive(Debug, Clone, Default)]
pub struct Projection(PerTool<Vec<Vec<String>>>);

impl Projection {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let paths: Vec<&Path> = paths.into_iter().collect();
        let pieces = |tool: Tool| {
            let wanted: Vec<_> = paths
                .iter()
                .filter(|path| path.root == tool.root())
                .filter_map(|path| leading_keys(path))
                .collect();
            let attempts = [usize::MAX, 2, 1]
                .into_iter()
                .map(|depth| outermost(&wanted, depth));
            attempts
                .into_iter()
                .find(|pieces| pieces.len() <= MAX_PIECES)
                .unwrap_or_else(|| vec![Vec::new()])
        };
        Self(PerTool {
            puppet: pieces(Tool::Puppet),
            salt: pieces(Tool::Salt),
        })
    }

    pub fn everything() -> Self {
        Self(PerTool {
            puppet: vec![Vec::new()],
            salt: vec![Vec::new()],
        })
    }

    /// An expression for the tool's pieces of the jsonb column `body`, whose paths are the parameters from `first` on.
    pub(super) fn sql(&self, tool: Tool, first: usize) -> Option<String> {
        let pieces: Vec<String> = (first..first + self.count(tool))
            .map(|number| format!("doc #> ${number}"))
            .collect();
        // The inner select decompresses the document once, not once for each piece.
        (!pieces.is_empty()).then(|| {
            format!(
                "(SELECT ARRAY[{}]::text[] FROM (SELECT body #> '{{}}' AS doc OFFSET 0) whole)",
                pieces.join(", ")
            )
        })
    }

    pub(super) fn sql_or_null(&self, tool: Tool, first: usize) -> String {
        self.sql(tool, first)
            .unwrap_or_else(|| "NULL::text[]".to_owned())
    }

    pub(super) fn count(&self, tool: Tool) -> usize {
        self.0[tool].len()
    }

    pub(super) fn bind<'q>(
        &self,
        tool: Tool,
        query: Query<'q, Postgres, PgArguments>,
    ) -> Query<'q, Postgres, PgArguments> {
        self.0[tool]
            .iter()
            .fold(query, |query, keys| query.bind(keys))
    }

    /// Puts fetched pieces back into one tree, in which rules find what they would in the whole report.
    pub(super) fn assemble(&self, tool: Tool, pieces: Option<&[Option<String>]>) -> Result<Value> {
        let mut tree = Value::Object(Map::new());
        for (keys, text) in self.0[tool].iter().zip(pieces.into_iter().flatten()) {
            if let Some(text) = text {
                *keys
                    .iter()
                    .fold(&mut tree, |branch, key| &mut branch[key.as_str()]) = parse(text)?;
            }
        }
        Ok(tree)
    }
}

/// serde_json gives keys with this prefix a private meaning, so a node could use one to make its facts unreadable.
fn parse(text: &str) -> serde_json::Result<Value> {
    const PRIVATE: &str = "\"$serde_json::private::";
    if text.contains(PRIVATE) {
        return serde_json::from_str(&text.replace(PRIVATE, "\"\u{fffd}serde_json::private::"));
    }
    serde_json::from_str(text)
}

/// The keys before the first index. Postgres would read a key such as `0` as an index too, so that also ends them.
/// A key with NUL is never stored, so its path needs nothing.
fn leading_keys(path: &Path) -> Option<Vec<String>> {
    let keys = path
        .steps
        .iter()
        .enumerate()
        .map_while(|(depth, step)| match step {
            Step::Key(key) if depth == 0 || key.chars().any(char::is_alphabetic) => {
                Some(key.clone())
            }
            _ => None,
        });
    path.keys()
        .all(|key| !key.contains('\0'))
        .then(|| keys.collect())
}

fn outermost(wanted: &[Vec<String>], depth: usize) -> Vec<Vec<String>> {
    let sorted: BTreeSet<Vec<String>> = wanted
        .iter()
        .map(|keys| keys.iter().take(depth).cloned().collect())
        .collect();
    let mut pieces: Vec<_> = sorted.into_iter().collect();
    pieces.dedup_by(|inner, outer| inner.starts_with(outer));
    pieces
}
