//! Policy documents, and the differences between them, without their secrets.

use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::policy::PolicyDocument;
use crate::engine::redact::{Sensitive, has_redactions};
use crate::formats::{document, yaml};
use crate::service::{Error, Result};

/// Comparing takes some 100 bytes a line.
const MAX_DIFF_LINES: usize = 1_000_000;
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// The document without its secrets, if it has any. Comments go too, since they may repeat them.
pub(crate) fn without_secrets(text: &str, hidden: &Sensitive) -> Result<Option<Value>> {
    if hidden.is_empty() {
        return Ok(None);
    }
    let mut shown = as_value(text)?;
    hidden.hide_content(&mut shown);
    // No policy that compiles has the mark of its own.
    Ok(has_redactions(&shown).then_some(shown))
}

pub(crate) fn as_value(text: &str) -> Result<Value> {
    Ok(json!(
        document::parse::<PolicyDocument>(text).map_err(Error::internal)?
    ))
}

pub fn diff(old: &str, new: &str, labels: [&str; 2], hidden: &Sensitive) -> Result<String> {
    let unified = |old: &str, new: &str| {
        if old.lines().count() + new.lines().count() > MAX_DIFF_LINES {
            return "(the documents have too many lines to compare)\n".to_owned();
        }
        similar::TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(old, new)
            .unified_diff()
            .header(labels[0], labels[1])
            .to_string()
    };
    // As text at once, so that only one tree is in memory at a time.
    let readable = |tree: Value| yaml::to_readable(&tree);
    let shown = |text| without_secrets(text, hidden).map(|tree| tree.map(readable));
    let whole =
        |shown: Option<String>, text| shown.map_or_else(|| as_value(text).map(readable), Ok);
    match (shown(old)?, shown(new)?) {
        (None, None) => Ok(unified(old, new)),
        (old_shown, new_shown) => match unified(&whole(old_shown, old)?, &whole(new_shown, new)?) {
            // Saying whether the secrets are the same would confirm a guess at them.
            same if same.is_empty() => {
                Ok("(at most sensitive values, comments or layout differ)\n".to_owned())
            }
            text => Ok(text),
        },
    }
}
