//! The settings in `puppet.conf` that setup changes, and the way back.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, ensure};

use super::plugins::Mode;
use crate::cli::compiler::layout::Layout;
use crate::formats::puppet_conf::{PuppetConf, SECTIONS, report_names};

pub fn connect(conf: &PuppetConf, layout: &Layout, mode: Mode, enc_command: &str) -> PuppetConf {
    let (mut edited, section) = (conf.clone(), layout.section());
    let default = layout.default_reports();
    let mut reports = report_names(conf.get("reports").unwrap_or(&default));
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

/// Takes holdfast out of `now`, and puts back what it replaced in `before`. People's other edits stay.
///
/// It searches every section, since people and `puppet config set` move settings from `[master]` to `[server]`.
pub fn disconnect(before: &PuppetConf, now: &PuppetConf) -> PuppetConf {
    let mut edited = now.clone();
    let has_enc = now.get("external_nodes").is_some_and(is_enc);
    restore(&mut edited, before, "external_nodes", is_enc);
    restore(&mut edited, before, "node_terminus", |it| {
        it == "holdfast" || (it == "exec" && has_enc)
    });
    if before.reports().contains(&"holdfast") {
        return edited;
    }
    let is_listed = |it: &str| report_names(it).contains(&"holdfast");
    restore(&mut edited, before, "reports", |it| {
        is_listed(it) && other_reports(it) == before.reports()
    });
    for section in SECTIONS {
        if let Some(listed) = edited.get_in(section, "reports").filter(|it| is_listed(it)) {
            let others = other_reports(listed).join(",");
            edited.set(
                section,
                "reports",
                if others.is_empty() { "none" } else { &others },
            );
        }
    }
    edited
}

fn other_reports(setting: &str) -> Vec<&str> {
    let names = report_names(setting).into_iter();
    names.filter(|it| *it != "holdfast").collect()
}

/// Gives a setting its old value in each section where it has one of ours.
fn restore(conf: &mut PuppetConf, before: &PuppetConf, name: &str, is_ours: impl Fn(&str) -> bool) {
    // The weakest section first, so that each later one sees what it would fall back on.
    for section in SECTIONS.into_iter().rev() {
        if !conf.get_in(section, name).is_some_and(&is_ours) {
            continue;
        }
        let mut without = conf.clone();
        without.remove(section, name);
        let inherited = before.get(name).filter(|it| without.get(name) != Some(it));
        match before.written(section, name).or(inherited) {
            Some(value) => conf.set(section, name, value),
            None => *conf = without,
        }
    }
}

#[derive(PartialEq)]
pub enum Classifier {
    Nothing,
    Holdfast,
    /// Its command, or the setting that names it.
    Other(String),
}

pub fn classifier(conf: &PuppetConf) -> Classifier {
    let command = conf.get("external_nodes").unwrap_or_default();
    match conf.get("node_terminus").unwrap_or("plain") {
        "plain" => Classifier::Nothing,
        "holdfast" => Classifier::Holdfast,
        "exec" if is_enc(command) => Classifier::Holdfast,
        "exec" => Classifier::Other(command.to_owned()),
        terminus => Classifier::Other(format!("node_terminus = {terminus}")),
    }
}

fn is_enc(command: &str) -> bool {
    command.contains("holdfast") && command.split_whitespace().any(|it| it == "enc")
}

/// Byte for byte, unlike the copy in the layout, so that it can be written back.
pub fn read(layout: &Layout) -> anyhow::Result<PuppetConf> {
    let file = &layout.puppet_conf;
    let text = std::fs::read_to_string(file);
    let text = text.with_context(|| format!("cannot read `{}`", file.display()))?;
    Ok(PuppetConf::parse(&text))
}

/// Opened before anything is changed, so that a lack of permission stops the run early.
pub struct Writer(Option<(File, String)>);

impl Writer {
    pub fn open(layout: &Layout, old: &PuppetConf, new: &PuppetConf) -> anyhow::Result<Self> {
        let path = &layout.puppet_conf;
        ensure!(
            read(layout)? == *old,
            "`{}` was edited meanwhile, so nothing was changed",
            path.display()
        );
        let file = (old != new).then(|| File::options().write(true).open(path));
        let file = file
            .transpose()
            .with_context(|| format!("cannot write `{}`; run this as root", path.display()))?;
        Ok(Self(file.map(|file| (file, new.to_string()))))
    }

    /// In place, as Puppet does, so that the file keeps its ACL, its SELinux label and its links.
    pub fn write(self) -> anyhow::Result<()> {
        let Some((mut file, text)) = self.0 else {
            return Ok(());
        };
        file.write_all(text.as_bytes())
            .and_then(|()| file.set_len(text.len() as u64))
            .and_then(|()| file.sync_all())
            .context("cannot write `puppet.conf`")
    }
}
