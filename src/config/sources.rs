//! Layers the settings from the file, the environment and flags, each as text with its origin.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use figment::value::{Dict, Map, Tag, Value};
use figment::{Figment, Metadata, Profile, Provider, Source};

use super::names::{
    Error, LISTS, SECTIONS, closest, refuse_if_misspelt, settings, unknown, variable,
};

/// One source's settings. Its metadata words a setting's origin for messages.
struct Layer(Metadata, BTreeMap<&'static str, String>);

/// One setting of a layer.
struct Given<'a>(&'a Metadata, (&'a str, &'a str));

impl Provider for Given<'_> {
    fn metadata(&self) -> Metadata {
        self.0.clone()
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        self.1.data()
    }
}

/// A layer that is added later beats the earlier ones.
#[derive(Default)]
pub(super) struct Sources(Figment);

impl Sources {
    fn add(&mut self, layer: Layer) -> Result<(), Error> {
        let origin = |setting| layer.0.interpolate(&Profile::Default, &[setting]);
        for (setting, text) in &layer.1 {
            refuse_if_garbled(text, &origin(*setting))?;
            if let Some(rival) = setting
                .strip_suffix("_file")
                .filter(|it| layer.1.contains_key(it))
            {
                let (direct, file) = (origin(rival), origin(setting));
                return Err(Error(format!(
                    "{direct} and {file} are both set; remove one"
                )));
            }
            self.0 = std::mem::take(&mut self.0).merge(Given(&layer.0, (setting, text)));
        }
        Ok(())
    }

    pub(super) fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let (text, shown) = (read_text(path)?, path.display().to_string());
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            // The parser's own rendering would quote the line, which may hold a password.
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(offset).filter(|&b| b == b'\n').count();
            let cause = error.message().replace('\n', "; ");
            Error(format!(
                "`{shown}` is not valid TOML at line {line}: {cause}"
            ))
        })?;
        let metadata = Metadata::from("file", path).interpolater(move |_, keys| {
            format!("`{}` in `{shown}`", keys.join(".").escape_debug())
        });
        let mut layer = Layer(metadata, BTreeMap::new());
        flatten("", table, &mut layer)?;
        self.add(layer)
    }

    pub(super) fn add_environment(
        &mut self,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<(), Error> {
        let mut given = BTreeMap::new();
        for (name, value) in variables {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            match settings().find(|known| variable(known) == name) {
                // Compose and systemd pass on an unset variable as an empty one.
                Some(setting) => given.extend((!value.is_empty()).then(|| (setting, value.into()))),
                None if name.starts_with("HOLDFAST_") => refuse_if_misspelt(&name)?,
                None => {}
            }
        }
        let origin = |_: &_, keys: &[&str]| format!("`{}`", variable(&keys.join(".")));
        self.add(Layer(Metadata::default().interpolater(origin), given))
    }

    pub(super) fn add_flag(
        &mut self,
        setting: &'static str,
        value: Option<impl Into<OsString>>,
    ) -> Result<(), Error> {
        let flag = format!(
            "`--{}`",
            setting.trim_start_matches("tls.").replace('_', "-")
        );
        let given = value.map(|value| (setting, value.into().to_string_lossy().into()));
        let metadata = Metadata::default().interpolater(move |_, _| flag.clone());
        self.add(Layer(metadata, given.into_iter().collect()))
    }

    pub(super) fn has(&self, setting: &str) -> bool {
        self.0.contains(setting)
    }

    /// The setting's text, and how a message names it.
    fn given(&self, setting: &str) -> Option<(String, String)> {
        let origin = self
            .0
            .find_metadata(setting)?
            .interpolate(&Profile::Default, &[setting]);
        Some((self.0.extract_inner(setting).ok()?, origin))
    }

    /// The setting's value, where `parse` fails with what it expected.
    pub(super) fn get<T>(
        &self,
        setting: &str,
        parse: impl FnOnce(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, Error> {
        let parsed = self.given(setting).map(|(text, origin)| {
            let shown = text.escape_debug();
            parse(text.trim())
                .map_err(|expected| Error(format!("{origin} must be {expected}, not `{shown}`")))
        });
        parsed.transpose()
    }

    /// A path in the file starts from the file's folder.
    pub(super) fn path(&self, setting: &str) -> Option<PathBuf> {
        let (text, _) = self.given(setting)?;
        Some(match &self.0.find_metadata(setting)?.source {
            Some(Source::File(file)) if text != "auto" => file.parent()?.join(text),
            _ => text.into(),
        })
    }

    /// A value that no message repeats, given itself or as `SETTING_file`, and how to name it.
    pub(super) fn secret(&self, setting: &str) -> Result<Option<(String, String)>, Error> {
        let in_file = format!("{setting}_file");
        // Tags rise with each layer.
        let layer = |name| -> Option<Tag> { self.0.find_value(name).as_ref().map(Value::tag).ok() };
        let (text, origin) = match (
            self.given(setting),
            self.given(&in_file).zip(self.path(&in_file)),
        ) {
            (_, Some(((_, origin), path))) if layer(&in_file) > layer(setting) => {
                (read_text(&path)?, origin)
            }
            (Some(direct), _) => direct,
            (None, _) => return Ok(None),
        };
        refuse_if_garbled(&text, &origin)?;
        match text.trim() {
            "" => Err(Error(format!("{origin} gives an empty value"))),
            text => Ok(Some((text.to_owned(), origin))),
        }
    }

    /// Fails if `setting` is given without any of `needed`.
    pub(super) fn require(&self, setting: &str, needed: &[&str]) -> Result<(), Error> {
        match self.given(setting) {
            Some((_, origin)) if !needed.iter().any(|name| self.has(name)) => {
                let needed = needed.join("` or `");
                Err(Error(format!("{origin} needs `{needed}` to be set too")))
            }
            _ => Ok(()),
        }
    }
}

fn flatten(prefix: &str, table: toml::Table, layer: &mut Layer) -> Result<(), Error> {
    use toml::Value::{Array, Boolean, Integer, String, Table};
    for (key, value) in table {
        let name = format!("{prefix}{key}");
        let origin = layer.0.interpolate(&Profile::Default, &[&name]);
        let wrong = |cause| Err(Error(format!("{origin} {cause}")));
        match (settings().find(|setting| *setting == name), value) {
            (None, Table(table)) if !table.is_empty() || SECTIONS.contains(&&*name) => {
                flatten(&format!("{name}."), table, layer)?
            }
            (None, _) => return Err(unknown(&origin, closest(&name).map(str::to_owned))),
            (_, String(text)) if text.trim().is_empty() => {
                return wrong("is empty; give a value or remove the line");
            }
            (Some(setting), String(text)) => layer.1.extend([(setting, text)]),
            (Some(setting), value @ (Integer(_) | Boolean(_))) => {
                layer.1.extend([(setting, value.to_string())])
            }
            (Some(setting), Array(items)) if LISTS.contains(&setting) => {
                match Option::<Vec<_>>::from_iter(items.iter().map(toml::Value::as_str)) {
                    Some(items) => layer.1.extend([(setting, items.join(" "))]),
                    None => return wrong("must hold only strings"),
                }
            }
            _ => return wrong("must be a string, a whole number or a boolean"),
        }
    }
    Ok(())
}

fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path)
        .map_err(|cause| Error(format!("cannot read `{}`: {cause}", path.display())))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A comment may be in any encoding, but a value would become another folder or password.
fn refuse_if_garbled(value: &str, origin: &str) -> Result<(), Error> {
    if value.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error(format!(
            "{origin} gives a value that is not UTF-8; save it as UTF-8"
        )));
    }
    Ok(())
}
