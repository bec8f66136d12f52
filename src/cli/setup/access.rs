//! How the compiler proves its role. An admin's token is never left on it.

use std::path::Path;

use anyhow::{Context, bail};

use super::record::MadeToken;
use crate::cli::compiler::layout::Layout;
use crate::client::{self, Client, Method, Options, Request, Settings};
use crate::wire::access::{Credential, Grant, Identity, Role};

/// As long as a classification waits for a replica.
const TIMEOUT: &str = "5s";

pub struct Access {
    /// The compiler's settings, without its token.
    pub options: Options,
    pub proof: Proof,
}

pub enum Proof {
    Certificate,
    /// The token of an earlier run still works.
    SavedToken,
    GivenToken(String),
    NewToken {
        name: String,
        admin: Box<Client>,
    },
}

/// Asks holdfast as the compiler will, so that a set-up that cannot work changes nothing.
pub async fn find(
    layout: &Layout,
    token_file: &Path,
    connection: &Options,
) -> anyhow::Result<Access> {
    let caller = caller(layout, connection)?;
    let urls = caller
        .urls
        .iter()
        .map(|it| it.as_str().trim_end_matches('/'));
    let certificates = match caller.uses_tls() {
        true => layout.certificates(),
        false => Options::default(),
    };
    let options = Options {
        url: urls.map(String::from).collect(),
        timeout: Some(TIMEOUT.into()),
        ..certificates
    };
    let role_with = async |token: Option<&str>| {
        let token = token.map(String::from);
        role(&Settings::from_options(Options {
            token,
            ..options.clone()
        })?)
        .await
    };
    let own_role = role_with(None).await.with_context(|| match caller.uses_tls() {
        true => "nothing was changed, since this compiler, which trusts only the Puppet CA, cannot ask holdfast",
        false => "nothing was changed",
    })?;
    let given = caller.urls.first().and_then(|url| caller.token_for(url));
    let given_role = role(&caller).await?;
    let saved = std::fs::read_to_string(token_file).unwrap_or_default();
    let saved = saved.trim();

    let classifier = Some(Role::Classifier);
    let proof = match given {
        Some(token) if given_role == classifier => Proof::GivenToken(token.to_owned()),
        _ if own_role == classifier => Proof::Certificate,
        _ if !saved.is_empty() && role_with(Some(saved)).await? == classifier => Proof::SavedToken,
        _ if given_role == Some(Role::Admin) => {
            let host = rustix::system::uname();
            let host = host.nodename().to_string_lossy();
            let host = layout.conf.get("certname").unwrap_or(&host);
            Proof::NewToken {
                // An earlier set-up of this host may have left a token behind.
                name: format!("compiler-{host}-{:04x}", rand::random::<u16>()),
                admin: Box::new(Client::new(&caller)?),
            }
        }
        _ => bail!(
            "{}, and this compiler's certificate lacks the role `classifier`; give an admin's or a classifier's token with `--token-file`, or use `holdfast cert grant`",
            match (given, given_role) {
                (None, _) => "no token was given".to_owned(),
                (_, None) => "holdfast does not accept the token".to_owned(),
                (_, Some(role)) => format!("the token has the role `{}`", role.as_str()),
            }
        ),
    };
    Ok(Access { options, proof })
}

/// Returns the secret.
pub async fn make_token(name: &str, admin: &Client) -> anyhow::Result<String> {
    let grant = Grant {
        name: name.parse()?,
        role: Role::Classifier,
        scope: None,
        expires_at: None,
        expires_in: None,
        reason: Some("holdfast setup puppet".into()),
    };
    let request = Request::api(Method::POST, &["tokens"])?.json(&grant)?;
    let made: Credential = admin.json(request).await?;
    made.token.context("the reply has no token")
}

/// At the replicas that made it, since another holdfast may have a token of the same name.
pub async fn revoke(
    token: &MadeToken,
    layout: &Layout,
    connection: &Options,
) -> anyhow::Result<()> {
    let connection = Options {
        url: token.urls.clone(),
        timeout: Some(TIMEOUT.into()),
        ..connection.clone()
    };
    let request = Request::api(Method::DELETE, &["tokens", &token.name])?
        .optional_query("reason", Some("holdfast setup puppet --undo"));
    Client::new(&caller(layout, &connection)?)?
        .send(request)
        .await?;
    Ok(())
}

/// The settings of whoever runs setup. They trust the Puppet CA, unless they name an authority.
fn caller(layout: &Layout, connection: &Options) -> Result<Settings, client::Error> {
    let settings = Settings::for_person(connection)?;
    if !settings.uses_tls() || settings.ssldir.is_some() || settings.ca_file.is_some() {
        return Ok(settings);
    }
    Settings::for_person(&connection.clone().or(layout.certificates()))
}

async fn role(settings: &Settings) -> Result<Option<Role>, client::Error> {
    let request = Request::new(Method::GET, &["whoami"])?;
    match Client::new(settings)?.json::<Identity>(request).await {
        Ok(caller) => Ok(Some(caller.role)),
        Err(error) if matches!(error.status(), Some(401 | 403)) => Ok(None),
        Err(error) => Err(error),
    }
}
