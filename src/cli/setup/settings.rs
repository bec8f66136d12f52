//! The settings files of the Ruby parts and of `enc`. Setup decides how they connect, and keeps their other settings.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, to_value};

use super::access::{Access, Proof};
use super::plugins::Mode;
use crate::cli::compiler::layout::{self, Layout};
use crate::formats::{document, saved_facts};

pub const TOKEN_FILE: &str = "holdfast.token";
pub const ENC_FILE: &str = "holdfast.toml";
const RUBY_FILE: &str = "holdfast.yaml";

type Settings = Map<String, Value>;

/// The files that need a change, each with its new text.
pub fn files(
    layout: &Layout,
    mode: Mode,
    access: &Access,
    cache: &Path,
) -> anyhow::Result<Vec<(PathBuf, String)>> {
    let has_token = !matches!(access.proof, Proof::Certificate);
    let token_file = has_token.then(|| layout.confdir.join(TOKEN_FILE));
    let mut chosen = vec![
        ("url", to_value(&access.options.url)?),
        ("token_file", to_value(token_file)?),
        ("token", Value::Null),
    ];
    let path = layout.confdir.join(RUBY_FILE);
    let old = read(&path, |text| document::parse(text).ok());
    let mut files = Vec::from_iter(edit(path, &old, &chosen, ":"));

    // `enc` must not be left with a token or a URL that the report processor has given up.
    let path = layout.confdir.join(ENC_FILE);
    if mode == Mode::Enc || path.exists() {
        let old = read(&path, |text| toml::from_str(text).ok());
        let defaults = [
            ("cache_dir", to_value(cache)?),
            ("facts_dir", to_value(unusual_facts_dir(layout))?),
        ];
        chosen.push(("ssldir", to_value(&access.options.ssldir)?));
        chosen.push(("certname", to_value(&access.options.certname)?));
        chosen.extend(
            defaults
                .into_iter()
                .filter(|(key, _)| !old.contains_key(*key)),
        );
        files.extend(edit(path, &old, &chosen, " ="));
    }
    Ok(files)
}

/// A file that cannot be used is replaced.
fn read(path: &Path, parse: impl Fn(&str) -> Option<Settings>) -> Settings {
    let text = layout::read(path).unwrap_or_default();
    parse(&text).unwrap_or_default()
}

/// A null removes its setting.
fn edit(
    path: PathBuf,
    old: &Settings,
    chosen: &[(&str, Value)],
    separator: &str,
) -> Option<(PathBuf, String)> {
    let mut new = old.clone();
    new.extend(
        chosen
            .iter()
            .map(|(key, value)| (key.to_string(), value.clone())),
    );
    new.retain(|_, value| !value.is_null());
    // JSON's strings, numbers and lists are valid in both TOML and YAML.
    let lines = new
        .iter()
        .map(|(key, value)| format!("{key}{separator} {value}\n"));
    let text = format!(
        "# Written by `holdfast setup puppet`.\n{}",
        String::from_iter(lines)
    );
    (new != *old).then_some((path, text))
}

/// Where Puppet Server saves facts, unless `enc` finds that by itself.
fn unusual_facts_dir(layout: &Layout) -> Option<PathBuf> {
    let [json, yaml] = saved_facts::folders_under(&layout.vardir);
    let saves_yaml = !json.exists() && (yaml.exists() || layout.section() == "master");
    let folder = if saves_yaml { yaml } else { json };
    Some(folder).filter(|it| !saved_facts::usual_folders().contains(it))
}
