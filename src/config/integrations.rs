//! The settings for single sign-on and for webhooks.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;

use super::names::{Error, settings};
use super::sources::Sources;
use super::values;

/// Has no `Debug`, because it holds a secret.
#[derive(Clone)]
pub(crate) struct Oidc {
    /// As written, since tokens must name it exactly.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Where browsers reach holdfast. Without it, only the command line signs in.
    pub console_url: Option<Url>,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    pub session: Duration,
    pub ca: Option<PathBuf>,
}

impl Oidc {
    pub(super) fn read(sources: &Sources) -> Result<Option<Self>, Error> {
        for setting in settings().filter(|name| name.starts_with("oidc.")) {
            sources.require(setting, &["oidc.issuer"])?;
            sources.require(setting, &["oidc.client_id"])?;
        }
        let Some(issuer) = sources.get("oidc.issuer", issuer)? else {
            return Ok(None);
        };
        let text = |setting, usual: &str| {
            let given = sources.get(setting, values::text)?;
            Ok::<_, Error>(given.unwrap_or_else(|| usual.to_owned()))
        };
        let scopes = text("oidc.scopes", "openid email profile")?;
        Ok(Some(Self {
            issuer,
            client_id: text("oidc.client_id", "")?,
            client_secret: sources.secret("oidc.client_secret")?.map(|it| it.0),
            console_url: sources.get("oidc.console_url", console_url)?,
            scopes: items(&scopes).map(str::to_owned).collect(),
            name_claim: text("oidc.name_claim", "email")?,
            groups_claim: text("oidc.groups_claim", "groups")?,
            session: (sources.get("oidc.session", values::duration)?)
                .unwrap_or(Duration::from_secs(12 * 3600)),
            ca: sources.path("oidc.ca"),
        }))
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n']).filter(|it| !it.is_empty())
}

fn issuer(text: &str) -> Result<String, &'static str> {
    let url = values::http_url(text).ok();
    url.filter(|url| url.scheme() == "https" || values::is_loopback(url))
        .map(|_| text.to_owned())
        .ok_or("an `https` URL such as `https://sso.example.com/realms/main`")
}

fn console_url(text: &str) -> Result<Url, &'static str> {
    values::http_url(text).map_err(|_| "a URL such as `https://holdfast.example.com:8144`")
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Webhooks {
    pub allow: Vec<UrlPrefix>,
    pub ca: Option<PathBuf>,
}

impl Webhooks {
    pub(super) fn read(sources: &Sources) -> Result<Self, Error> {
        let prefixes = |text: &str| items(text).map(str::parse).collect();
        Ok(Self {
            allow: sources.get("webhooks.allow", prefixes)?.unwrap_or_default(),
            ca: sources.path("webhooks.ca"),
        })
    }
}

/// The start of a URL. It always holds a whole host, so `https://example.com` does not allow `example.com.test`.
#[derive(Clone, Debug)]
pub(crate) struct UrlPrefix {
    url: Url,
    /// It ends with its host, so that any port goes on from it.
    has_any_port: bool,
}

impl std::str::FromStr for UrlPrefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = values::http_url(text).ok();
        let url = url.filter(|it| !text.contains(['@', '?', '#', '*']) && it.has_host());
        let url =
            url.ok_or("a list of URL prefixes such as `https://hooks.slack.com/services/`")?;
        let origin = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        let has_any_port = text.trim_end_matches(':').eq_ignore_ascii_case(&origin);
        Ok(Self { url, has_any_port })
    }
}

impl UrlPrefix {
    /// Parsing has resolved `..` in the URL, but a receiver might decode an escaped slash and resolve more.
    pub fn allows(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.url.path());
        (url.scheme(), url.host()) == (self.url.scheme(), self.url.host())
            && (self.has_any_port || url.port() == self.url.port())
            && url.authority().rfind('@').is_none()
            && rest.is_some_and(|rest| {
                let rest = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
                !rest.split(['/', '\\', ';']).any(|segment| segment == "..")
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_allows_only_what_lies_under_it() {
        for (prefix, url, wanted) in [
            (
                "https://chat.test/hooks/",
                "https://CHAT.test:443/hooks/a?b",
                true,
            ),
            ("https://chat.test", "https://chat.test:8065/a", true),
            ("http://127.0.0.1:", "http://127.0.0.1:9/a", true),
            ("https://chat.test/", "https://chat.test:8065/a", false),
            ("https://chat.test:80", "https://chat.test:8065/a", false),
            ("https://chat.test", "https://chat.test.other.test/", false),
            ("https://chat.test", "https://chat.test@other.test/", false),
            ("https://chat.test", "https://me@chat.test/", false),
            ("https://chat.test", "http://chat.test/", false),
            (
                "https://chat.test/hooks/",
                "https://chat.test/hooks/%2e%2e/api",
                false,
            ),
            (
                "https://chat.test/hooks/",
                "https://chat.test/hooks/..%2fapi",
                false,
            ),
        ] {
            let allows = prefix
                .parse::<UrlPrefix>()
                .unwrap()
                .allows(&url.parse().unwrap());
            assert_eq!(allows, wanted, "{prefix} {url}");
        }
        for wrong in [
            "https://",
            "chat.test",
            "https://*.chat.test/",
            "ftp://chat.test/",
        ] {
            assert!(wrong.parse::<UrlPrefix>().is_err(), "{wrong}");
        }
    }
}
