//! What changed: the lines of a document, or values side by side.

use std::time::Duration;

use askama::Template;
use askama::filters::HtmlSafe;
use serde_json::Value;

use super::printable;
use crate::engine::answer::Difference;
use crate::engine::cause::FactChange;
use crate::engine::values;
use crate::wording::text::one_line;
use crate::wording::words;

const MOST_DIFF_LINES: usize = 1000;
const MOST_DIFF_BYTES: usize = 2 << 20;
const MOST_CHANGES: usize = 50;
/// How many characters stay on each side of the changed part of a long line.
const CONTEXT: usize = 120;

/// Splits two texts into what both start with, the middle of each, and what both end with. Long ends are shortened.
fn differing<'a>(old: &'a str, new: &'a str) -> (String, [&'a str; 2], String) {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|it| it.0.len_utf8())
            .sum()
    };
    let (start, old) = old.split_at(shared(&mut old.chars().zip(new.chars())));
    let new = &new[start.len()..];
    let (old, end) =
        old.split_at(old.len() - shared(&mut old.chars().rev().zip(new.chars().rev())));
    let cut_start = start
        .char_indices()
        .nth_back(CONTEXT)
        .map(|(at, _)| format!("…{}", &start[at..]));
    let cut_end = end
        .char_indices()
        .nth(CONTEXT)
        .map(|(at, _)| format!("{}…", &end[..at]));
    (
        cut_start.unwrap_or(start.to_owned()),
        [old, &new[..new.len() - end.len()]],
        cut_end.unwrap_or(end.to_owned()),
    )
}

struct Line {
    class: &'static str,
    /// The middle piece is marked.
    pieces: [String; 3],
}

#[derive(Template)]
#[template(path = "diff.html", config = "src/console/askama.toml")]
pub struct Diff {
    lines: Vec<Line>,
    left_out: usize,
}

impl HtmlSafe for Diff {}

impl Diff {
    pub fn between(old: &str, new: &str) -> Self {
        let [old, new] =
            [old, new].map(|it| String::from_iter(it.lines().flat_map(|line| [line, "\n"])));
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(&old, &new);
        Self::of(&diff.unified_diff().to_string())
    }

    /// Nothing that has changed is cut from a line.
    pub fn of(unified: &str) -> Self {
        let heading_lines = if unified.starts_with("--- ") { 2 } else { 0 };
        let mut bytes = 0;
        let fits = |line: &&str| {
            let is_within = bytes < MOST_DIFF_BYTES;
            bytes += line.len();
            is_within
        };
        let shown = Vec::from_iter(
            unified
                .lines()
                .skip(heading_lines)
                .take(MOST_DIFF_LINES)
                .take_while(fits),
        );
        let plain = |text: &str| one_line(&text.replace('\t', "    "));
        let whole = |line: &str| {
            let (class, text) = match line.chars().next() {
                Some('+') => ("added", plain(line)),
                Some('-') => ("removed", plain(line)),
                Some('@' | '\\') => ("hunk", plain(line)),
                _ => ("same", printable(&line.replace('\t', "    "))),
            };
            Line {
                class,
                pieces: [text, String::new(), String::new()],
            }
        };
        let mut lines = Vec::new();
        for run in
            shown.chunk_by(|one, next| one.starts_with(['-', '+']) && next.starts_with(['-', '+']))
        {
            let (removed, added) =
                run.split_at(run.iter().take_while(|it| it.starts_with('-')).count());
            if removed.len() != added.len() {
                lines.extend(run.iter().copied().map(whole));
                continue;
            }
            for (side, (sign, class)) in [('-', "removed"), ('+', "added")].into_iter().enumerate()
            {
                lines.extend(removed.iter().zip(added).map(|(old, new)| {
                    let (start, middles, end) = differing(&old[1..], &new[1..]);
                    Line {
                        class,
                        pieces: [&format!("{sign}{start}"), middles[side], &end].map(plain),
                    }
                }));
            }
        }
        Self {
            left_out: unified.lines().count() - heading_lines - shown.len(),
            lines,
        }
    }
}

pub struct Change {
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    /// Long values are shown from where they differ.
    pub fn of_values(what: String, sides: [Option<&Value>; 2]) -> Self {
        let [before, after] = match sides.map(|it| it.map(values::shown)) {
            [Some(old), Some(new)] => {
                let (start, middles, end) = differing(&old, &new);
                middles.map(|middle| Some(printable(&format!("{start}{middle}{end}"))))
            }
            sides => sides.map(|it| it.as_deref().map(printable)),
        };
        Self {
            what,
            before,
            after,
        }
    }

    pub fn of_fact(change: &FactChange) -> Self {
        let sides = [&change.old, &change.new].map(|it| (!it.is_null()).then_some(it));
        Self::of_values(printable(&change.path), sides)
    }

    pub fn of_item(change: &Difference) -> Self {
        let (what, sides) = (
            words::item(&change.item),
            [change.old.as_ref(), change.new.as_ref()],
        );
        if change.item.has_value() {
            return Self::of_values(what, sides);
        }
        let [before, after] = sides.map(|it| it.map(|_| "included".to_owned()));
        Self {
            what,
            before,
            after,
        }
    }
}

/// Values before and after, side by side.
#[derive(Template)]
#[template(path = "changes.html", config = "src/console/askama.toml")]
pub struct Changes {
    pub rows: Vec<Change>,
    left_out: usize,
}

impl HtmlSafe for Changes {}

impl FromIterator<Change> for Changes {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        let mut all = changes.into_iter();
        Self {
            rows: all.by_ref().take(MOST_CHANGES).collect(),
            left_out: all.count(),
        }
    }
}
