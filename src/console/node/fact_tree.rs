//! A node's facts as a tree that can be filtered, and that stays small however large they are.

use askama::Template;
use axum::response::Response;
use serde_json::Value;

use super::heading::Heading;
use crate::console::fields::{Fields, Named, link, search_link};
use crate::console::frame::Frame;
use crate::console::parts::{Number, When, printable};
use crate::engine::redact::REDACTED;
use crate::engine::rule::{Path, Root, Step, Usage};
use crate::service::nodes::{facts, show};
use crate::service::{Permit, Read, Result, compute};

/// Past this many rows, branches become links to a page of their own.
const ROWS_WITH_BRANCHES: usize = 1500;
const MOST_ROWS: usize = 3000;
const MOST_CHILDREN: usize = 1000;
const MOST_NESTED_CHILDREN: usize = 100;
const LONGEST_LINK: usize = 300;

enum Row {
    Open {
        key: String,
        size: String,
        is_open: bool,
    },
    Close,
    Leaf {
        key: String,
        value: String,
        class: &'static str,
        href: Option<String>,
    },
    /// A branch that is not shown here, or the rest of one.
    Elsewhere {
        key: String,
        size: String,
        href: Option<String>,
    },
}

struct Tree {
    title: String,
    gathered: Option<When>,
    rows: Vec<Row>,
}

struct Walk<'a> {
    page: &'a str,
    /// In lower case.
    filter: &'a str,
    path: Path,
    rows: Vec<Row>,
}

fn children(value: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let entries = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, child)| (Step::Key(key.clone()), child));
    let items = value.as_array().into_iter().flatten().enumerate();
    entries.chain(items.map(|(index, child)| (Step::Index(index), child)))
}

fn size(value: &Value) -> usize {
    value
        .as_object()
        .map(serde_json::Map::len)
        .or(value.as_array().map(Vec::len))
        .unwrap_or(0)
}

fn key_text(step: &Step) -> String {
    match step {
        Step::Key(key) => printable(key),
        Step::Index(index) => format!("[{index}]"),
    }
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

impl Walk<'_> {
    /// Whether the filter ends in the last step. It may begin in the steps before, as `os.release` does.
    fn names_match(&self) -> bool {
        let shown = |step: &Step| key_text(step).to_lowercase();
        let spanned = self.filter.matches('.').count() + 1;
        let mut names: Vec<_> = self
            .path
            .steps
            .iter()
            .rev()
            .take(spanned)
            .map(shown)
            .collect();
        names.extend(
            (names.len() < spanned && spanned > 1).then(|| self.path.root.word().to_owned()),
        );
        names.reverse();
        names.join(".").contains(self.filter)
    }

    /// The path as a rule spells it, unless that is too long for a link.
    fn short_path(&self) -> Option<String> {
        (self.path.keys().map(str::len).sum::<usize>() <= LONGEST_LINK)
            .then(|| self.path.to_string())
    }

    fn branch_link(&self) -> Option<String> {
        Some(link(
            self.page,
            &[("path", &self.short_path()?), ("filter", self.filter)],
        ))
    }

    fn leaf(&self, key: String, value: &Value) -> Row {
        let class = match value {
            Value::String(text) if text == REDACTED => "secret",
            Value::String(text) if !text.is_empty() => "text",
            Value::Number(_) | Value::Bool(_) => "literal",
            _ => "secret",
        };
        let text = if value == "" {
            value.to_string()
        } else {
            plain(value)
        };
        let path = self
            .short_path()
            .filter(|_| class != "secret" && text.len() <= LONGEST_LINK);
        Row::Leaf {
            key,
            value: printable(&text),
            class,
            href: path.map(|path| search_link(&format!("{path} = {value}"))),
        }
    }

    /// Adds the rows below `value`. Under a name that matches the filter, everything is wanted.
    fn descend(&mut self, value: &Value, depth: usize, is_wanted: bool) {
        let most = if depth == 0 {
            MOST_CHILDREN
        } else {
            MOST_NESTED_CHILDREN
        };
        let mut shown = 0;
        for (seen, (step, child)) in children(value).enumerate() {
            if shown == most || self.rows.len() >= MOST_ROWS {
                let more = Number((size(value) - seen) as u64);
                let href = self.branch_link().filter(|_| depth > 0);
                return self.rows.push(Row::Elsewhere {
                    key: "…".to_owned(),
                    size: format!("{more} more"),
                    href,
                });
            }
            let (key, before) = (key_text(&step), self.rows.len());
            self.path.steps.push(step);
            self.visit(key, child, depth, is_wanted || self.names_match());
            self.path.steps.pop();
            shown += usize::from(self.rows.len() > before);
        }
    }

    fn visit(&mut self, key: String, value: &Value, depth: usize, is_wanted: bool) {
        if size(value) == 0 {
            if is_wanted || plain(value).to_lowercase().contains(self.filter) {
                self.rows.push(self.leaf(key, value));
            }
            return;
        }
        let size = Number(size(value) as u64).of(if value.is_array() { "item" } else { "key" });
        if is_wanted && self.rows.len() >= ROWS_WITH_BRANCHES {
            return self.rows.push(Row::Elsewhere {
                key,
                size,
                href: self.branch_link(),
            });
        }
        self.rows.push(Row::Open {
            key,
            size,
            is_open: !self.filter.is_empty() || depth == 0 && self::size(value) <= 12,
        });
        let opened = self.rows.len();
        self.descend(value, depth + 1, is_wanted);
        if self.rows.len() == opened {
            self.rows.pop();
        } else {
            self.rows.push(Row::Close);
        }
    }
}

fn rows(page: &str, filter: &str, path: Path, value: &Value) -> Vec<Row> {
    let mut walk = Walk {
        page,
        filter,
        path,
        rows: Vec::new(),
    };
    let is_wanted = filter.is_empty()
        || walk.path.to_string().to_lowercase().contains(filter) && !walk.path.steps.is_empty();
    match walk.path.steps.last().filter(|_| size(value) == 0) {
        Some(step) => walk.visit(key_text(step), value, 0, is_wanted),
        None => walk.descend(value, 0, is_wanted),
    }
    walk.rows
}

#[derive(Template)]
#[template(path = "facts.html", config = "src/console/askama.toml")]
struct Page<'a> {
    heading: Heading,
    fields: &'a Fields,
    trees: Vec<Tree>,
}

pub async fn facts(permit: Permit<Read>, Named(name): Named, fields: Fields) -> Result<Response> {
    let node = show::node(&permit, name.as_str()).await?;
    let facts = facts::as_trees(&permit, name.as_str()).await?.into_inner();
    let branch = fields
        .given("path")
        .map(|path| Path::parse(&path, Usage::Policy))
        .transpose()?;
    let page = format!("/console/nodes/{name}/facts");
    let filter = fields.text("filter").to_lowercase();
    let now = permit.now();
    let trees = compute(move || {
        let reports = [
            (Root::Facts, facts.facts, facts.facts_gathered_at),
            (Root::Grains, facts.grains, facts.grains_gathered_at),
            (Root::Trusted, facts.trusted, None),
        ];
        let tree = |(root, report, gathered_at): (Root, Option<Value>, Option<_>)| {
            let path = branch.clone().unwrap_or(Path::whole(root));
            let mut report = report?;
            report.sort_all_objects();
            let value = path.follow(&report).filter(|_| path.root == root)?;
            Some(Tree {
                title: printable(&path.to_string()),
                gathered: gathered_at.map(|at| When::new(at, now)),
                rows: rows(&page, &filter, path, value),
            })
        };
        reports.into_iter().filter_map(tree).collect()
    });
    let page = Page {
        trees: trees.await?,
        heading: Heading::new(&node.summary, "Facts"),
        fields: &fields,
    };
    Frame::new(&permit, "Nodes", &format!("Facts of {name}")).around(&page)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn walked(facts: &Value, filter: &str) -> Vec<Row> {
        rows("/facts", filter, Path::whole(Root::Facts), facts)
    }

    #[test]
    fn a_filter_keeps_matching_names_with_all_below_and_matching_values() {
        let facts = json!({"kernel": "Linux", "os": {"family": "Debian", "release": {"major": "12", "minor": "4"}}});
        for (filter, leaves) in [
            ("release", "major minor"),
            ("facts.os.release.maj", "major"),
            ("debian", "family"),
            ("", "kernel family major minor"),
            ("bsd", ""),
        ] {
            let keys = walked(&facts, filter)
                .into_iter()
                .filter_map(|row| match row {
                    Row::Leaf { key, .. } => Some(key),
                    _ => None,
                });
            assert_eq!(keys.collect::<Vec<_>>().join(" "), leaves, "{filter}");
        }
    }

    #[test]
    fn a_huge_tree_is_cut_but_keeps_its_top_level_and_can_be_searched() {
        let branch: Value = (0..200)
            .map(|index| (format!("k{index}"), json!([index])))
            .collect();
        let mut facts: Value = (0..200)
            .map(|index| (format!("b{index}"), branch.clone()))
            .collect();
        facts["z"] = json!({"last": "needle"});
        let rows = walked(&facts, "");
        assert!(rows.len() <= MOST_ROWS);
        assert!(
            matches!(rows.last(), Some(Row::Elsewhere { key, href: Some(href), .. }) if key == "z" && href == "/facts?path=facts.z")
        );
        assert_eq!(walked(&facts, "needle").len(), 3);
    }
}
