//! Puppet Server's settings and folders, read from its files: `puppet config print` does not know them all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::findings::Findings;
use crate::formats::text;

/// `puppet.conf`, `codedir` and `vardir` in the packages of Puppet and OpenVox, and then in Debian's.
const PACKAGES: [[&str; 3]; 2] = [
    [
        "/etc/puppetlabs/puppet/puppet.conf",
        "/etc/puppetlabs/code",
        "/opt/puppetlabs/server/data/puppetserver",
    ],
    [
        "/etc/puppet/puppet.conf",
        "/etc/puppet/code",
        "/var/lib/puppetserver",
    ],
];

pub struct Layout {
    /// Absent if it cannot be read.
    pub puppet_conf: Option<PathBuf>,
    pub confdir: PathBuf,
    pub codedir: PathBuf,
    pub vardir: PathBuf,
    /// The text of `puppetserver.conf`, without comments.
    server_conf: String,
    settings: HashMap<String, String>,
}

impl Layout {
    pub fn find(
        puppet_conf: Option<PathBuf>,
        vardir: Option<PathBuf>,
        codedir: Option<PathBuf>,
        findings: &mut Findings,
    ) -> Self {
        let installed = PACKAGES
            .into_iter()
            .find(|[file, ..]| Path::new(file).exists());
        let [usual_file, usual_codedir, usual_vardir] = installed.unwrap_or(PACKAGES[0]);
        let file = puppet_conf.unwrap_or_else(|| usual_file.into());
        let confdir = file.parent().map(Path::to_owned).unwrap_or_default();
        let text = read(&file).inspect_err(|error| {
            let message = format!("cannot read `{}`: {error}", file.display());
            findings.problem(
                "puppet.conf",
                message,
                "run this on a compiler, as root, or give `--puppet-conf`",
            );
        });
        let server_conf = ["puppetserver", "../puppetserver"]
            .iter()
            .find_map(|folder| read(&confdir.join(folder).join("conf.d/puppetserver.conf")).ok())
            .unwrap_or_default();
        let server_conf = server_conf
            .lines()
            .filter_map(|line| line.split('#').next()?.split(" //").next())
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect::<Vec<_>>()
            .join("\n");
        Self {
            settings: text.as_deref().map(server_settings).unwrap_or_default(),
            puppet_conf: text.is_ok().then_some(file),
            confdir,
            codedir: codedir
                .or_else(|| server_folder(&server_conf, "code"))
                .unwrap_or_else(|| usual_codedir.into()),
            vardir: vardir
                .or_else(|| server_folder(&server_conf, "var"))
                .unwrap_or_else(|| usual_vardir.into()),
            server_conf,
        }
    }

    /// A setting as the server sees it, with `$confdir` and its kin expanded.
    pub fn setting(&self, name: &str) -> Option<String> {
        Some(self.expand(self.settings.get(name)?))
    }

    /// A setting that lists folders.
    pub fn folders(&self, name: &str, default: &str) -> Vec<PathBuf> {
        self.setting(name)
            .unwrap_or_else(|| self.expand(default))
            .split(':')
            .map(PathBuf::from)
            .collect()
    }

    /// The folder from which Puppet Server loads a Ruby file for every environment, or why there is none.
    pub fn library_with(&self, file: &str) -> Result<PathBuf, String> {
        let libdir = self.setting("libdir");
        let libdir = libdir.map_or_else(|| self.vardir.join("lib"), PathBuf::from);
        let mut fixed = self.ruby_load_path().into_iter().chain([libdir]);
        match fixed.find(|library| library.join(file).exists()) {
            Some(library) => Ok(library),
            None => self.module_with(file),
        }
    }

    /// The same for a file that only a module can provide.
    pub fn module_with(&self, file: &str) -> Result<PathBuf, String> {
        let library_in = |folders: &[PathBuf]| {
            let modules = folders
                .iter()
                .flat_map(|it| it.read_dir())
                .flatten()
                .flatten();
            modules
                .map(|it| it.path().join("lib"))
                .find(|it| it.join(file).exists())
        };
        let global = self.folders(
            "basemodulepath",
            "$codedir/modules:/opt/puppetlabs/puppet/modules:/usr/share/puppet/modules",
        );
        let library = library_in(&global).ok_or("is in neither `basemodulepath` nor `ruby-load-path`, so not every environment finds it")?;
        let environments = self.folders("environmentpath", "$codedir/environments");
        for folder in environments
            .iter()
            .flat_map(|it| it.read_dir())
            .flatten()
            .flatten()
        {
            let conf = folder.path().join("environment.conf");
            let own = read(&conf)
                .ok()
                .and_then(|it| server_settings(&it).remove("modulepath"));
            let Some(own) = own.filter(|it| !it.contains("basemodulepath")) else {
                continue;
            };
            let folders = Vec::from_iter(
                self.expand(&own)
                    .split(':')
                    .map(|it| folder.path().join(it)),
            );
            if library_in(&folders).is_none() {
                return Err(format!(
                    "is in `basemodulepath`, which the `modulepath` in `{}` leaves out",
                    conf.display()
                ));
            }
        }
        Ok(library)
    }

    pub fn how_to_install(&self) -> String {
        let codedir = self.codedir.display();
        format!(
            "apply the class `holdfast::compiler`, or copy the module to `{codedir}/modules` and end each `modulepath` with `:$basemodulepath`"
        )
    }

    fn ruby_load_path(&self) -> Vec<PathBuf> {
        let after_key = self
            .server_conf
            .split_once("ruby-load-path")
            .map_or("", |(_, rest)| rest);
        let list = after_key.split(['[', ']']).nth(1).unwrap_or_default();
        list.split([',', '\n'])
            .map(|folder| folder.trim().trim_matches('"').into())
            .collect()
    }

    fn expand(&self, value: &str) -> String {
        let folders = [
            ("confdir", &self.confdir),
            ("codedir", &self.codedir),
            ("vardir", &self.vardir),
        ];
        folders
            .iter()
            .fold(value.to_owned(), |value, (name, folder)| {
                let folder = folder.to_string_lossy();
                value
                    .replace(&format!("${name}"), &folder)
                    .replace(&format!("${{{name}}}"), &folder)
            })
    }
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).map_err(|error| anyhow::anyhow!("{}", error.kind()))?;
    Ok(text::decode(&bytes)?.into_owned())
}

/// `[server]` beats its old name `[master]`, which beats `[main]`.
fn server_settings(puppet_conf: &str) -> HashMap<String, String> {
    let mut section = "main";
    let mut found = Vec::new();
    for line in puppet_conf
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
    {
        if let Some(name) = line
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            section = name;
        } else if let Some((name, value)) = line.split_once('=')
            && let Some(rank) = ["main", "master", "server"]
                .iter()
                .position(|known| *known == section)
        {
            // Like Puppet, drop one quote from each end.
            let value = value
                .trim()
                .strip_prefix(['"', '\''])
                .unwrap_or(value.trim());
            found.push((
                rank,
                name.trim(),
                value.strip_suffix(['"', '\'']).unwrap_or(value),
            ));
        }
    }
    found.sort_by_key(|(rank, ..)| *rank);
    found
        .into_iter()
        .map(|(_, name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// `server-var-dir` or its kin, which older versions call `master-var-dir`.
fn server_folder(server_conf: &str, kind: &str) -> Option<PathBuf> {
    ["server", "master"].iter().find_map(|prefix| {
        let (_, rest) = server_conf.split_once(&format!("{prefix}-{kind}-dir"))?;
        Some(
            rest.lines()
                .next()?
                .trim_matches([' ', '\t', ':', '=', '"', ','])
                .into(),
        )
    })
}
