//! Gathers settings as text from the file, the environment and flags, remembering where each came from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Error;

/// Every setting. Its variable is `HOLDFAST_` and the name in upper case, with `_` for the dot.
pub const SETTINGS: [&str; 31] = [
    "listen",
    "allow_plain_http",
    "data_dir",
    "postgres_bin",
    "database_url",
    "database_url_file",
    "pool_size",
    "admin_token",
    "admin_token_file",
    "shutdown_timeout",
    "log.format",
    "log.level",
    "tls.ssldir",
    "tls.certname",
    "tls.cert",
    "tls.key",
    "tls.ca",
    "tls.crl",
    "tls.refuse_expired_crl",
    "limits.header_timeout",
    "limits.body_timeout",
    "limits.max_requests",
    "limits.max_body_memory",
    "limits.max_connections",
    "puppetdb.url",
    "puppetdb.timeout",
    "puppetdb.ssldir",
    "puppetdb.certname",
    "puppetdb.cert",
    "puppetdb.key",
    "puppetdb.ca",
];
const SECTIONS: [&str; 4] = ["log", "tls", "limits", "puppetdb"];

/// Later layers beat earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layer {
    File,
    Environment,
    Flag,
}

struct Given {
    value: OsString,
    layer: Layer,
    /// How a message names it.
    origin: String,
}

#[derive(Default)]
pub(super) struct Sources {
    given: BTreeMap<&'static str, Given>,
    /// What the file's relative paths start from.
    file_dir: PathBuf,
}

impl Sources {
    pub(super) fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let text = read_text(path)?;
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            // The parser's own rendering would quote the line, which may hold a password.
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(offset).filter(|&b| b == b'\n').count();
            let (path, cause) = (path.display(), error.message().replace('\n', "; "));
            Error(format!(
                "`{path}` is not valid TOML at line {line}: {cause}"
            ))
        })?;
        self.file_dir = path.parent().map(Path::to_owned).unwrap_or_default();
        self.add_table(path, "", table)
    }

    fn add_table(&mut self, path: &Path, prefix: &str, table: toml::Table) -> Result<(), Error> {
        for (key, value) in table {
            let name = format!("{prefix}{key}");
            let origin = format!("`{}` in `{}`", name.escape_debug(), path.display());
            let setting = SETTINGS.into_iter().find(|setting| *setting == name);
            let (setting, text) = match (setting, value) {
                (None, toml::Value::Table(table))
                    if !table.is_empty() || SECTIONS.contains(&&*name) =>
                {
                    self.add_table(path, &format!("{name}."), table)?;
                    continue;
                }
                (None, _) => return Err(unknown(&origin, closest(&name).map(str::to_owned))),
                (Some(setting), toml::Value::String(text)) => (setting, text),
                (Some(setting), toml::Value::Integer(number)) => (setting, number.to_string()),
                (Some(setting), toml::Value::Boolean(flag)) => (setting, flag.to_string()),
                (Some(_), _) => {
                    return Err(Error(format!(
                        "{origin} must be a string, a whole number or a boolean"
                    )));
                }
            };
            if text.trim().is_empty() {
                return Err(Error(format!(
                    "{origin} is empty; give a value or remove the line"
                )));
            }
            refuse_if_garbled(&text, &origin)?;
            self.set(setting, text.into(), Layer::File, origin);
        }
        Ok(())
    }

    pub(super) fn add_environment(
        &mut self,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<(), Error> {
        for (name, value) in variables {
            let Some(name) = name.to_str().filter(|name| name.starts_with("HOLDFAST_")) else {
                continue;
            };
            let origin = format!("`{name}`");
            match SETTINGS
                .into_iter()
                .find(|setting| variable(setting) == name)
            {
                // Compose and systemd pass on an unset variable as an empty one.
                Some(_) if value.is_empty() => {}
                Some(setting) => self.set(setting, value, Layer::Environment, origin),
                None => refuse_if_misspelt(name, &origin)?,
            }
        }
        Ok(())
    }

    pub(super) fn add_flag(&mut self, setting: &'static str, value: Option<impl Into<OsString>>) {
        if let Some(value) = value {
            let origin = format!(
                "`--{}`",
                setting.trim_start_matches("tls.").replace('_', "-")
            );
            self.set(setting, value.into(), Layer::Flag, origin);
        }
    }

    fn set(&mut self, setting: &'static str, value: OsString, layer: Layer, origin: String) {
        self.given.insert(
            setting,
            Given {
                value,
                layer,
                origin,
            },
        );
    }

    pub(super) fn has(&self, setting: &str) -> bool {
        self.given.contains_key(setting)
    }

    /// The setting's value, where `parse` fails with what it expected.
    pub(super) fn get<T>(
        &self,
        setting: &str,
        parse: impl FnOnce(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>, Error> {
        let Some(Given { value, origin, .. }) = self.given.get(setting) else {
            return Ok(None);
        };
        let text = value.to_string_lossy();
        parse(text.trim()).map(Some).map_err(|expected| {
            let shown = text.escape_debug();
            Error(format!("{origin} must be {expected}, not `{shown}`"))
        })
    }

    pub(super) fn path(&self, setting: &str) -> Option<PathBuf> {
        self.given.get(setting).map(|given| match given.layer {
            Layer::File if given.value != "auto" => self.file_dir.join(&given.value),
            _ => PathBuf::from(&given.value),
        })
    }

    /// A value that no message repeats, given itself or as `SETTING_file`, and how to name it.
    pub(super) fn secret(&self, setting: &str) -> Result<Option<(String, &str)>, Error> {
        let file_setting = format!("{setting}_file");
        let layer = |setting: &str| self.given.get(setting).map(|given| given.layer);
        let (text, origin) = match (self.given.get(setting), self.given.get(&*file_setting)) {
            (Some(direct), Some(file)) if direct.layer == file.layer => {
                let (direct, file) = (&direct.origin, &file.origin);
                return Err(Error(format!(
                    "{direct} and {file} are both set; remove one"
                )));
            }
            (_, Some(file)) if layer(&file_setting) > layer(setting) => {
                let path = self.path(&file_setting).unwrap_or_default();
                (read_text(&path)?, &file.origin)
            }
            (Some(direct), _) => (direct.value.to_string_lossy().into_owned(), &direct.origin),
            (None, _) => return Ok(None),
        };
        refuse_if_garbled(&text, origin)?;
        match text.trim() {
            "" => Err(Error(format!("{origin} gives an empty value"))),
            text => Ok(Some((text.to_owned(), origin))),
        }
    }

    /// Fails if `setting` is given without any of `needed`.
    pub(super) fn require(&self, setting: &str, needed: &[&str]) -> Result<(), Error> {
        match self.given.get(setting) {
            Some(given) if !needed.iter().any(|name| self.has(name)) => {
                let (origin, needed) = (&given.origin, needed.join("` or `"));
                Err(Error(format!("{origin} needs `{needed}` to be set too")))
            }
            _ => Ok(()),
        }
    }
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

fn variable(setting: &str) -> String {
    format!("HOLDFAST_{}", setting.replace('.', "_").to_uppercase())
}

/// The client's variables share the prefix, so only one that looks meant for the server is refused.
fn refuse_if_misspelt(name: &str, origin: &str) -> Result<(), Error> {
    let near = (SETTINGS.into_iter().map(variable))
        .map(|known| (strsim::damerau_levenshtein(&known, name), known))
        .min()
        .and_then(|(distance, known)| (distance <= 2).then_some(known));
    let in_section =
        (SECTIONS.iter()).any(|section| name.starts_with(&format!("{}_", variable(section))));
    // Kubernetes sets these for every service whose name starts with `holdfast`.
    let injected = name.contains("_PORT") || name.contains("_SERVICE_");
    if near.is_some() || (in_section && !injected) {
        return Err(unknown(origin, near));
    }
    Ok(())
}

/// The setting that was probably meant: a near spelling, or the same name in another section.
fn closest(name: &str) -> Option<&'static str> {
    let last = |name: &str| name.rsplit('.').next().map(str::to_owned);
    let near = (SETTINGS.into_iter())
        .map(|setting| (strsim::damerau_levenshtein(setting, name), setting))
        .min()
        .and_then(|(distance, setting)| (distance <= 3).then_some(setting));
    near.or_else(|| {
        SETTINGS
            .into_iter()
            .find(|setting| last(setting) == last(name))
    })
}

fn unknown(origin: &str, meant: Option<String>) -> Error {
    Error(match meant {
        Some(meant) => format!("{origin} is not a setting; did you mean `{meant}`?"),
        None => format!("{origin} is not a setting; `holdfast serve --help` lists them"),
    })
}
