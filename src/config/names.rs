//! The names of the settings, and the refusal of a wrong one.

/// A wrong setting, named with where it was given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) String);

/// The settings of the first release, which cannot grow. A variable is `HOLDFAST_` and the name in upper case, with `_` for the dot.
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
const LATER_SETTINGS: [&str; 12] = [
    "oidc.issuer",
    "oidc.client_id",
    "oidc.client_secret",
    "oidc.client_secret_file",
    "oidc.console_url",
    "oidc.scopes",
    "oidc.name_claim",
    "oidc.groups_claim",
    "oidc.session",
    "oidc.ca",
    "webhooks.allow",
    "webhooks.ca",
];
/// Those that the file may give as an array. In a variable, commas or spaces separate the items.
pub(super) const LISTS: [&str; 2] = ["oidc.scopes", "webhooks.allow"];
pub(super) const SECTIONS: [&str; 6] = ["log", "tls", "limits", "puppetdb", "oidc", "webhooks"];

pub(crate) fn settings() -> impl Iterator<Item = &'static str> {
    SETTINGS.into_iter().chain(LATER_SETTINGS)
}

pub(super) fn variable(setting: &str) -> String {
    format!("HOLDFAST_{}", setting.replace('.', "_").to_uppercase())
}

/// The client's variables share the prefix, so only one that looks meant for the server is refused.
pub(super) fn refuse_if_misspelt(name: &str) -> Result<(), Error> {
    let near = (settings().map(variable))
        .map(|known| (strsim::damerau_levenshtein(&known, name), known))
        .min()
        .and_then(|(distance, known)| (distance <= 2).then_some(known));
    let in_section =
        (SECTIONS.iter()).any(|section| name.starts_with(&format!("{}_", variable(section))));
    // Kubernetes sets these for every service whose name starts with `holdfast`.
    let injected = name.contains("_PORT") || name.contains("_SERVICE_");
    if near.is_some() || (in_section && !injected) {
        return Err(unknown(&format!("`{name}`"), near));
    }
    Ok(())
}

/// The setting that was probably meant: a near spelling, or the same name in another section.
pub(super) fn closest(name: &str) -> Option<&'static str> {
    let last = |name: &str| name.rsplit('.').next().map(str::to_owned);
    let near = settings()
        .map(|setting| (strsim::damerau_levenshtein(setting, name), setting))
        .min()
        .and_then(|(distance, setting)| (distance <= 3).then_some(setting));
    near.or_else(|| settings().find(|setting| last(setting) == last(name)))
}

pub(super) fn unknown(origin: &str, meant: Option<String>) -> Error {
    Error(match meant {
        Some(meant) => format!("{origin} is not a setting; did you mean `{meant}`?"),
        None => format!("{origin} is not a setting; `holdfast serve --help` lists them"),
    })
}
