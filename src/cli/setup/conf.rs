//! The settings in `puppet.conf` that setup changes, and the way back.

use anyhow::Context;

use super::disk::{self, Content};
use super::plugins::Mode;
use crate::cli::compiler::layout::Layout;
use crate::formats::puppet_conf::PuppetConf;

const CLASSIFIER: [&str; 2] = ["external_nodes", "node_terminus"];

pub fn connect(conf: &PuppetConf, section: &str, mode: Mode, enc_command: &str) -> PuppetConf {
    let mut edited = conf.clone();
    let mut reports = conf.reports();
    if !reports.contains(&"holdfast") {
        reports.push("holdfast");
        edited.set(section, "reports", &reports.join(","));
    }
    match mode {
        Mode::Watch => {}
        Mode::Enc => {
            edited.set(section, "external_nodes", enc_command);
            edited.set(section, "node_terminus", "exec");
        }
        Mode::Terminus => edited.set(section, "node_terminus", "holdfast"),
    }
    edited
}

/// Takes out of `now` what setup changed from `before` to `after`. What people have edited since then stays.
pub fn disconnect(before: &PuppetConf, after: &PuppetConf, now: &PuppetConf) -> PuppetConf {
    if now == after {
        return before.clone();
    }
    let section = match after.has_section("server") {
        true => "server",
        false => "master",
    };
    let was_set = |name: &str| before.written(section, name) != after.written(section, name);
    let mut edited = now.clone();
    let mut restore = |name: &str| match before.written(section, name) {
        Some(value) => edited.set(section, name, value),
        None => edited.remove(section, name),
    };
    // These two make sense only together, so both stay if another classifier has taken over.
    if CLASSIFIER.into_iter().any(was_set) && is_holdfast(&classifier(now)) {
        CLASSIFIER.into_iter().for_each(&mut restore);
    }
    if was_set("reports") {
        let mut reports = now.reports();
        reports.retain(|it| *it != "holdfast");
        match reports[..] {
            _ if reports == before.reports() => restore("reports"),
            [] => edited.set(section, "reports", "none"),
            _ => edited.set(section, "reports", &reports.join(",")),
        }
    }
    edited
}

/// The command or the terminus that classifies nodes.
pub fn classifier(conf: &PuppetConf) -> String {
    match conf.get("node_terminus").unwrap_or("plain") {
        "exec" => conf.get("external_nodes").unwrap_or_default().to_owned(),
        terminus => format!("node_terminus = {terminus}"),
    }
}

pub fn is_holdfast(classifier: &str) -> bool {
    let words = Vec::from_iter(classifier.split_whitespace());
    let runs_enc = words.contains(&"enc") && classifier.contains("holdfast");
    runs_enc || words == ["node_terminus", "=", "holdfast"]
}

/// Byte for byte, unlike the copy in the layout, so that it can be written back.
pub fn read(layout: &Layout) -> anyhow::Result<PuppetConf> {
    let file = &layout.puppet_conf;
    let text = std::fs::read_to_string(file);
    let text = text.with_context(|| format!("cannot read `{}`", file.display()))?;
    Ok(PuppetConf::parse(&text))
}

pub fn write(layout: &Layout, conf: &PuppetConf) -> anyhow::Result<()> {
    Content::File(conf.to_string().into()).put(&disk::resolve(&layout.puppet_conf), None)
}
