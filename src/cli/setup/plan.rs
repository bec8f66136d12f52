//! The files that a connected compiler has. All lie in Puppet's own folders.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Map, Value, json};

use super::access::{Access, Proof};
use super::disk::{self, Content};
use super::plugins::{self, Mode};
use super::review::Review;
use crate::cli::compiler::layout::Layout;
use crate::cli::output::words;
use crate::formats::{saved_facts, yaml};

pub const TOKEN_FILE: &str = "holdfast.token";
pub const ENC_SETTINGS: &str = "holdfast.toml";
pub const RUBY_SETTINGS: &str = "holdfast.yaml";
const HEADING: &str = "# Written by `holdfast setup puppet`.";

pub struct Change {
    pub path: PathBuf,
    pub old: Content,
    pub new: Content,
    /// For Puppet Server's user alone.
    pub is_private: bool,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub review: Review,
    /// The folder for the last answers, if it is new.
    pub cache: Option<PathBuf>,
}

impl Plan {
    pub fn new(layout: &Layout, mode: Mode, access: &Access) -> anyhow::Result<Self> {
        let mut plan = Self::default();
        plan.add_plugins(layout, mode)?;

        let cache = layout.vardir.join("holdfast");
        if mode != Mode::Watch && !cache.exists() {
            plan.add(&cache, Content::Folder, true)?;
            let step = format!("Make {}, for the last answers", cache.display());
            plan.review.add([step]);
            plan.cache = Some(cache.clone());
        }
        let token_file = layout.confdir.join(TOKEN_FILE);
        let has_token = !matches!(access.proof, Proof::Certificate);
        let mut settings = Map::new();
        settings.insert("url".into(), json!(access.options.url));
        settings.extend(entry("token_file", has_token.then_some(&token_file))?);
        let text = yaml::to_readable(&Value::Object(settings.clone()));
        plan.add_settings(&layout.confdir.join(RUBY_SETTINGS), &text)?;

        // `enc` must not be left with a token or a URL that the report processor has given up.
        let enc_settings = layout.confdir.join(ENC_SETTINGS);
        if mode == Mode::Enc || enc_settings.exists() {
            settings.extend(entry("ssldir", access.options.ssldir.as_ref())?);
            settings.extend(entry("certname", access.options.certname.as_ref())?);
            settings.extend(entry("cache_dir", Some(cache))?);
            settings.extend(entry("facts_dir", unusual_facts_dir(layout))?);
            plan.add_settings(&enc_settings, &toml::to_string(&settings)?)?;
        }
        Ok(plan)
    }

    /// Says whether that is a change. Missing folders are made first.
    pub fn add(&mut self, path: &Path, new: Content, is_private: bool) -> anyhow::Result<bool> {
        let path = match new {
            Content::Link(_) => path.to_owned(),
            _ => disk::resolve(path),
        };
        let old = Content::at(&path)?;
        if old == new || self.changes.iter().any(|it| it.path == path) {
            return Ok(false);
        }
        if let Some(folder) = path.parent().filter(|it| !it.exists()) {
            self.add(folder, Content::Folder, false)?;
        }
        self.changes.push(Change {
            path,
            old,
            new,
            is_private,
        });
        Ok(true)
    }

    /// Where the class `holdfast::compiler` puts them, so that either can take over from the other.
    fn add_plugins(&mut self, layout: &Layout, mode: Mode) -> anyhow::Result<()> {
        let module = layout.codedir.join("modules/holdfast_terminus");
        let (mut written, mut links) = (0, Vec::new());
        for plugin in &plugins::ALL {
            let path = module.join("lib").join(plugin.path);
            // Files of two releases must not be mixed.
            if mode < plugin.needed_from && !path.exists() {
                continue;
            }
            written += usize::from(self.add(&path, Content::File(plugin.text.into()), false)?);
            let link = layout.libdir().join(plugin.path);
            if plugin.is_entry() && self.add(&link, Content::Link(path), false)? {
                links.push(format!("Link {} to that module", link.display()));
            }
        }
        let files = words::count(written, "Ruby file");
        let step = format!("Install {files} in {}", module.display());
        self.review.add((written > 0).then_some(step));
        self.review.add(links);
        Ok(())
    }

    fn add_settings(&mut self, path: &Path, settings: &str) -> anyhow::Result<()> {
        let text = format!("{HEADING}\n{settings}");
        let old = std::fs::read(path).unwrap_or_default();
        let old = String::from_utf8_lossy(&old);
        if old.contains("holdfast::compiler") {
            self.review.warnings.push(format!(
                "the class `holdfast::compiler` manages `{}`, and will put back its own settings",
                path.display()
            ));
        }
        self.review.edit(path, &old, &text);
        self.add(path, Content::File(text.into()), false).map(drop)
    }
}

fn entry(
    key: &str,
    value: Option<impl serde::Serialize>,
) -> anyhow::Result<Option<(String, Value)>> {
    let value = value.map(serde_json::to_value).transpose();
    let value = value.with_context(|| format!("cannot write the setting `{key}`"))?;
    Ok(value.map(|value| (key.to_owned(), value)))
}

/// Where Puppet Server saves facts, unless `enc` finds that by itself.
fn unusual_facts_dir(layout: &Layout) -> Option<PathBuf> {
    let [json, yaml] = saved_facts::folders_under(&layout.vardir);
    let saves_yaml = !json.exists() && (yaml.exists() || layout.section() == "master");
    let folder = if saves_yaml { yaml } else { json };
    Some(folder).filter(|it| !saved_facts::usual_folders().contains(it))
}
