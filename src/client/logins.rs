//! The tokens that `holdfast login` has saved, by the URL of each replica that takes them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Error;
use crate::config;

#[derive(Clone, Default)]
pub(crate) struct Logins {
    pub path: Option<PathBuf>,
    pub tokens: BTreeMap<String, String>,
}

impl Logins {
    pub fn load() -> Result<Self, Error> {
        let path = config::logins_path_in(&|name| std::env::var_os(name).map(Into::into));
        let Some(file) = &path else {
            return Ok(Self::default());
        };
        let tokens = match std::fs::read(file) {
            Ok(json) => serde_json::from_slice(&json),
            // There is none, or as under `sudo`, this is another user's home.
            Err(_) => Ok(BTreeMap::new()),
        };
        let unreadable = |error| {
            let file = file.display();
            Error::Invalid(format!(
                "cannot read `{file}`: {error}; delete it, and log in again"
            ))
        };
        let tokens = tokens.map_err(unreadable)?;
        Ok(Self { path, tokens })
    }
}
