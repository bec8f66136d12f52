//! Whether Puppet Server's user can reach the settings, the cache and the saved facts.

use std::path::{Path, PathBuf};

use super::findings::Findings;
use super::wiring::{self, Wiring};
use crate::cli::compiler::account::{Account, READ, RUN, WRITE};
use crate::cli::compiler::layout::Layout;
use crate::cli::{compiler, output};
use crate::client::{LocalFacts, Settings};
use crate::formats::saved_facts;

const FACTS: &str = "saved facts";

pub fn check_access(settings: &Settings, account: &Account, findings: &mut Findings) {
    let host = settings.host_files().ok().flatten();
    let own_key = settings.identity.clone().map(|(_, key)| key);
    let key = own_key.or(host.map(|host| host.key));
    let key = key.filter(|_| settings.uses_tls());
    let files = [
        &settings.file,
        &settings.token_file,
        &settings.ca_file,
        &key,
    ];
    for file in files.into_iter().flatten() {
        require("settings", account, file, READ, findings);
    }
}

pub fn check_cache(settings: &Settings, account: &Account, findings: &mut Findings) {
    let Some(cache) = &settings.cache_dir else {
        return findings.problem(
            "cache",
            "there is no folder for the last answers",
            "set `cache_dir`",
        );
    };
    let existing = cache
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(Path::new("."));
    if existing.is_dir() && account.obstacle(existing, WRITE | RUN).is_none() {
        findings.ok(
            "cache",
            format!("the last answers are kept in `{}`", cache.display()),
        );
    } else {
        let (user, cache) = (&account.name, output::shell_word(cache));
        let message =
            format!("`{user}` cannot write to `{cache}`, so an outage will fail every run");
        findings.problem(
            "cache",
            message,
            format!("run `install -d -m 0700 -o {user} {cache}`, or set `cache_dir`"),
        );
    }
}

/// Checks what `enc` needs, and returns the node's saved facts.
pub fn check_facts(
    settings: &Settings,
    wiring: &Wiring,
    layout: &Layout,
    account: &Account,
    name: Option<&str>,
    findings: &mut Findings,
) -> Option<LocalFacts> {
    let servers = saved_facts::folders_under(&layout.vardir);
    if wiring.is_terminus {
        findings.ok(FACTS, "the terminus takes the facts from each request");
        return compiler::read_report(&saved_facts::newest(&servers, name?).ok()??).ok();
    }
    check_store(layout, findings);
    let folders = compiler::facts_folders(settings);
    check_folders(&folders, layout, account, findings);

    let name = name?;
    let file = saved_facts::newest(&folders, name)
        .inspect_err(|error| {
            findings.problem(
                FACTS,
                error,
                "run `doctor` as root or as Puppet Server's user",
            )
        })
        .ok()?;
    if let Ok(Some(newer)) = saved_facts::newest(&servers, name)
        && file
            .as_ref()
            .is_none_or(|file| file.modified < newer.modified)
    {
        let message = format!(
            "`enc` does not see the newest facts, which are in `{}`",
            newer.path.display()
        );
        findings.problem(FACTS, message, "set `facts_dir` to that file's folder");
    } else if file.is_none() {
        let message = format!("this compiler has saved no facts for `{name}`");
        findings.note(
            FACTS,
            message,
            "check the certname, or run `doctor` on a compiler that the node uses",
        );
    }
    let file = file?;
    let report = compiler::read_report(&file)
        .inspect_err(|error| {
            findings.problem(
                FACTS,
                error,
                "remove the file; the node's next run saves a new one",
            )
        })
        .ok()?;
    if require(FACTS, account, &file.path, READ, findings) {
        findings.ok(
            FACTS,
            format!("the facts of `{name}` are in `{}`", file.path.display()),
        );
    }
    Some(report)
}

fn check_store(layout: &Layout, findings: &mut Findings) {
    let terminus =
        wiring::route(layout, "facts", "terminus").or_else(|| layout.setting("facts_terminus"));
    let cache = wiring::route(layout, "facts", "cache");
    let is_file = |store: &Option<String>| matches!(store.as_deref(), Some("json" | "yaml"));
    if let Some(store) = terminus
        .as_ref()
        .filter(|_| !is_file(&terminus) && !is_file(&cache))
    {
        let message =
            format!("facts go only to `{store}`, so Puppet Server saves no file for `enc` to send");
        findings.problem(
            FACTS,
            message,
            "add `cache: json` under `facts` in `routes.yaml`, or use the terminus",
        );
    }
}

fn check_folders(folders: &[PathBuf], layout: &Layout, account: &Account, findings: &mut Findings) {
    let exists = |folder: &&PathBuf| folder.try_exists().unwrap_or(true);
    let servers = saved_facts::folders_under(&layout.vardir);
    let is_new = layout.vardir.is_dir() && !servers.iter().any(|it| exists(&it));
    if is_new && servers.iter().any(|it| folders.contains(it)) {
        let remedy = "run an agent, and then `holdfast doctor` with its name";
        findings.note(FACTS, "Puppet Server has saved no facts yet", remedy);
    } else if !folders.iter().any(|folder| exists(&folder)) {
        let searched = match folders {
            [only] => format!("`{}` does not exist", only.display()),
            _ => "none of Puppet's usual facts folders exists".to_owned(),
        };
        let remedy = servers.iter().find(exists).map_or_else(
            || "run an agent once, and if that makes no folder, set `facts_dir`".to_owned(),
            |folder| format!("set `facts_dir` to `{}`", folder.display()),
        );
        findings.problem(
            FACTS,
            format!("{searched}, so `enc` sends no facts"),
            remedy,
        );
    }
    for folder in folders.iter().filter(exists) {
        if require(FACTS, account, folder, RUN, findings) {
            findings.ok(
                FACTS,
                format!("`{}` can read `{}`", account.name, folder.display()),
            );
        }
    }
}

fn require(
    check: &'static str,
    account: &Account,
    path: &Path,
    access: u32,
    findings: &mut Findings,
) -> bool {
    let Some(obstacle) = account.obstacle(path, access) else {
        return true;
    };
    findings.problem(
        check,
        format!("`{}` cannot read `{}`", account.name, path.display()),
        format!("change the owner or the mode of `{}`", obstacle.display()),
    );
    false
}
