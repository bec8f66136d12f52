//! Credentials, grants and sign-ins.

mod credentials;
mod sessions;
mod sso;

pub(crate) use credentials::RotatedToken;
pub use credentials::{CredentialKind, StoredCredential};
pub use sessions::SecretKind;
pub(crate) use sso::{LoginKind, Person};
