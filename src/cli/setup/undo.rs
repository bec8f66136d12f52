//! Takes back what setup did. It works while holdfast is down, and keeps what people have edited since.

use std::path::Path;

use anyhow::{Context, bail};

use super::access;
use super::conf::{self, Classifier};
use super::disk::{Content, Fingerprint, Ownership};
use super::record::Record;
use super::review::{Consent, Review};
use super::service::Service;
use crate::cli::compiler::layout::Layout;
use crate::cli::exit::{self, Exit};
use crate::cli::output::{say, shell_word};
use crate::client;
use crate::formats::puppet_conf::PuppetConf;

/// A path, and what to put back there.
type Restoration<'a> = (&'a Path, Content, Option<Ownership>);

pub async fn run(
    layout: &Layout,
    service: &Service,
    consent: &Consent,
    connection: &client::Options,
) -> anyhow::Result<Exit> {
    let record = Record::load(layout)?;
    if record.is_empty() {
        let folder = record.folder.display();
        bail!("there is nothing to undo: `{folder}` has no record of `holdfast setup puppet`");
    }
    let now = conf::read(layout)?;
    let restored = record.conf_without_setup(&now);
    let mut review = Review::default();
    review.edit(&layout.puppet_conf, &now.to_string(), &restored.to_string());
    review.add(service.step());
    let files = plan(&record, &mut review)?;
    review.add(
        record
            .tokens
            .iter()
            .map(|it| format!("Revoke the token {}", it.name)),
    );
    review.warnings.extend(warning(&record, &now, service));
    if !review.ask(consent)? {
        return Ok(Exit::Success);
    }

    // The running server needs the other files until it has restarted.
    record.keep_conf(&now)?;
    conf::Writer::open(layout, &now, &restored)?.write()?;
    exit::ignore_closed_pipe(service.restart())?;
    for (path, content, owner) in files {
        if record.cache.as_deref() == Some(path) {
            let removed = std::fs::remove_dir_all(path);
            removed.with_context(|| format!("cannot remove `{}`", path.display()))?;
        } else if !path.read_dir().is_ok_and(|mut it| it.next().is_some()) {
            content.put(path, owner)?;
        }
    }
    for token in &record.tokens {
        if let Err(error) = access::revoke(token, layout, connection).await {
            let name = shell_word(Path::new(&token.name));
            exit::warn(format!(
                "the token was not revoked, so run `holdfast token revoke {name}` as an admin: {error:#}"
            ));
        }
    }
    record.discard()?;
    say!(
        "Undone. The copies of files stay in {}.",
        record.folder.display()
    )?;
    Ok(Exit::Success)
}

/// About a classifier that may miss the files which are about to go.
fn warning(record: &Record, now: &PuppetConf, service: &Service) -> Option<String> {
    match conf::classifier(now) {
        Classifier::Holdfast if service.step().is_none() => Some(
            "after these changes, Puppet Server cannot classify nodes until you restart it".into(),
        ),
        Classifier::Other(it) if record.original_classifier() != conf::classifier(now) => {
            Some(format!(
                "`{it}` has taken over since, and stays; check that it needs none of these files"
            ))
        }
        _ => None,
    }
}

/// Each folder comes after its files.
fn plan<'a>(record: &'a Record, review: &mut Review) -> anyhow::Result<Vec<Restoration<'a>>> {
    let mut files = Vec::new();
    for (path, file) in record.files.iter().rev() {
        let (before, after) = (&file.before, &file.after);
        let (now, shown) = (Content::at(path)?.fingerprint(), path.display());
        if now == *after && now != *before {
            let is_plain_folder = now == Fingerprint::Folder && record.cache.as_ref() != Some(path);
            review.add(match before {
                _ if is_plain_folder => None,
                Fingerprint::Nothing => Some(format!("Remove {shown}")),
                _ => Some(format!("Restore {shown}")),
            });
            files.push((path.as_path(), record.recall(path, before)?, file.owner));
        } else if now != *before {
            let warning = format!("`{shown}` has changed since, so it stays");
            review.warnings.push(warning);
        }
    }
    Ok(files)
}
