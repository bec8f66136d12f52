//! Fetches only the facts that rules read, so that work does not grow with the facts stored.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Map, Value};
use sqlx::Postgres;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;

use crate::engine::node::{PerTool, Tool};
use crate::engine::oversized::{self, MAX_FACT_BYTES, MAX_FACTS_WEIGHT};
use crate::engine::rule::{Path, Root, Step};
use crate::engine::weight;
use crate::store::Result;

/// Past this many paths, fewer and larger pieces are cheaper.
const MAX_PIECES: usize = 200;
/// A clipped projection cuts each record and each piece off after this many characters.
pub(super) const CLIP: usize = 4096;

/// The pieces of facts and grains to fetch, each a list of keys. No piece lies inside another.
#[derive(Debug, Clone, Default)]
pub struct Projection {
    pub(super) pieces: PerTool<Vec<Vec<String>>>,
    /// Whether no piece is left out for its size.
    is_unlimited: bool,
    pub(super) is_clipped: bool,
    pub(crate) has_runs: bool,
    pub(crate) has_trusted: bool,
}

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
        let (puppet, salt) = (pieces(Tool::Puppet), pieces(Tool::Salt));
        Self {
            pieces: PerTool { puppet, salt },
            has_trusted: paths.iter().any(|path| path.root == Root::Trusted),
            ..Self::default()
        }
    }

    pub fn everything() -> Self {
        let (puppet, salt) = (vec![Vec::new()], vec![Vec::new()]);
        Self {
            pieces: PerTool { puppet, salt },
            is_unlimited: true,
            has_trusted: true,
            ..Self::default()
        }
    }

    /// Also fetches what the node's runs say of it.
    pub(crate) fn with_runs(self) -> Self {
        Self {
            has_runs: true,
            ..self
        }
    }

    /// For a reader that wants only small nodes. See [`super::NodeRow::is_whole`].
    pub(crate) fn clipped(self) -> Self {
        Self {
            is_clipped: true,
            ..self
        }
    }

    /// An expression for the tool's pieces of the jsonb column `body`, whose paths are the parameters from `first` on.
    pub(super) fn sql(&self, tool: Tool, first: usize) -> Option<String> {
        if self.is_clipped {
            return self.clipped_sql(tool, first);
        }
        let pieces: Vec<String> = (first..first + self.count(tool))
            .map(|number| format!("doc #> ${number}"))
            .collect();
        let all = format!("ARRAY[{}]", pieces.join(", "));
        let most = if self.is_unlimited {
            i32::MAX as usize
        } else {
            MAX_FACT_BYTES
        };
        // The inner select decompresses the document once, not once for each piece. An oversized piece becomes empty text.
        (!pieces.is_empty()).then(|| {
            format!(
                "(SELECT CASE WHEN pg_column_size(doc) <= {most} THEN {all}::text[] ELSE ARRAY(
                    SELECT CASE WHEN pg_column_size(piece) > {most} THEN '' ELSE piece::text END
                    FROM unnest({all}) WITH ORDINALITY AS listed (piece, place) ORDER BY place
                ) END FROM (SELECT body #> '{{}}' AS doc OFFSET 0) whole)"
            )
        })
    }

    fn clipped_sql(&self, tool: Tool, first: usize) -> Option<String> {
        let piece = |of: &str, number| format!("left(({of} #> ${number})::text, {CLIP})");
        match self.count(tool) {
            0 => None,
            1 => Some(format!("ARRAY[{}]", piece("body", first))),
            count => {
                let pieces = Vec::from_iter((first..first + count).map(|it| piece("doc", it)));
                Some(format!(
                    "(SELECT ARRAY[{}] FROM (SELECT body #> '{{}}' AS doc OFFSET 0) whole)",
                    pieces.join(", ")
                ))
            }
        }
    }

    pub(super) fn sql_or_null(&self, tool: Tool, first: usize) -> String {
        self.sql(tool, first)
            .unwrap_or_else(|| "NULL::text[]".to_owned())
    }

    pub(crate) fn count(&self, tool: Tool) -> usize {
        self.pieces[tool].len()
    }

    pub(super) fn bind<'q>(
        &self,
        tool: Tool,
        query: Query<'q, Postgres, PgArguments>,
    ) -> Query<'q, Postgres, PgArguments> {
        self.pieces[tool]
            .iter()
            .fold(query, |query, keys| query.bind(keys))
    }

    /// Puts fetched pieces back into one tree, in which rules find what they would in the whole report.
    pub(super) fn assemble(&self, tool: Tool, pieces: Option<&[Option<String>]>) -> Result<Value> {
        self.assemble_texts(tool, pieces.into_iter().flatten().map(Option::as_deref))
    }

    pub(super) fn assemble_texts<'a>(
        &self,
        tool: Tool,
        pieces: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<Value> {
        let found = self.pieces[tool].iter().zip(pieces);
        let mut found = Vec::from_iter(
            found.filter_map(|(keys, text)| text.map(|text| (weight::of_text(text), keys, text))),
        );
        // If they do not all fit, the largest are left out.
        found.sort_unstable_by_key(|(weight, keys, _)| (*weight, *keys));
        let (mut tree, mut total) = (Value::Object(Map::new()), 0);
        for (weight, keys, text) in found {
            total += weight;
            if text.is_empty() || (total > MAX_FACTS_WEIGHT && !self.is_unlimited) {
                oversized::mark(&mut tree, keys);
            } else {
                let branch = keys
                    .iter()
                    .fold(&mut tree, |branch, key| &mut branch[key.as_str()]);
                *branch = serde_json::from_str(&defused(text))?;
                branch.sort_all_objects();
            }
        }
        Ok(tree)
    }
}

/// serde_json gives keys with this prefix a private meaning, so a node could use one to make its facts unreadable.
pub(super) fn defused(text: &str) -> Cow<'_, str> {
    const PRIVATE: &str = "\"$serde_json::private::";
    match text.contains(PRIVATE) {
        true => text
            .replace(PRIVATE, "\"\u{fffd}serde_json::private::")
            .into(),
        false => text.into(),
    }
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
