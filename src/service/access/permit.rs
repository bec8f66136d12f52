//! Who is calling, and what they may do.

use std::marker::PhantomData;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use crate::engine::cause::Signature;
use crate::engine::names::{PartName, quoted};
use crate::kernel::{ActiveRules, Kernel, Principal, View};
use crate::service::{Error, Result, inputs};
use crate::store::{Connection, Pool};
use crate::wire::access::{Identity, Role, Scope, Whoami};
use crate::wording::words;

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
    /// Whether a deployer of some parts lacks it.
    const NEEDS_WHOLE_POLICY: bool = false;
}

macro_rules! permission {
    ($name:ident, $action:literal, [$($role:ident),*] $(, $trait:ident)?) => {
        #[doc = concat!("The permission to ", $action, ".")]
        pub struct $name;

        impl Permission for $name {
            const ROLES: &[Role] = &[$(Role::$role),*];
            const DEED: &str = $action;
            $(const $trait: bool = true;)?
        }
    };
}

permission!(
    Identify,
    "ask who it is",
    [Classifier, Viewer, Operator, Deployer],
    WORKS_IN_OUTAGE
);
permission!(
    Ask,
    "ask for classifications",
    [Classifier],
    WORKS_IN_OUTAGE
);
permission!(
    Monitor,
    "read metrics",
    [Viewer, Operator, Deployer],
    WORKS_IN_OUTAGE
);
permission!(Read, "read the API", [Viewer, Operator, Deployer]);
permission!(Operate, "change nodes", [Operator]);
permission!(
    Deploy,
    "change the policy, roll-outs or the environment lists",
    [Deployer],
    NEEDS_WHOLE_POLICY
);
permission!(
    DeployPart,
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
        let mut scopes = self.scopes::<P>();
        scopes.any(|scope| scope.is_none() || !P::NEEDS_WHOLE_POLICY)
    }

    /// What narrows each of the caller's roles that has the permission.
    pub(crate) fn scopes<P: Permission>(&self) -> impl Iterator<Item = Option<&Scope>> {
        let rights = self.principal.rights.iter();
        let rights = rights.filter(|it| it.role == Role::Admin || P::ROLES.contains(&it.role));
        rights.map(|it| it.scope.as_ref())
    }

    /// Without a part, asks about the main document.
    pub(crate) fn check_part(&self, part: Option<&PartName>) -> Result<()> {
        let own = self.scopes::<DeployPart>().flatten();
        let own = Vec::from_iter(own.flat_map(|scope| scope.parts.iter().flatten()));
        if self.may::<Deploy>() || part.is_some_and(|part| own.contains(&part)) {
            return Ok(());
        }
        let (name, own) = (
            quoted(self.name()),
            own.iter().map(|it| quoted(it.as_str())),
        );
        let detail = format!("{name} may deploy only the parts [{}]", words::joined(own));
        Err(Error::forbidden(detail).remedy("name one of them with `--part`, or ask an admin"))
    }

    pub fn permit<P: Permission>(self) -> Result<Permit<P>> {
        if P::NEEDS_WHOLE_POLICY && self.may::<DeployPart>() {
            self.check_part(None)?;
        }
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
        let widest = self.principal.rights.first();
        widest.map_or(Role::Classifier, |it| it.role)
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
            scope: (self.principal.rights.first()).and_then(|it| it.scope.clone()),
        }
    }

    pub(crate) fn whoami(&self) -> Whoami {
        Whoami {
            identity: self.identity(),
            also: self.principal.rights.iter().skip(1).cloned().collect(),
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

    /// See [`Kernel::unless_outage`].
    pub(crate) async fn unless_outage<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.kernel.unless_outage(work).await?
    }
}
