//! Signing in through the identity provider. A login only says who someone is; each request reads their grants anew.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use reqwest::Url;
use serde_json::Value;

use super::grants::spelling;
use super::permit::{Caller, hash_token};
use crate::engine::cause::Signature;
use crate::engine::names::{Title, quoted};
pub(crate) use crate::kernel::provider::Challenge;
use crate::kernel::provider::{Poll, Provider, claim};
use crate::kernel::{Kernel, Principal, SYSTEM_ACTOR, Transaction};
use crate::service::{Error, ErrorKind, NoSecrets, Redacted, Result};
use crate::store::{Lock, LoginKind, Person};
use crate::wire::access::{Right, Role};
use crate::wire::events::kinds::{EventData, Login, replaced};
use crate::wire::sso::{DeviceLogin, Grantee, LoginState};
use crate::wording::words;

const PREFIX: &str = "hfp_";
pub(crate) const CALLBACK: &str = "/console/sign-in/callback";

impl NoSecrets for DeviceLogin {}
impl NoSecrets for LoginState {}

pub(crate) fn is_login(secret: &str) -> bool {
    secret.starts_with(PREFIX)
}

pub(crate) fn is_set_up(caller: &Caller) -> bool {
    caller.kernel.provider.get().is_some()
}

fn provider(kernel: &Kernel) -> Result<&Provider> {
    kernel.provider.get().ok_or_else(|| {
        Error::not_found("single sign-on is not set up on this server")
            .remedy("use a token, or have an admin set `oidc.issuer`")
    })
}

/// Where browsers reach the console, if they can sign in through the provider.
pub(crate) fn console_url(kernel: &Kernel) -> Option<&Url> {
    kernel.provider.get()?.settings.console_url.as_ref()
}

fn callback(kernel: &Kernel) -> Result<Url> {
    let missing = || Error::not_found("the console's single sign-on needs `oidc.console_url`");
    let url = console_url(kernel).ok_or_else(missing)?;
    url.join(CALLBACK).map_err(Error::internal)
}

pub(crate) async fn begin_in_browser(kernel: &Kernel) -> Result<(Url, Challenge)> {
    provider(kernel)?.begin_code_flow(callback(kernel)?).await
}

/// Returns the secret for a cookie.
pub(crate) async fn end_in_browser(
    kernel: &Kernel,
    code: &str,
    asked: Challenge,
) -> Result<String> {
    let ending = provider(kernel)?.end_code_flow(callback(kernel)?, code, asked);
    Ok(admit(kernel, LoginKind::Cookie, &ending.await?).await?.0)
}

pub(crate) async fn begin_on_device(kernel: &Kernel) -> Result<Redacted<DeviceLogin>> {
    Ok(provider(kernel)?.begin_device_flow().await?.into())
}

pub(crate) async fn poll(kernel: &Kernel, device_code: &str) -> Result<Redacted<LoginState>> {
    let state = match provider(kernel)?.poll_device_flow(device_code).await? {
        Poll::Pending => LoginState::Pending,
        Poll::SlowDown => LoginState::SlowDown,
        Poll::Approved(claims) => {
            let (token, expires_at) = admit(kernel, LoginKind::Token, &claims).await?;
            LoginState::SignedIn { token, expires_at }
        }
    };
    Ok(state.into())
}

fn person_in(provider: &Provider, claims: &Value) -> Result<Person> {
    let (settings, refuse) = (&provider.settings, |why| {
        Error::new(ErrorKind::Unauthenticated, why)
    });
    let name = claim(claims, &settings.name_claim).and_then(Value::as_str);
    let name: Title = name.and_then(|it| it.parse().ok()).ok_or_else(|| {
        refuse(format!(
            "the identity provider sent no usable {}",
            quoted(&settings.name_claim)
        ))
        .remedy("an admin can check `oidc.name_claim` and `oidc.scopes`")
    })?;
    // Where people choose their own address, anyone could take a colleague's.
    if claims["email"] == name.as_str() && claims["email_verified"] == false {
        let name = quoted(name.as_str());
        return Err(refuse(format!(
            "the identity provider has not verified the address {name}"
        )));
    }
    let groups = claim(claims, &settings.groups_claim).unwrap_or(&Value::Null);
    let groups = groups
        .as_array()
        .map_or(std::slice::from_ref(groups), Vec::as_slice);
    let groups = groups
        .iter()
        .filter_map(|it| it.as_str()?.parse::<Title>().ok());
    Ok(Person {
        name: spelling(Grantee::Person, name.as_str()),
        groups: groups.map(|it| it.to_string()).collect(),
    })
}

fn without_grant(person: &Person) -> Error {
    let (groups, count) = (
        person.groups.iter().map(|it| quoted(it)),
        person.groups.len() as u64,
    );
    let detail = format!(
        "{} has no grant, nor has any of their groups [{}]",
        quoted(&person.name),
        words::first_few(groups, 10, count)
    );
    Error::forbidden(detail).remedy("an admin can give one with `holdfast sso grant`")
}

async fn admit(
    kernel: &Kernel,
    kind: LoginKind,
    claims: &Value,
) -> Result<(String, DateTime<Utc>)> {
    let provider = provider(kernel)?;
    let person = person_in(provider, claims)?;
    let mut transaction = Transaction::without_rules(kernel, Lock::Nothing).await?;
    if transaction.connection.grants_of(&person).await?.is_empty() {
        return Err(without_grant(&person));
    }
    // A token that is named by an address is taken to be that person's own.
    let credentials = transaction.connection.credentials().await?;
    let is_taken = credentials
        .iter()
        .any(|it| it.credential.name == person.name);
    if person.name == SYSTEM_ACTOR || (is_taken && !person.name.contains('@')) {
        let detail = format!(
            "{} stands for someone else in the audit trail",
            quoted(&person.name)
        );
        return Err(Error::forbidden(detail).remedy("an admin can revoke the token of that name"));
    }
    let secret = format!("{PREFIX}{}", hex::encode(rand::random::<[u8; 32]>()));
    let (at, hash) = (transaction.now, hash_token(&secret));
    let end = at + provider.settings.session;
    transaction
        .connection
        .add_login((kind, hash), &person, end)
        .await?;
    let by = Signature {
        actor: person.name.clone(),
        at,
        reason: None,
    };
    let event = EventData::SignedIn(replaced(
        None,
        Some(Login {
            person: person.name,
        }),
    ));
    transaction.record(&event, &by, None)?;
    transaction.commit().await?;
    Ok((secret, end))
}

pub(super) async fn resume(kernel: &Kernel, kind: LoginKind, secret: &str) -> Result<Caller> {
    let view = kernel.mirror.sync().await;
    if !view.is_up {
        return Err(Error::outage());
    }
    let ended =
        || Error::new(ErrorKind::Unauthenticated, "the login has ended").remedy("sign in again");
    let reading = async {
        let mut connection = kernel.read().await?;
        let person = connection
            .login(kind, hash_token(secret))
            .await?
            .ok_or_else(ended)?;
        Ok::<_, Error>((connection.grants_of(&person).await?, person))
    };
    let (grants, person) = kernel.unless_outage(reading).await??;
    let mut rights = Vec::from_iter(grants.into_iter().map(|it| Right {
        role: it.role,
        scope: it.scope,
    }));
    let rank = |role| {
        [Role::Viewer, Role::Operator, Role::Deployer, Role::Admin]
            .iter()
            .position(|it| *it == role)
    };
    rights.sort_by_key(|it| (Reverse(rank(it.role)), it.scope.is_some()));
    rights.dedup();
    match (rights.is_empty(), kind) {
        (true, LoginKind::Cookie) => Err(ended()),
        (true, LoginKind::Token) => Err(without_grant(&person)),
        (false, _) => Caller::new(kernel, Principal::person(&person.name, rights).into(), view),
    }
}

pub(crate) async fn sign_out(kernel: &Kernel, secret: &str) -> Result<()> {
    let hash = hash_token(secret);
    kernel.write(async move |it| it.end_login(hash).await).await
}
