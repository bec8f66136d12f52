//! Credentials, and the console's sessions.

mod credentials;
mod sessions;

pub use credentials::{CredentialKind, StoredCredential};
pub use sessions::SecretKind;
