//! Where files are kept when no setting says.

use std::env;
use std::path::PathBuf;

/// Where `serve` saves the first admin token, and where the same user's commands look for it.
pub fn admin_token_path() -> Option<PathBuf> {
    admin_token_path_in(&|name| env::var_os(name).map(PathBuf::from))
}

/// As [`admin_token_path`], for a process with another environment.
pub fn admin_token_path_in(environment: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let absolute = |name| environment(name).filter(|path| path.is_absolute());
    let in_home = || Some(absolute("HOME").or_else(env::home_dir)?.join(".config"));
    Some(
        absolute("XDG_CONFIG_HOME")
            .or_else(in_home)?
            .join("holdfast/token"),
    )
}

/// Where `holdfast login` keeps its tokens.
pub(crate) fn logins_path_in(environment: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    Some(admin_token_path_in(environment)?.with_file_name("logins.json"))
}

pub(super) fn default_file() -> Option<PathBuf> {
    base("XDG_CONFIG_HOME", "/etc", ".config").map(|dir| dir.join("holdfast/server.toml"))
}

pub(super) fn default_data_dir() -> Option<PathBuf> {
    base("XDG_DATA_HOME", "/var/lib", ".local/share").map(|dir| dir.join("holdfast"))
}

fn base(name: &str, for_root: &str, in_home: &str) -> Option<PathBuf> {
    match env::var_os(name).map(PathBuf::from) {
        Some(path) if path.is_absolute() => Some(path),
        _ if rustix::process::geteuid().is_root() => Some(for_root.into()),
        _ => env::home_dir().map(|home| home.join(in_home)),
    }
}
