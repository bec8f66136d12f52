//! Whether Puppet Server asks holdfast at all, and with which settings.

use std::path::{Path, PathBuf};

use clap::{Args, Command, FromArgMatches};
use serde::Deserialize;
use serde_json::Value;

use super::findings::Findings;
use super::reports;
use crate::cli::compiler::account::{Account, RUN};
use crate::cli::compiler::layout::{self, Layout};
use crate::cli::enc;
use crate::client::{self, Options, Settings};
use crate::formats::document;

const CHECK: &str = "puppet.conf";
const SET_UP: &str = "run `holdfast setup puppet`, or apply the class `holdfast::compiler`";

pub struct Wiring {
    pub is_terminus: bool,
    /// Only the report processor is in use, and another classifier answers.
    pub is_watching: bool,
    /// The flags in `external_nodes`, or the terminus's file.
    options: Options,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TerminusFile {
    url: Value,
    timeout: Option<f64>,
    token_file: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
}

pub fn check(layout: &Layout, account: &Account, findings: &mut Findings) -> Wiring {
    if let Some(fault) = &layout.fault {
        let remedy = "run this on a compiler, as root, or give `--puppet-conf`";
        findings.problem(CHECK, fault, remedy);
        return Wiring {
            is_terminus: false,
            is_watching: false,
            options: Options::default(),
        };
    }
    let routed = route(layout, "node", "terminus");
    let terminus = routed
        .clone()
        .or_else(|| layout.setting("node_terminus"))
        .unwrap_or_else(|| "plain".into());
    let options = match terminus.as_str() {
        "exec" => check_enc(layout, account, findings),
        "holdfast" => {
            check_terminus(layout, findings);
            terminus_options(layout, findings)
        }
        _ if routed.is_some() => {
            let message = format!(
                "`routes.yaml` sets the node terminus to `{terminus}`, which beats `node_terminus`"
            );
            findings.problem(CHECK, message, "remove `node` from `routes.yaml`");
            None
        }
        _ => {
            let message = format!(
                "`node_terminus` is `{terminus}` in `{}`, so holdfast is never asked",
                layout.puppet_conf.display()
            );
            match reports::is_listed(layout) {
                true => findings.note(CHECK, message + ", and only watches runs", SET_UP),
                false => findings.problem(CHECK, message, SET_UP),
            }
            None
        }
    };
    let is_terminus = terminus == "holdfast";
    // The report processor reads the terminus's file, whatever classifies.
    let has_processor = reports::check(layout, findings) && !is_terminus;
    let processors = has_processor
        .then(|| terminus_options(layout, findings))
        .flatten();
    Wiring {
        is_terminus,
        is_watching: has_processor && options.is_none(),
        options: options.or(processors).unwrap_or_default(),
    }
}

/// A value from the server's part of `routes.yaml`.
pub fn route(layout: &Layout, indirection: &str, key: &str) -> Option<String> {
    let file = layout
        .setting("route_file")
        .map_or_else(|| layout.confdir.join("routes.yaml"), PathBuf::from);
    let routes: Value = document::parse(&layout::read(&file).ok()?).ok()?;
    Some(
        routes.get("server").or(routes.get("master"))?[indirection][key]
            .as_str()?
            .to_owned(),
    )
}

impl Wiring {
    /// The settings that Puppet Server's requests get, under the flags of `doctor` itself.
    pub fn settings(
        &self,
        flags: Options,
        variable: &dyn Fn(&str) -> Option<String>,
        account: &Account,
        findings: &mut Findings,
    ) -> Result<Settings, client::Error> {
        let options = flags.or(self.options.clone());
        if self.is_terminus {
            return Settings::from_options(options);
        }
        let mut exported = [
            "HOLDFAST_URL",
            "HOLDFAST_TOKEN",
            "HOLDFAST_TOKEN_FILE",
            "HOLDFAST_SSLDIR",
        ]
        .into_iter();
        if let Some(name) =
            exported.find(|name| variable(name).is_some_and(|value| !value.is_empty()))
        {
            let message =
                format!("`{name}` is set in this shell, and Puppet Server may not have it");
            findings.note(
                "settings",
                message,
                "unset it to check what Puppet Server gets",
            );
        }
        Settings::load_with(&options, &|name| match name {
            "HOME" if !account.is_current() => account.home.clone(),
            "XDG_CONFIG_HOME" | "XDG_CACHE_HOME" if !account.is_current() => None,
            _ => variable(name),
        })
    }
}

fn check_enc(layout: &Layout, account: &Account, findings: &mut Findings) -> Option<Options> {
    let command = layout.setting("external_nodes").unwrap_or_default();
    let words: Vec<&str> = command.split_whitespace().collect();
    let program = Path::new(words.first().copied().unwrap_or_default());
    let options = enc_options(&words);
    let setting = format!("`external_nodes = {command}`");
    if let Some((fault, remedy)) = why_unable_to_start(&command, program, account) {
        findings.problem(CHECK, format!("{setting} {fault}"), remedy);
    } else if options.is_some() {
        findings.ok(CHECK, format!("Puppet Server runs `{command}`"));
    } else if program.ends_with("holdfast") {
        findings.problem(
            CHECK,
            format!("{setting} is not a valid use of `holdfast enc`"),
            "see `holdfast enc --help`, and leave the node's name out",
        );
    } else {
        findings.note(
            CHECK,
            format!("Puppet Server runs `{command}`, which is not `holdfast enc`"),
            "if it is a wrapper, give `doctor` the same flags; if it is another classifier, the switch comes from there",
        );
    }
    options
}

/// The flags, if the words are a use of `holdfast enc`.
fn enc_options(words: &[&str]) -> Option<Options> {
    let enc = enc::Args::augment_args(Command::new("enc"));
    let holdfast = Options::augment_args(Command::new("holdfast").subcommand(enc));
    let given = holdfast
        .try_get_matches_from(words.iter().chain(&["NAME"]))
        .ok()?;
    let args = enc::Args::from_arg_matches(given.subcommand_matches("enc")?).ok()?;
    Some(
        args.folders
            .options(&Options::from_arg_matches(&given).ok()?),
    )
}

/// A fault and its remedy.
fn why_unable_to_start(
    command: &str,
    program: &Path,
    account: &Account,
) -> Option<(String, &'static str)> {
    if !program.is_absolute() {
        return Some(("does not start with an absolute path".to_owned(), SET_UP));
    }
    if command.contains(['"', '\'']) {
        let fault = "has quotes, which Puppet passes on as text".to_owned();
        return Some((fault, "remove them, and move such settings to a file"));
    }
    if !program.is_file() {
        let fault = "names a program that does not exist".to_owned();
        return Some((fault, "install holdfast there, or correct the path"));
    }
    let fault = format!(
        "cannot be run by `{}`, because of the mode of `{}`",
        account.name,
        account.obstacle(program, RUN)?.display()
    );
    Some((fault, "install holdfast where every user can run it"))
}

fn check_terminus(layout: &Layout, findings: &mut Findings) {
    match layout.library_with("puppet/indirector/node/holdfast.rb") {
        Ok(library) => findings.ok(
            CHECK,
            format!("Puppet Server uses the terminus in `{}`", library.display()),
        ),
        Err(fault) => findings.problem(
            CHECK,
            format!("the terminus {fault}"),
            layout.how_to_install(),
        ),
    }
}

/// The client's settings that match the terminus's own file.
fn terminus_options(layout: &Layout, findings: &mut Findings) -> Option<Options> {
    let path = layout.confdir.join("holdfast.yaml");
    let file = layout::read(&path).and_then(|text| Ok(document::parse::<TerminusFile>(&text)?));
    let file = file.inspect_err(|error| {
        let message = format!("cannot use `{}`: {error}", path.display());
        findings.problem("settings", message, "write `url: https://HOST:8144` in it");
    });
    let TerminusFile {
        url,
        timeout,
        token_file,
        cache_dir,
    } = file.ok()?;
    let urls = url
        .as_array()
        .map_or(std::slice::from_ref(&url), Vec::as_slice);
    Some(Options {
        url: urls
            .iter()
            .map(|url| url.as_str().unwrap_or_default().to_owned())
            .collect(),
        timeout: timeout.map(|seconds| seconds.to_string()),
        token_file: token_file.map(|file| layout.confdir.join(file)),
        cache_dir: Some(cache_dir.map_or_else(
            || layout.vardir.join("holdfast"),
            |dir| layout.confdir.join(dir),
        )),
        ..layout.certificates()
    })
}
