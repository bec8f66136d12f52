//! Messages for Slack and Mattermost.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::json;

use crate::wire::events::Event;
use crate::wording::text::one_line;
use crate::wording::{events, words};

/// A burst of more events is summed up.
const MOST_LINES: usize = 10;
/// Past this many sums, further events are summed by their kind alone.
const MOST_SUMS: usize = 15;
const LONGEST_LINE: usize = 300;

#[derive(Default)]
pub struct Digest {
    pub count: usize,
    lines: Vec<String>,
    /// By what the events have in common: how many they are, and the first few nodes.
    sums: IndexMap<String, (u64, Vec<String>)>,
}

impl Digest {
    pub fn add(&mut self, event: &Event) {
        self.count += 1;
        let node = event.node.as_ref().map(ToString::to_string);
        if self.count <= MOST_LINES {
            let subject = node
                .iter()
                .map(|name| format!(" {name}"))
                .collect::<String>();
            let line = format!(
                "{}{subject}, by {}: {}",
                event.kind,
                event.actor,
                events::with_reason(event)
            );
            self.lines
                .push(line.trim_end_matches([':', ' ']).to_owned());
        }
        let mut common = match (&event.detail.from, &event.detail.to) {
            (Some(from), Some(to)) if from != to => format!("{} from {from} to {to}", event.kind),
            (_, Some(to)) => format!("{} in {to}", event.kind),
            _ => event.kind.clone(),
        };
        if self.sums.len() >= MOST_SUMS && !self.sums.contains_key(&common) {
            common.clone_from(&event.kind);
        }
        let (count, nodes) = self.sums.entry(common).or_default();
        *count += 1;
        nodes.extend(node.filter(|_| *count <= 3));
    }

    pub fn body(mut self) -> String {
        if self.count <= MOST_LINES {
            return message(self.lines);
        }
        self.sums.sort_by_key(|_, (count, _)| Reverse(*count));
        let sums = self.sums.into_iter().map(|(common, (count, nodes))| {
            let examples = (!nodes.is_empty()).then(|| format!(", such as {}", nodes.join(", ")));
            format!(
                "{}: {common}{}",
                words::count(count, "event"),
                examples.unwrap_or_default()
            )
        });
        message(sums)
    }
}

/// A code block, in which neither program reads Markdown. Slack still acts on `<!channel>` there.
pub fn message(lines: impl IntoIterator<Item = String>) -> String {
    let mut text = "```\n".to_owned();
    for line in lines {
        let line = one_line(&line);
        let mut characters = line.chars();
        for character in characters.by_ref().take(LONGEST_LINE) {
            match character {
                '&' => text += "&amp;",
                '<' => text += "&lt;",
                '>' => text += "&gt;",
                // Neither has an escape for these, so they become their full-width forms.
                '@' => text.push('\u{ff20}'),
                '`' => text.push('\u{ff40}'),
                other => text.push(other),
            }
        }
        text += if characters.next().is_some() {
            "…\n"
        } else {
            "\n"
        };
    }
    json!({"text": text + "```"}).to_string()
}
