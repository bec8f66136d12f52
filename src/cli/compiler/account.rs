//! The user that Puppet Server runs as, who is rarely the one that runs `doctor` or `setup`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::client;

pub const READ: u32 = 4;
pub const WRITE: u32 = 2;
pub const RUN: u32 = 1;

pub struct Account {
    pub name: String,
    pub home: Option<String>,
    pub uid: u32,
    /// The primary one is first.
    pub groups: Vec<u32>,
}

impl Account {
    pub fn of_server(user: Option<&str>, vardir: &Path) -> Result<Self, client::Error> {
        if let Some(user) = user {
            return Self::look_up(user)
                .ok_or_else(|| client::Error::Invalid(format!("there is no user `{user}`")));
        }
        let uid = vardir.metadata().map_or_else(
            |_| rustix::process::geteuid().as_raw(),
            |folder| folder.uid(),
        );
        let name = uid.to_string();
        Ok(Self::look_up(&name).unwrap_or(Self {
            name,
            home: None,
            uid,
            groups: Vec::new(),
        }))
    }

    /// Through the system's own tools, which also know users from LDAP.
    fn look_up(user: &str) -> Option<Self> {
        let entry = output("getent", &["passwd", "--", user])?;
        let [name, _, uid, _, _, home, _] = entry.trim_end().split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let groups = output("id", &["-G", "--", name])?;
        Some(Self {
            name: name.to_owned(),
            home: Some(home.to_owned()),
            uid: uid.parse().ok()?,
            groups: groups
                .split_whitespace()
                .filter_map(|group| group.parse().ok())
                .collect(),
        })
    }

    pub fn is_current(&self) -> bool {
        self.uid == rustix::process::geteuid().as_raw()
    }

    /// The file, or the folder above it, whose mode denies this user the access. ACLs are not considered.
    pub fn obstacle(&self, path: &Path, access: u32) -> Option<PathBuf> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let closed_folder = path
            .ancestors()
            .skip(1)
            .filter(|folder| self.is_denied(folder, RUN))
            .last();
        closed_folder
            .or(self.is_denied(&path, access).then_some(&path))
            .map(Path::to_owned)
    }

    fn is_denied(&self, path: &Path, access: u32) -> bool {
        let Ok(file) = path.metadata() else {
            return false;
        };
        let granted = match self.uid {
            0 if file.is_dir() || file.mode() & 0o111 != 0 => READ | WRITE | RUN,
            0 => READ | WRITE,
            uid if uid == file.uid() => file.mode() >> 6,
            _ if self.groups.contains(&file.gid()) => file.mode() >> 3,
            _ => file.mode(),
        };
        granted & access != access
    }
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())
}
