//! Client settings as they are written: in flags, variables or a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::Error;
use crate::formats::text;
use crate::wording::text::one_line;

/// One layer of settings: the flags, the environment or the file.
#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Connection", about = None, long_about = None)]
pub struct Options {
    /// The service; for several replicas, separate their URLs by commas [env: HOLDFAST_URL] [default: http://127.0.0.1:8144]
    #[arg(long, global = true, value_name = "URL")]
    #[serde(deserialize_with = "one_or_many")]
    pub url: Vec<String>,
    /// Not a flag, because other users can see a command line.
    #[arg(skip)]
    pub token: Option<String>,
    /// A file that holds the token [env: HOLDFAST_TOKEN_FILE, or the token itself in HOLDFAST_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// The settings file [env: HOLDFAST_CLIENT_CONFIG] [default: ~/.config/holdfast/client.toml, else /etc/holdfast/client.toml]
    #[arg(long, global = true, value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// Use this Puppet host's certificate and CA, from its ssldir or with `auto` [env: HOLDFAST_SSLDIR]
    #[arg(long, global = true, value_name = "DIR")]
    pub ssldir: Option<PathBuf>,
    /// Which certificate to use, if the ssldir holds several [env: HOLDFAST_CERTNAME]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub certname: Option<String>,
    /// Trust only these authorities [env: HOLDFAST_CA_FILE]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub ca_file: Option<PathBuf>,
    /// Refuse a server that these lists revoke [env: HOLDFAST_CRL_FILE]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub crl_file: Option<PathBuf>,
    /// A client certificate [env: HOLDFAST_CERT_FILE]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub cert_file: Option<PathBuf>,
    /// The client certificate's key [env: HOLDFAST_KEY_FILE]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    pub key_file: Option<PathBuf>,
    /// How long to wait for each replica [env: HOLDFAST_TIMEOUT] [default: 5s for a classification, else 2m]
    #[arg(long, global = true, value_name = "TIME")]
    #[serde(deserialize_with = "number_or_text")]
    pub timeout: Option<String>,
    #[arg(skip)]
    pub facts_dir: Option<PathBuf>,
    #[arg(skip)]
    pub cache_dir: Option<PathBuf>,
}

impl Options {
    pub(super) fn from_environment(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let path = |name| variable(name).map(PathBuf::from);
        Self {
            url: variable("HOLDFAST_URL").into_iter().collect(),
            token: variable("HOLDFAST_TOKEN"),
            token_file: path("HOLDFAST_TOKEN_FILE"),
            config: path("HOLDFAST_CLIENT_CONFIG"),
            ssldir: path("HOLDFAST_SSLDIR"),
            certname: variable("HOLDFAST_CERTNAME"),
            ca_file: path("HOLDFAST_CA_FILE"),
            crl_file: path("HOLDFAST_CRL_FILE"),
            cert_file: path("HOLDFAST_CERT_FILE"),
            key_file: path("HOLDFAST_KEY_FILE"),
            timeout: variable("HOLDFAST_TIMEOUT"),
            facts_dir: path("HOLDFAST_FACTS_DIR"),
            cache_dir: path("HOLDFAST_CACHE_DIR"),
        }
    }

    pub(super) fn from_file(path: &Path) -> Result<Self, Error> {
        let text = read_text(path)?;
        let mut options: Self = toml::from_str(&text).map_err(|error| {
            // Without the excerpt that `error` prints, since it could show the token.
            let place = place(path, &text, error.span().map_or(0, |it| it.start));
            Error::Invalid(format!("{place}: {}", one_line(error.message())))
        })?;
        let paths = [
            &mut options.token_file,
            &mut options.ssldir,
            &mut options.ca_file,
            &mut options.crl_file,
            &mut options.cert_file,
            &mut options.key_file,
            &mut options.facts_dir,
            &mut options.cache_dir,
        ];
        for relative in paths
            .into_iter()
            .flatten()
            .filter(|setting| *setting != Path::new("auto"))
        {
            *relative = path.parent().unwrap_or(path).join(&relative);
        }
        Ok(options)
    }

    /// Of the keys whose values are checked.
    pub(super) fn has(&self, key: &str) -> bool {
        match key {
            "url" => !self.url.is_empty(),
            "token" | "token_file" => self.token.is_some() || self.token_file.is_some(),
            "cert_file" => self.cert_file.is_some(),
            "key_file" => self.key_file.is_some(),
            "timeout" => self.timeout.is_some(),
            _ => false,
        }
    }

    /// Takes from `lower` what this layer leaves open.
    pub fn or(self, mut lower: Self) -> Self {
        if self.token.is_some() || self.token_file.is_some() {
            (lower.token, lower.token_file) = (None, None);
        }
        let url = Some(self.url).filter(|urls| !urls.is_empty());
        Self {
            url: url.unwrap_or(lower.url),
            token: self.token.or(lower.token),
            token_file: self.token_file.or(lower.token_file),
            config: self.config.or(lower.config),
            ssldir: self.ssldir.or(lower.ssldir),
            certname: self.certname.or(lower.certname),
            ca_file: self.ca_file.or(lower.ca_file),
            crl_file: self.crl_file.or(lower.crl_file),
            cert_file: self.cert_file.or(lower.cert_file),
            key_file: self.key_file.or(lower.key_file),
            timeout: self.timeout.or(lower.timeout),
            facts_dir: self.facts_dir.or(lower.facts_dir),
            cache_dir: self.cache_dir.or(lower.cache_dir),
        }
    }
}

fn place(path: &Path, text: &str, offset: usize) -> String {
    let line = text.get(..offset).unwrap_or_default().matches('\n').count() + 1;
    format!("`{}`, line {line}", path.display())
}

pub(super) fn place_in_file(path: &Path, key: &str) -> Option<String> {
    let text = read_text(path).ok()?;
    let values: HashMap<String, Spanned<toml::Value>> = toml::from_str(&text).ok()?;
    let place = place(path, &text, values.get(key)?.span().start);
    Some(format!("{place}, `{key}`"))
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(url) => Ok(vec![url]),
        // Not the same as leaving it out, which would mean this machine.
        toml::Value::Array(none) if none.is_empty() => Ok(vec![String::new()]),
        list => list
            .try_into()
            .map_err(|_| serde::de::Error::custom("expected a URL or a list of URLs")),
    }
}

fn number_or_text<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    Ok(Some(
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from),
    ))
}

pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    let unreadable =
        |cause: String| Error::Invalid(format!("cannot read `{}`: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.kind().to_string()))?;
    Ok(text::decode(&bytes)
        .map_err(|error| unreadable(error.to_string()))?
        .into_owned())
}
