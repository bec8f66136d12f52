//! The use cases, by noun: authorise, decide, call the kernel.
//!
//! Each takes a [`Permit`], which only authentication leads to, so none can be called unchecked.

pub(crate) mod access;
pub(crate) mod environments;
pub(crate) mod events;
mod inputs;
pub(crate) mod monitoring;
pub(crate) mod nodes;
pub(crate) mod policy;
pub(crate) mod rollouts;
pub(crate) mod runs;
pub(crate) mod transfer;
pub(crate) mod webhooks;

pub use access::authenticate::Presented;
pub(crate) use access::permit::DeployPart;
pub use access::permit::{
    Administer, Ask, Caller, Deploy, Identify, Monitor, Operate, Permission, Permit, Read,
};
pub(crate) use access::redact::{NoSecrets, Redact, Redacted};
pub use nodes::overview::{Moves, Overview, PIN_ENDS_SOON, PIN_IS_OLD};
pub use policy::proposal::Proposal;
pub use policy::versions::PolicyText;
// Paths of the first release.
#[doc(hidden)]
pub use {
    crate::kernel::IncomingFacts as Report, nodes::overview::NodeSample as Few,
    transfer::facts::NamedFacts as NamedReport,
};

pub use crate::kernel::answering::{Question, Reply};
pub use crate::kernel::{
    Error, ErrorKind, FactSource, Kernel as Service, PackedAnswer, Result, compute,
};
pub(crate) use crate::kernel::{IncomingFacts, compute_in};
pub use crate::store::CredentialKind;
