//! Policy documents, and the differences between them, without their secrets.

use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::policy::PolicyDocument;
use crate::engine::redact::Sensitive;
use crate::formats::{document, yaml};
use crate::service::{Error, Result};

const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// The document without its secrets, if it has any. Comments go too, since they may repeat them.
pub(crate) fn without_secrets(text: &str, hidden: &Sensitive) -> Result<Option<Value>> {
    if hidden.is_empty() {
        return Ok(None);
    }
    let whole = as_value(text)?;
    let mut shown = whole.clone();
    hidden.hide_content(&mut shown);
    Ok((shown != whole).then_some(shown))
}

pub(crate) fn as_value(text: &str) -> Result<Value> {
    Ok(json!(
        document::parse::<PolicyDocument>(text).map_err(Error::internal)?
    ))
}

pub fn diff(old: &str, new: &str, labels: [&str; 2], hidden: &Sensitive) -> Result<String> {
    let unified = |old: &str, new: &str| {
        similar::TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(old, new)
            .unified_diff()
            .header(labels[0], labels[1])
            .to_string()
    };
    match (without_secrets(old, hidden)?, without_secrets(new, hidden)?) {
        (None, None) => Ok(unified(old, new)),
        (old_shown, new_shown) => {
            let render = |shown: Option<_>, text| {
                shown
                    .map_or_else(|| as_value(text), Ok)
                    .map(|value| yaml::to_readable(&value))
            };
            match unified(&render(old_shown, old)?, &render(new_shown, new)?) {
                // Saying whether the secrets are the same would confirm a guess at them.
                same if same.is_empty() => {
                    Ok("(at most sensitive values, comments or layout differ)\n".to_owned())
                }
                text => Ok(text),
            }
        }
    }
}
