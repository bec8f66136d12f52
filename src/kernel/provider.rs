//! The OpenID provider. It is asked only while someone signs in, and nothing of it is kept.

use std::time::Duration;

use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Limited};
use openidconnect::core::*;
use openidconnect::{
    AdditionalClaims, AdditionalProviderMetadata, AsyncHttpClient, AuthorizationCode, ClientId,
    ClientSecret, CsrfToken, DeviceAuthorizationUrl, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    ErrorResponse, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, NonceVerifier,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, ProviderMetadata, RedirectUrl,
    RequestTokenError, Scope, TokenResponse, UserInfoClaims,
};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::{Semaphore, mpsc};

use super::outbound::{Outbound, root_cause};
use super::{Error, ErrorKind, Result};
use crate::config;
use crate::wire::sso::DeviceLogin;

const MAX_REPLY_BYTES: usize = 1 << 20;
/// Anyone can cause these requests.
const REQUESTS_AT_ONCE: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct DeviceEndpoint {
    device_authorization_endpoint: Option<DeviceAuthorizationUrl>,
}

impl AdditionalProviderMetadata for DeviceEndpoint {}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl AdditionalClaims for OtherClaims {}

type Metadata = ProviderMetadata<
    DeviceEndpoint,
    CoreAuthDisplay,
    CoreClientAuthMethod,
    CoreClaimName,
    CoreClaimType,
    CoreGrantType,
    CoreJweContentEncryptionAlgorithm,
    CoreJweKeyManagementAlgorithm,
    CoreJsonWebKey,
    CoreResponseMode,
    CoreResponseType,
    CoreSubjectIdentifierType,
>;
type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type WholeIdToken = IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

pub(crate) struct Provider {
    pub settings: config::Oidc,
    http: Outbound,
    turns: Semaphore,
}

/// What ties the provider's reply to the browser that asked. Only that browser keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

pub(crate) enum Poll {
    Pending,
    SlowDown,
    /// With the person's verified claims.
    Approved(Value),
}

impl<'a> AsyncHttpClient<'a> for Provider {
    type Error = Error;
    type Future = BoxFuture<'a, Result<HttpResponse>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let busy = |_| Error::new(ErrorKind::Overloaded, "too many are signing in at once");
            let _turn = self.turns.try_acquire().map_err(busy)?;
            let request = reqwest::Request::try_from(request).map_err(|it| unusable(&it))?;
            let sending = self.http.client_for(request.url()).execute(request);
            let reply = sending.await.map_err(|it| unusable(&it))?;
            let (head, body) = axum::http::Response::from(reply).into_parts();
            let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
            let body = body.map_err(|it| unusable(&*it))?.to_bytes();
            Ok(HttpResponse::from_parts(head, body.into()))
        })
    }
}

fn unusable(error: &(dyn std::error::Error + 'static)) -> Error {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    let ours = chain.find_map(|it| it.downcast_ref::<Error>().cloned());
    ours.unwrap_or_else(|| {
        let detail = format!(
            "the identity provider cannot be used: {}",
            root_cause(error)
        );
        Error::new(ErrorKind::Unavailable, detail).remedy("try again later; tokens still work")
    })
}

fn refused(detail: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unauthenticated, detail).remedy("sign in again")
}

fn failed<Reply: ErrorResponse + 'static>(error: RequestTokenError<Error, Reply>) -> Error {
    match error {
        RequestTokenError::ServerResponse(reply) => {
            refused(format!("the identity provider refused: {reply}"))
        }
        other => unusable(&other),
    }
}

impl Provider {
    pub fn new(settings: config::Oidc) -> Result<Self> {
        Ok(Self {
            http: Outbound::new(settings.ca.as_deref())?,
            turns: Semaphore::new(REQUESTS_AT_ONCE),
            settings,
        })
    }

    /// Reads the provider's endpoints and keys anew, so that it can change either at any time.
    async fn client(&self) -> Result<(Client, DeviceEndpoint)> {
        let issuer = IssuerUrl::new(self.settings.issuer.clone()).map_err(Error::internal)?;
        let metadata = Metadata::discover_async(issuer, self).await;
        let metadata = metadata.map_err(|it| unusable(&it))?;
        let device = metadata.additional_metadata().clone();
        let id = ClientId::new(self.settings.client_id.clone());
        let secret = self.settings.client_secret.clone().map(ClientSecret::new);
        Ok((
            CoreClient::from_provider_metadata(metadata, id, secret),
            device,
        ))
    }

    /// The library adds `openid`.
    fn scopes(&self) -> impl Iterator<Item = Scope> {
        let further = self.settings.scopes.iter().filter(|it| *it != "openid");
        further.cloned().map(Scope::new)
    }

    /// Where to send a browser, which comes back to `callback`.
    pub async fn begin_code_flow(&self, callback: Url) -> Result<(Url, Challenge)> {
        let client = self.client().await?.0;
        let client = client.set_redirect_uri(RedirectUrl::from_url(callback));
        let (pkce, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let request = client.authorize_url(flow, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request
            .add_scopes(self.scopes())
            .set_pkce_challenge(pkce)
            .url();
        let challenge = Challenge {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok((url, challenge))
    }

    /// The person's verified claims.
    pub async fn end_code_flow(
        &self,
        callback: Url,
        code: &str,
        asked: Challenge,
    ) -> Result<Value> {
        let client = self.client().await?.0;
        let client = client.set_redirect_uri(RedirectUrl::from_url(callback));
        let request = client.exchange_code(AuthorizationCode::new(code.to_owned()));
        let request = request.map_err(|it| unusable(&it))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(asked.verifier));
        let tokens = request.request_async(self).await.map_err(failed)?;
        self.claims(&client, &tokens, &Nonce::new(asked.nonce))
            .await
    }

    pub async fn begin_device_flow(&self) -> Result<DeviceLogin> {
        let (client, device) = self.client().await?;
        let endpoint = device.device_authorization_endpoint.ok_or_else(|| {
            Error::not_found("the identity provider does not offer the device flow")
                .remedy("enable it there, or use a token")
        })?;
        let client = client.set_device_authorization_url(endpoint);
        let request = client.exchange_device_code().add_scopes(self.scopes());
        let reply: CoreDeviceAuthorizationResponse =
            request.request_async(self).await.map_err(failed)?;
        Ok(DeviceLogin {
            device_code: reply.device_code().secret().clone(),
            user_code: reply.user_code().secret().clone(),
            verification_uri: reply.verification_uri().to_string(),
            verification_uri_complete: (reply.verification_uri_complete())
                .map(|it| it.secret().clone()),
            expires_in: reply.expires_in().as_secs(),
            interval: reply.interval().as_secs(),
        })
    }

    /// Asks once. The command does the waiting, so that any replica can take its next poll.
    pub async fn poll_device_flow(&self, device_code: &str) -> Result<Poll> {
        let client = self.client().await?.0;
        let begun = json!({"device_code": device_code, "user_code": "", "verification_uri": self.settings.issuer, "expires_in": 60, "interval": 0});
        let begun: CoreDeviceAuthorizationResponse =
            serde_json::from_str(&begun.to_string()).map_err(Error::internal)?;
        let request = client.exchange_device_access_token(&begun);
        let (pauses, mut paused) = mpsc::unbounded_channel::<Duration>();
        let sleep = move |pause| {
            let _ = pauses.send(pause);
            std::future::pending()
        };
        let polling = request
            .map_err(|it| unusable(&it))?
            .request_async(self, sleep, None);
        let tokens = tokio::select! {
            tokens = polling => tokens.map_err(failed)?,
            Some(pause) = paused.recv() => {
                return Ok(if pause.is_zero() { Poll::Pending } else { Poll::SlowDown });
            }
        };
        // This flow has no nonce: its tokens come straight from the provider.
        let claims = self.claims(&client, &tokens, |_: Option<&Nonce>| Ok(()));
        claims.await.map(Poll::Approved)
    }

    /// Those of the ID token, and if it lacks the name or the groups, those of the user info too.
    async fn claims(
        &self,
        client: &Client,
        tokens: &CoreTokenResponse,
        nonce: impl NonceVerifier,
    ) -> Result<Value> {
        let missing = || refused("the identity provider sent no ID token");
        let token = tokens.id_token().ok_or_else(missing)?.to_string();
        let token: WholeIdToken = token.parse().map_err(|it| unusable(&it))?;
        let verifier = client
            .id_token_verifier()
            .set_other_audience_verifier_fn(|_| true);
        let verified = token.claims(&verifier, nonce).map_err(|error| {
            let cause = std::error::Error::source(&error).map(|it| format!(": {it}"));
            refused(format!(
                "the ID token is not valid: {error}{}",
                cause.unwrap_or_default()
            ))
        })?;
        let is_ours = match verified.authorized_party() {
            Some(party) => party == client.client_id(),
            None => verified.audiences().len() == 1,
        };
        if !is_ours {
            return Err(refused("the ID token was issued to another client"));
        }
        let mut claims = json!(verified);
        let (name, groups) = (&self.settings.name_claim, &self.settings.groups_claim);
        let subject = Some(verified.subject().clone());
        if (claim(&claims, name).is_none() || claim(&claims, groups).is_none())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), subject)
        {
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> = request
                .request_async(self)
                .await
                .map_err(|it| unusable(&it))?;
            let signed = std::mem::replace(&mut claims, json!(info));
            crate::engine::values::merge_patch(&mut claims, &signed);
        }
        Ok(claims)
    }
}

/// A claim by its name, or by a dotted path such as Keycloak's `realm_access.roles`.
pub(crate) fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = || name.split('.').try_fold(claims, |at, key| at.get(key));
    claims.get(name).or_else(nested)
}
