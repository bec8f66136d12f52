//! Who is calling, and what they may do.

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use super::replica::{Principal, View};
use super::rules::Current;
use super::{Error, ErrorKind, Result, Service, inputs};
use crate::engine::cause::Signature;
use crate::engine::names::quoted;
use crate::engine::redact::Sensitive;
use crate::wire::access::{Identity, Role};

/// What a caller showed.
#[derive(Debug, Clone, Copy)]
pub enum Presented<'a> {
    Token(&'a str),
    /// The name in a certificate that TLS has verified.
    Certificate(&'a str),
    Nothing,
}

/// Tokens are long and random, so a fast hash without salt protects them.
pub(super) fn hash_token(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// An authenticated caller, with a view of the database taken after the request arrived.
#[derive(Clone)]
pub struct Caller {
    pub(super) principal: Arc<Principal>,
    pub(super) view: View,
}

pub trait Permission: Send + Sync + 'static {
    /// Besides `admin`.
    const ROLES: &[Role];
    const DEED: &str;
    const WORKS_IN_OUTAGE: bool = false;
}

macro_rules! permission {
    ($name:ident, $deed:literal, [$($role:ident),*] $(, $in_outage:literal)?) => {
        #[doc = concat!("The permission to ", $deed, ".")]
        pub struct $name;

        impl Permission for $name {
            const ROLES: &[Role] = &[$(Role::$role),*];
            const DEED: &str = $deed;
            $(const WORKS_IN_OUTAGE: bool = $in_outage;)?
        }
    };
}

permission!(
    Identify,
    "ask who it is",
    [Classifier, Viewer, Operator, Deployer],
    true
);
permission!(Ask, "ask for classifications", [Classifier], true);
permission!(Monitor, "read metrics", [Viewer, Operator, Deployer], true);
permission!(Read, "read the API", [Viewer, Operator, Deployer]);
permission!(Operate, "change nodes", [Operator]);
permission!(
    Deploy,
    "change the policy or the environment lists",
    [Deployer]
);
permission!(Administer, "do this", []);

/// Proof that the caller has the permission `P`.
pub struct Permit<P>(Caller, PhantomData<P>);

impl<P> std::ops::Deref for Permit<P> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Caller {
    pub fn may<P: Permission>(&self) -> bool {
        self.is_admin() || P::ROLES.contains(&self.role())
    }

    pub fn permit<P: Permission>(self) -> Result<Permit<P>> {
        if !self.may::<P>() {
            let roles: Vec<_> = P::ROLES
                .iter()
                .chain([&Role::Admin])
                .map(|role| format!("`{}`", role.as_str()))
                .collect();
            return Err(self.forbidden(P::DEED).remedy(format!(
                "use a credential with the role {}",
                roles.join(" or ")
            )));
        }
        if !self.view.is_up && !P::WORKS_IN_OUTAGE {
            return Err(Error::outage());
        }
        Ok(Permit(self, PhantomData))
    }

    pub(super) fn forbidden(&self, deed: &str) -> Error {
        let detail = format!(
            "{} has the role `{}`, which may not {deed}",
            quoted(self.name()),
            self.role().as_str()
        );
        Error::new(ErrorKind::Forbidden, detail)
    }

    pub fn name(&self) -> &Arc<str> {
        &self.principal.name
    }

    pub fn role(&self) -> Role {
        self.principal.role
    }

    pub fn is_admin(&self) -> bool {
        self.role() == Role::Admin
    }

    /// The database's clock when the request was taken up.
    pub fn now(&self) -> DateTime<Utc> {
        self.view.now
    }

    pub fn identity(&self) -> Identity {
        Identity {
            name: self.name().to_string(),
            role: self.role(),
            scope: self.principal.scope.clone(),
        }
    }

    pub(super) fn sign(&self, reason: Option<String>) -> Result<Signature> {
        Ok(Signature {
            actor: self.name().to_string(),
            at: self.now(),
            reason: inputs::reason(reason)?,
        })
    }

    /// What this caller must not see.
    pub(super) fn hidden<'a>(&self, current: &'a Current) -> &'a Sensitive {
        static NOTHING: LazyLock<Sensitive> = LazyLock::new(Sensitive::default);
        if self.is_admin() {
            &NOTHING
        } else {
            &current.rules.policy.sensitive
        }
    }

    /// The same, for data from a time when `also` was sensitive too.
    pub(super) fn hidden_with(&self, current: &Current, also: &[String]) -> Sensitive {
        self.hidden(current)
            .with(if self.is_admin() { &[] } else { also })
    }
}

impl Service {
    /// Catches up with the database first, so that a revocation takes effect at the next request.
    /// In an outage, the credentials last known decide.
    pub async fn authenticate(&self, presented: Presented<'_>) -> Result<Caller> {
        let refuse = |detail: &str| {
            Error::new(ErrorKind::Unauthenticated, detail)
                .remedy("send `Authorization: Bearer TOKEN`; `holdfast token create` makes one")
        };
        let (view, principal) = match presented {
            Presented::Nothing => {
                return Err(refuse("the request has no token and no client certificate"));
            }
            Presented::Token(token) => {
                let view = self.replica.sync().await;
                (
                    view,
                    self.replica
                        .token(&hash_token(token))
                        .ok_or_else(|| refuse("the token is unknown or revoked"))?,
                )
            }
            Presented::Certificate(name) => {
                let view = self.replica.sync().await;
                let ungranted = || {
                    Error::new(
                        ErrorKind::Forbidden,
                        format!(
                            "the certificate of {} is valid, but has no role",
                            quoted(name)
                        ),
                    )
                    .remedy("an admin can grant one with `holdfast cert grant`")
                };
                (view, self.replica.certificate(name).ok_or_else(ungranted)?)
            }
        };
        if let Some(end) = principal.expires_at.filter(|end| *end <= view.now) {
            return Err(refuse(&format!(
                "the credential {} expired at {end}",
                quoted(&principal.name)
            )));
        }
        principal.note_use(view.now);
        Ok(Caller { principal, view })
    }
}
