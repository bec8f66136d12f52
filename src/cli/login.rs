//! `holdfast login` and `logout`.

use std::os::unix::fs::DirBuilderExt;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};

use super::output::{self, Json, say, time};
use super::{exit, files, whoami};
use crate::client::{self, Client, Logins, Method, Options, Request, Settings};
use crate::wire::sso::{DeviceLogin, DevicePoll, LoginState};

const EXAMPLES: &str = "It prints an address and a code, to confirm in a browser on any machine.

Examples:
  holdfast login --url https://holdfast.example.com:8144";

/// What RFC 8628 adds to the pause when the provider asks for less haste.
const SLOW_DOWN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    json: Json,
}

fn save(logins: &Logins) -> anyhow::Result<()> {
    let path = logins
        .path
        .as_ref()
        .context("this user has no home folder to keep the login in")?;
    let mut folders = std::fs::DirBuilder::new();
    (folders
        .recursive(true)
        .mode(0o700)
        .create(path.parent().unwrap_or(path)))
    .with_context(|| format!("cannot write {}", files::name(path)))?;
    files::write_privately(path, &serde_json::to_string_pretty(&logins.tokens)?)
}

async fn await_approval(
    client: &Client,
    begun: DeviceLogin,
) -> anyhow::Result<(String, DateTime<Utc>)> {
    let poll = DevicePoll {
        device_code: begun.device_code,
    };
    let poll = Request::api(Method::POST, &["login", "token"])?
        .json(&poll)?
        .repeatable();
    let (began, mut pause) = (Instant::now(), Duration::from_secs(begun.interval.max(1)));
    while began.elapsed().as_secs() < begun.expires_in {
        tokio::time::sleep(pause).await;
        match client
            .json(poll.clone())
            .await
            .map_err(without_token_advice)?
        {
            LoginState::Pending => {}
            LoginState::SlowDown => pause += SLOW_DOWN,
            LoginState::SignedIn { token, expires_at } => return Ok((token, expires_at)),
        }
    }
    bail!("the code expired before it was confirmed; run `holdfast login` again")
}

fn without_token_advice(mut error: client::Error) -> client::Error {
    if let client::Error::Refused(problem) = &mut error
        && problem.status == 401
    {
        problem.remedy = None;
    }
    error
}

pub async fn run(args: Args, connection: &Options) -> anyhow::Result<()> {
    let settings = Settings::load(connection)?;
    let client = Client::new(&settings.with_login(None))?;
    let request = Request::api(Method::POST, &["login", "device"])?.repeatable();
    let begun: DeviceLogin = client.json(request).await.map_err(without_token_advice)?;
    let address = begun
        .verification_uri_complete
        .as_ref()
        .unwrap_or(&begun.verification_uri);
    output::note(format!(
        "Open {address} and confirm the code {}.",
        begun.user_code
    ));
    let (token, end) = await_approval(&client, begun).await?;

    let mut logins = Logins::load()?;
    (logins.tokens).extend(
        settings
            .urls
            .iter()
            .map(|url| (url.to_string(), token.clone())),
    );
    save(&logins)?;
    whoami::print(&Client::new(&settings.with_login(Some(token)))?, args.json).await?;
    output::note(format!("The login ends {}.", time::both(end, Utc::now())));
    if let Some(origin) = settings.token_origin() {
        exit::warn(format!(
            "commands use the token in {origin}, and not this login, until you remove it"
        ));
    }
    Ok(())
}

pub async fn end(connection: &Options) -> anyhow::Result<()> {
    let (settings, mut logins) = (Settings::load(connection)?, Logins::load()?);
    let saved = settings
        .urls
        .iter()
        .find_map(|url| logins.tokens.get(url.as_str()));
    let Some(token) = saved.cloned() else {
        return Ok(say!("You are not logged in.")?);
    };
    let client = Client::new(&settings.with_login(Some(token.clone())))?;
    let ended = client
        .send(Request::api(Method::DELETE, &["login"])?.repeatable())
        .await;
    logins.tokens.retain(|_, saved| *saved != token);
    save(&logins)?;
    ended.context("the login is gone from this machine, but the server was not told")?;
    Ok(say!("Logged out.")?)
}
