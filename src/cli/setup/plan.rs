//! The files that a connected compiler has. All lie in Puppet's own folders.

use std::path::{Path, PathBuf};

use super::access::Access;
use super::disk::{self, Content};
use super::plugins::{self, Mode};
use super::review::Review;
use super::settings;
use crate::cli::compiler::layout::Layout;
use crate::cli::output::words;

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
        for (path, text) in settings::files(layout, mode, access, &cache)? {
            plan.add_settings(&path, text)?;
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

    fn add_settings(&mut self, path: &Path, text: String) -> anyhow::Result<()> {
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
