//! An export as text: YAML in which the policy can be read as it was written.

use serde_json::json;

use super::{document, text, yaml};
use crate::wire::transfer::{EXPORT_FORMAT, Export};
use crate::wording::text::steers_terminal;

const HEADING: &str = "# Restore this with `holdfast import FILE`. It may hold secrets.\n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Text(#[from] text::Error),
    #[error(transparent)]
    Document(#[from] document::Error),
    #[error(
        "this was not written by `holdfast export`; for other files, see `holdfast import --help` and `holdfast policy apply`"
    )]
    NotAnExport,
    #[error("the export lacks its last line, `complete: true`, so it was cut short; export again")]
    CutShort,
}

pub fn write(export: &Export) -> String {
    let environments = yaml::to_readable(&json!({"environments": export.environments}));
    let (policy, nodes) = (
        literal("policy", &export.policy),
        json!({"nodes": export.nodes}),
    );
    let nodes = yaml::to_readable(&nodes);
    let rollouts = match export.rollouts.is_empty() {
        true => String::new(),
        false => yaml::to_readable(&json!({"rollouts": export.rollouts})),
    };
    let parts = export
        .parts
        .iter()
        .map(|(part, text)| literal(&format!("\"{part}\""), text));
    let parts = match indented(&String::from_iter(parts)) {
        none if none.is_empty() => none,
        entries => format!("parts:\n{entries}"),
    };
    let edition = export
        .policy_edition
        .map(|it| format!("policy_edition: {it}\n"));
    let edition = edition.unwrap_or_default();
    format!(
        "{HEADING}holdfast_export: {EXPORT_FORMAT}\n{environments}{policy}{edition}{parts}{rollouts}{nodes}complete: true\n"
    )
}

/// A literal block, unless the text has characters that one would lose.
fn literal(key: &str, text: &str) -> String {
    let wanted = json!({key.trim_matches('"'): text});
    let header = match text.strip_suffix('\n') {
        None => "|2-",
        Some(rest) if rest.ends_with('\n') => "|2+",
        Some(_) => "|2",
    };
    let block = format!("{key}: {header}\n{}", indented(text));
    let is_plain = !text.contains(|c| steers_terminal(c) && c != '\n' && c != '\t');
    match document::parse::<serde_json::Value>(&block) {
        Ok(read_back) if is_plain && read_back == wanted => block,
        _ => yaml::to_readable(&wanted),
    }
}

fn indented(text: &str) -> String {
    let line = |line| match line {
        "" => "\n".to_owned(),
        _ => format!("  {line}\n"),
    };
    text.lines().map(line).collect()
}

pub fn read(bytes: &[u8]) -> Result<Export, Error> {
    let text = text::decode(bytes)?;
    if !text.contains("holdfast_export") {
        return Err(Error::NotAnExport);
    }
    document::parse(&text).map_err(|error| {
        let has_end = text.lines().any(|line| line.starts_with("complete:"));
        match has_end || document::is_json(&text) {
            true => error.into(),
            false => Error::CutShort,
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::generated;

    fn export(policy: &str) -> Export {
        let nodes = json!({"007": {"assignment": {"parameters": {"mode": "0755"}}}});
        serde_json::from_value(
            json!({"holdfast_export": 1, "environments": {"puppet": ["2026"]},
            "policy": policy, "nodes": nodes, "complete": true}),
        )
        .unwrap()
    }

    #[test]
    fn the_policy_stays_readable() {
        let text = write(&export("# ours\n\ngroups: []\n"));
        assert!(
            text.contains("policy: |2\n  # ours\n\n  groups: []\n"),
            "{text}"
        );
    }

    #[test]
    fn an_export_cut_anywhere_is_refused() {
        let text = write(&export("groups: []\n"));
        for end in 0..text.trim_end().len() {
            assert!(read(&text.as_bytes()[..end]).is_err(), "{end}");
        }
    }

    proptest! {
        #![proptest_config(generated::seeded(256))]

        #[test]
        fn any_policy_text_reads_back_exactly(policy in "(---|\\.\\.\\.|[a#: \t\n'\"é\u{85}\u{feff}\u{2028}\u{1b}]){0,12}") {
            let mut export = export(&policy);
            export.parts = ["007", "web"].map(|it| (it.parse().unwrap(), policy.clone())).into();
            prop_assert_eq!(read(write(&export).as_bytes()).unwrap(), export);
        }
    }
}
