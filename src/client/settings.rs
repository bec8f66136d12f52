//! Client settings. Flags beat the environment, which beats the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;

use super::options::{Options, place_in_file, read_text};
use super::{Error, Logins};
use crate::config::{self, is_loopback};
use crate::tls::{self, HostFiles};

const DEFAULT_URL: &str = "http://127.0.0.1:8144";
/// A waiting request holds one of the few workers of Puppet Server or a Salt master. A replica without its database answers in 2 s.
pub const CLASSIFY_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const LOGIN: &str = "`holdfast login`";
const SYSTEM_FILE: &str = "/etc/holdfast/client.toml";

#[derive(Clone)]
pub struct Settings {
    /// The settings file that was read.
    pub file: Option<PathBuf>,
    pub urls: Vec<Url>,
    pub ssldir: Option<PathBuf>,
    pub certname: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub crl_file: Option<PathBuf>,
    /// A certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub timeout: Option<Duration>,
    pub facts_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    token: Option<Token>,
    /// What `holdfast serve` saved for this user on its first start.
    saved_admin_token: Option<Token>,
    /// By URL.
    logins: BTreeMap<String, Token>,
}

#[derive(Clone)]
pub(super) struct Token {
    pub secret: String,
    /// How a message names the place that it came from.
    pub origin: String,
}

impl Settings {
    pub fn load(flags: &Options) -> Result<Self, Error> {
        Self::load_with(flags, &|name| std::env::var(name).ok())
    }

    /// Also uses what `holdfast login` saved. Classification never does, since a login ends.
    pub(crate) fn for_person(flags: &Options) -> Result<Self, Error> {
        let token = |secret| Token {
            secret,
            origin: LOGIN.to_owned(),
        };
        let logins = Logins::load()?.tokens.into_iter();
        Ok(Self {
            logins: logins.map(|(url, secret)| (url, token(secret))).collect(),
            ..Self::load(flags)?
        })
    }

    /// Where the token comes from that would be used in place of a login.
    pub(crate) fn token_origin(&self) -> Option<&str> {
        self.token.as_ref().map(|it| it.origin.as_str())
    }

    /// The same settings, with only this token.
    pub(crate) fn with_login(&self, secret: Option<String>) -> Self {
        Self {
            token: secret.map(|secret| Token {
                secret,
                origin: LOGIN.to_owned(),
            }),
            saved_admin_token: None,
            ..self.clone()
        }
    }

    /// As a process with another environment would load them.
    pub fn load_with(
        flags: &Options,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let mut settings = Self::resolve(flags, &variable)?;
        if settings.token.is_none() && settings.urls.iter().any(is_loopback) {
            let path = config::admin_token_path_in(&|name| variable(name).map(Into::into));
            settings.saved_admin_token = path.and_then(|path| read_token(&path).ok());
        }
        Ok(settings)
    }

    /// The same settings without failover, and with a classification's short time-out.
    pub fn for_replica(&self, url: &Url) -> Self {
        Self {
            urls: vec![url.clone()],
            timeout: self.timeout.or(Some(CLASSIFY_TIMEOUT)),
            ..self.clone()
        }
    }

    pub fn uses_tls(&self) -> bool {
        self.urls.iter().any(|url| url.scheme() == "https")
    }

    /// The files in the `ssldir`, if one is set.
    pub fn host_files(&self) -> Result<Option<HostFiles>, tls::Error> {
        let find = |dir| HostFiles::from_ssldir(dir, self.certname.as_deref());
        self.ssldir.as_ref().map(find).transpose()
    }

    pub fn token_for(&self, url: &Url) -> Option<&str> {
        self.token_at(url).map(|token| token.secret.as_str())
    }

    /// The saved admin token never leaves this machine, and never stands in for a client certificate.
    pub(super) fn token_at(&self, url: &Url) -> Option<&Token> {
        let shows_certificate =
            url.scheme() == "https" && (self.ssldir.is_some() || self.identity.is_some());
        let saved = self
            .saved_admin_token
            .as_ref()
            .filter(|_| is_loopback(url) && !shows_certificate);
        self.token
            .as_ref()
            .or(self.logins.get(url.as_str()))
            .or(saved)
    }

    fn resolve(flags: &Options, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let user_folder = |xdg: &str, in_home: &str| {
            let base = variable(xdg)
                .map(PathBuf::from)
                .or_else(|| Some(Path::new(&variable("HOME")?).join(in_home)));
            base.map(|base| base.join("holdfast"))
        };
        let layer = flags.clone().or(Options::from_environment(variable));
        let file = layer.config.clone().or_else(|| {
            let own =
                user_folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("client.toml"));
            own.into_iter()
                .chain([SYSTEM_FILE.into()])
                .find(|path| path.exists())
        });
        let mut options = layer.clone().or(file
            .as_deref()
            .map(Options::from_file)
            .transpose()?
            .unwrap_or_default());
        options.cache_dir = options
            .cache_dir
            .or_else(|| user_folder("XDG_CACHE_HOME", ".cache"));
        let place = |key| {
            let file = file.as_deref().filter(|_| !layer.has(key))?;
            place_in_file(file, key)
        };
        let settings = Self::check(options).map_err(|(key, error)| match place(key) {
            Some(place) => Error::Invalid(format!("{place}: {error}")),
            None => error,
        })?;
        Ok(Self { file, ..settings })
    }

    /// Only these options: no environment, no file and no saved token.
    pub fn from_options(options: Options) -> Result<Self, Error> {
        Self::check(options).map_err(|(_, error)| error)
    }

    /// Fails with the key that is at fault.
    fn check(options: Options) -> Result<Self, (&'static str, Error)> {
        let at = |key| move |error| (key, error);
        let alone = || Error::Invalid("`cert_file` and `key_file` go together; set both".into());
        let token_origin = "`HOLDFAST_TOKEN` or the setting `token`";
        Ok(Self {
            file: None,
            urls: parse_urls(&options.url).map_err(at("url"))?,
            identity: match (options.cert_file, options.key_file) {
                (Some(cert), Some(key)) => Some((cert, key)),
                (None, None) => None,
                (Some(_), None) => return Err(("cert_file", alone())),
                (None, Some(_)) => return Err(("key_file", alone())),
            },
            token: match (&options.token, &options.token_file) {
                (Some(token), _) => Some(check_token(token, token_origin).map_err(at("token"))?),
                (None, Some(file)) => Some(read_token(file).map_err(at("token_file"))?),
                (None, None) => None,
            },
            timeout: (options.timeout.as_deref().map(parse_timeout))
                .transpose()
                .map_err(at("timeout"))?,
            cache_dir: options.cache_dir,
            facts_dir: options.facts_dir,
            ssldir: options.ssldir,
            certname: options.certname,
            ca_file: options.ca_file,
            crl_file: options.crl_file,
            token_file: options.token_file,
            saved_admin_token: None,
            logins: BTreeMap::new(),
        })
    }
}

fn parse_urls(lists: &[String]) -> Result<Vec<Url>, Error> {
    let lists = if lists.is_empty() {
        DEFAULT_URL.to_owned()
    } else {
        lists.join(",")
    };
    let urls: Vec<&str> = lists
        .split(',')
        .map(str::trim)
        .filter(|url| !url.is_empty())
        .collect();
    if urls.is_empty() {
        return Err(Error::Invalid(
            "the setting `url` is empty; name at least one replica".into(),
        ));
    }
    urls.into_iter().map(parse_url).collect()
}

fn parse_url(text: &str) -> Result<Url, Error> {
    if text.contains('@') {
        return Err(Error::Invalid(
            "a URL cannot hold a user or a password; set `token_file` instead".into(),
        ));
    }
    Url::parse(text)
        .ok()
        .filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none()
        })
        .ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not a usable URL; write it like `https://HOST:8144`"
            ))
        })
}

fn parse_timeout(text: &str) -> Result<Duration, Error> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .filter(|timeout| !timeout.is_zero() && *timeout <= Duration::from_secs(24 * 60 * 60))
        .ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not a time-out of up to a day; write it like `5s` or `500ms`"
            ))
        })
}

fn read_token(path: &Path) -> Result<Token, Error> {
    check_token(&read_text(path)?, &format!("`{}`", path.display()))
}

fn check_token(text: &str, origin: &str) -> Result<Token, Error> {
    let secret = text.trim();
    if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Invalid(format!(
            "the token in {origin} is empty or is not one word; give the token and nothing else"
        )));
    }
    Ok(Token {
        secret: secret.to_owned(),
        origin: origin.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(
        flags: &Options,
        environment: &[(&str, &str)],
        file: &str,
    ) -> Result<Settings, Error> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("client.toml"), file).unwrap();
        std::fs::write(dir.path().join("token"), "\u{feff}from-file \r\n").unwrap();
        let flags = Options {
            config: Some(dir.path().join("client.toml")),
            ..flags.clone()
        };
        Settings::resolve(&flags, &|name| {
            environment
                .iter()
                .find(|pair| pair.0 == name)
                .map(|pair| pair.1.into())
        })
    }

    #[test]
    fn flags_beat_the_environment_which_beats_the_file() {
        let file =
            "\u{feff}url = ['http://a', 'http://b']\r\ntoken_file = 'token'\r\ntimeout = 1.5\r\n";
        let summary = |settings: Settings| {
            let hosts: Vec<_> = settings.urls.iter().filter_map(Url::host_str).collect();
            format!(
                "{hosts:?} {} {:?}",
                settings.token.as_ref().unwrap().secret,
                settings.timeout.unwrap()
            )
        };
        let environment = [
            ("HOLDFAST_URL", "http://c, http://d,"),
            ("HOLDFAST_TOKEN", "from-env"),
        ];
        let none = Options::default();
        let flags = Options {
            url: vec!["http://e".into()],
            timeout: Some("2s".into()),
            ..Options::default()
        };
        assert_eq!(
            summary(resolve(&none, &[], file).unwrap()),
            r#"["a", "b"] from-file 1.5s"#
        );
        assert_eq!(
            summary(resolve(&none, &environment, file).unwrap()),
            r#"["c", "d"] from-env 1.5s"#
        );
        assert_eq!(
            summary(resolve(&flags, &environment, file).unwrap()),
            r#"["e"] from-env 2s"#
        );
    }

    #[test]
    fn the_file_is_not_blamed_for_a_variable() {
        let wrong = [("HOLDFAST_TIMEOUT", "soon")];
        let error = resolve(&Options::default(), &wrong, "timeout = 5").err();
        assert!(error.unwrap().to_string().starts_with("`soon` is not"));
    }

    #[test]
    fn the_saved_admin_token_stays_on_loopback() {
        let mut settings = resolve(&Options::default(), &[], "ssldir = 'auto'").unwrap();
        settings.saved_admin_token = check_token("admin", "a file").ok();
        let token = |url: &str| settings.token_for(&url.parse().unwrap());
        for url in ["http://127.0.0.1:1", "http://[::1]", "http://LOCALHOST"] {
            assert_eq!(token(url), Some("admin"), "{url}");
        }
        for url in [
            "http://192.0.2.1",
            "http://localhost.example.test",
            "https://localhost",
        ] {
            assert_eq!(token(url), None, "{url}");
        }
    }

    #[test]
    fn wrong_settings_are_named_without_secrets() {
        for (file, expected) in [
            ("\nulr = 'x'", "line 2: unknown field `ulr`"),
            ("\nurl = 'host:8144'", "line 2, `url`: `host:8144` is not"),
            (
                "\r\n\r\ntimeout = \"\"",
                "client.toml`, line 3, `timeout`: `` is not",
            ),
            ("url = 'http://me:secret@host'", "cannot hold a user"),
            ("url = []", "`url` is empty"),
            ("timeout = 0", "`0` is not a time-out"),
            ("token = secret", "line 1"),
            ("token = 'a secret'", "not one word"),
            (
                "token_file = 'missing'",
                "line 1, `token_file`: cannot read",
            ),
            ("cert_file = 'a.pem'", "set both"),
        ] {
            let message = resolve(&Options::default(), &[], file)
                .err()
                .unwrap()
                .to_string();
            assert!(
                message.contains(expected) && !message.contains("secret"),
                "{message}"
            );
        }
    }
}
