//! Puppet Server's settings and folders, read from its files: `puppet config print` does not know them all.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::client;
use crate::formats::puppet_conf::PuppetConf;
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

/// Puppet's own defaults, in the same packages.
const DEFAULTS: [&str; 2] = [
    "opt/puppetlabs/puppet/lib/ruby/vendor_ruby/puppet/defaults.rb",
    "usr/lib/ruby/vendor_ruby/puppet/defaults.rb",
];

/// The flags for a Puppet Server that is not laid out as its packages are.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Places {
    /// Puppet Server's puppet.conf [default: the usual places]
    #[arg(long, value_name = "FILE", value_parser = absolute())]
    pub puppet_conf: Option<PathBuf>,
    /// Puppet Server's vardir [default: from puppetserver.conf]
    #[arg(long, value_name = "DIR", value_parser = absolute())]
    vardir: Option<PathBuf>,
    /// Puppet Server's codedir [default: from puppetserver.conf]
    #[arg(long, value_name = "DIR", value_parser = absolute())]
    codedir: Option<PathBuf>,
    /// The user that Puppet Server runs as [default: the owner of the vardir]
    #[arg(long)]
    pub user: Option<String>,
}

fn absolute() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(std::path::absolute)
}

pub struct Layout {
    pub puppet_conf: PathBuf,
    /// Why `puppet_conf` cannot be read.
    pub fault: Option<anyhow::Error>,
    pub conf: PuppetConf,
    pub confdir: PathBuf,
    pub codedir: PathBuf,
    pub vardir: PathBuf,
    /// The text of `puppetserver.conf`, without comments.
    server_conf: String,
}

impl Layout {
    pub fn find(places: &Places) -> Self {
        let installed = PACKAGES
            .into_iter()
            .find(|[file, ..]| Path::new(file).exists());
        let [usual_file, usual_codedir, usual_vardir] = installed.unwrap_or(PACKAGES[0]);
        let file = places.puppet_conf.clone().unwrap_or(usual_file.into());
        let confdir = file.parent().map(Path::to_owned).unwrap_or_default();
        let text = read(&file).with_context(|| format!("cannot read `{}`", file.display()));
        let conf = text.as_deref().map(PuppetConf::parse).unwrap_or_default();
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
        // Puppet 5's Ruby master has no `puppetserver.conf`.
        let folder = |given: &Option<PathBuf>, kind: &str, usual: &str| {
            let found = given.clone().or_else(|| server_folder(&server_conf, kind));
            found.unwrap_or_else(|| conf.get(&format!("{kind}dir")).unwrap_or(usual).into())
        };
        Self {
            codedir: folder(&places.codedir, "code", usual_codedir),
            vardir: folder(&places.vardir, "var", usual_vardir),
            puppet_conf: file,
            fault: text.err(),
            conf,
            confdir,
            server_conf,
        }
    }

    /// Where the server's settings belong. Puppet 5 refuses to start on `[server]`, and every version reads `[master]`.
    pub fn section(&self) -> &'static str {
        let is_recent = self.server_conf.contains("server-var-dir");
        if self.conf.has_section("server") || (is_recent && !self.conf.has_section("master")) {
            "server"
        } else {
            "master"
        }
    }

    /// What `reports` is where `puppet.conf` does not say. Debian 13 changed that, since `store` fills the disk.
    pub fn default_reports(&self) -> String {
        let roots = self.confdir.ancestors();
        let mut files = roots.flat_map(|root| DEFAULTS.map(|it| root.join(it)));
        let source = files.find_map(|it| read(&it).ok()).unwrap_or_default();
        let definition = source.split_once(" :reports => {").unwrap_or_default().1;
        let default = definition.split(['"', '\'']).nth(1);
        default.unwrap_or("store").to_owned()
    }

    /// A setting as the server sees it, with `$confdir` and its kin expanded.
    pub fn setting(&self, name: &str) -> Option<String> {
        Some(self.expand(self.conf.get(name)?))
    }

    /// Where the server looks for Ruby files, whatever the environment.
    pub fn libdir(&self) -> PathBuf {
        let libdir = self.setting("libdir");
        libdir.map_or_else(|| self.vardir.join("lib"), PathBuf::from)
    }

    /// The certificate and the authority that the server's Ruby code uses.
    pub fn certificates(&self) -> client::Options {
        client::Options {
            ssldir: Some(self.setting("ssldir").unwrap_or("auto".into()).into()),
            certname: self.setting("certname"),
            ..client::Options::default()
        }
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
        let mut fixed = self.ruby_load_path().into_iter().chain([self.libdir()]);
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
                .and_then(|it| PuppetConf::parse(&it).get("modulepath").map(String::from));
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
            "run `holdfast setup puppet`, apply the class `holdfast::compiler`, or copy the module to `{codedir}/modules` and end each `modulepath` with `:$basemodulepath`"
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
    let bytes = std::fs::read(path)?;
    Ok(text::decode(&bytes)?.into_owned())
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
