//! Who is calling, and what they may do.

use std::marker::PhantomData;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use crate::engine::cause::Signature;
use crate::engine::names::quoted;
use crate::kernel::memory::Turn;
use crate::kernel::{ActiveRules, Kernel, Principal, View};
use crate::service::{Error, ErrorKind, Result, inputs};
use crate::store::{Connection, Pool};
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
pub(crate) fn hash_token(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// An authenticated caller, with a view of the database taken after the request arrived.
#[derive(Clone)]
pub struct Caller {
    pub(crate) principal: Arc<Principal>,
    pub(crate) view: View,
    pub(in crate::service) kernel: Arc<Kernel>,
}

pub trait Permission: Send + Sync + 'static {
    /// Besides `admin`.
    const ROLES: &[Role];
    const DEED: &str;
    const WORKS_IN_OUTAGE: bool = false;
}

macro_rules! permission {
    ($name:ident, $action:literal, [$($role:ident),*] $(, $in_outage:literal)?) => {
        #[doc = concat!("The permission to ", $action, ".")]
        pub struct $name;

        impl Permission for $name {
            const ROLES: &[Role] = &[$(Role::$role),*];
            const DEED: &str = $action;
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
    "change the policy, roll-outs or the environment lists",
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
    pub(super) fn new(kernel: &Kernel, principal: Arc<Principal>, view: View) -> Result<Self> {
        principal.note_use(view.now);
        let kernel = kernel.this.upgrade().ok_or_else(Error::outage)?;
        Ok(Self {
            principal,
            view,
            kernel,
        })
    }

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

    pub(crate) fn forbidden(&self, action: &str) -> Error {
        let detail = format!(
            "{} has the role `{}`, which may not {action}",
            quoted(self.name()),
            self.role().as_str()
        );
        Error::forbidden(detail)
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

    pub(crate) fn sign(&self, reason: Option<String>) -> Result<Signature> {
        Ok(Signature {
            actor: self.name().to_string(),
            at: self.now(),
            reason: inputs::reason(reason)?,
        })
    }

    /// The rules as of the caller's request.
    pub(crate) async fn rules(&self) -> Result<Arc<ActiveRules>> {
        let stamp = self.view.rules_stamp;
        self.kernel.rules_at(Pool::Administration, stamp).await
    }

    pub(in crate::service) async fn read(&self) -> Result<Connection> {
        self.kernel.read().await
    }

    /// For a page that parses a whole policy.
    pub(crate) async fn heavy_turn(&self, is_heavy: bool) -> Turn {
        self.kernel.memory.heavy_if(is_heavy).await
    }

    /// See [`Kernel::unless_outage`].
    pub(crate) async fn unless_outage<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.kernel.unless_outage(work).await?
    }
}

/// By memory alone, and so only good for choosing whose limits a request counts against.
pub(crate) fn is_known(kernel: &Kernel, presented: Presented<'_>) -> bool {
    let principals = kernel.mirror.principals.read();
    match presented {
        Presented::Token(token) => principals.by_token(&hash_token(token)).is_some(),
        Presented::Certificate(name) => principals.by_certificate(name).is_some(),
        Presented::Nothing => false,
    }
}

/// Catches up with the database first, so that a revocation takes effect at the next request.
/// In an outage, the credentials last known decide.
pub(crate) async fn authenticate(kernel: &Kernel, presented: Presented<'_>) -> Result<Caller> {
    let refuse = |detail: &str| {
        Error::new(ErrorKind::Unauthenticated, detail)
            .remedy("send `Authorization: Bearer TOKEN`; `holdfast token create` makes one")
    };
    let view = match presented {
        Presented::Nothing => {
            return Err(refuse("the request has no token and no client certificate"));
        }
        _ => kernel.mirror.sync().await,
    };
    let principals = kernel.mirror.principals.read();
    let principal = match presented {
        Presented::Certificate(name) => principals.by_certificate(name).ok_or_else(|| {
            let detail = format!(
                "the certificate of {} is valid, but has no role",
                quoted(name)
            );
            Error::forbidden(detail).remedy("an admin can grant one with `holdfast cert grant`")
        })?,
        Presented::Token(token) if let Some(found) = principals.by_token(&hash_token(token)) => {
            found
        }
        _ => return Err(refuse("the token is unknown or revoked")),
    };
    if let Some(end) = principal.expires_at.filter(|end| *end <= view.now) {
        return Err(refuse(&format!(
            "the credential {} expired at {end}",
            quoted(&principal.name)
        )));
    }
    Caller::new(kernel, principal, view)
}
