//! Takes back what setup did. It works while holdfast is down, and keeps what people have edited since.

use std::path::Path;

use anyhow::{Context, bail};

use super::disk::{Content, Fingerprint};
use super::record::{Record, Replaced};
use super::review::{Consent, Review};
use super::service::Service;
use super::{access, conf};
use crate::cli::compiler::layout::Layout;
use crate::cli::exit::{self, Exit};
use crate::cli::output::{say, shell_word};
use crate::client;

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
    let token = record.token.as_ref();
    review.add(token.map(|it| format!("Revoke the token {}", it.name)));
    if !review.ask(consent)? {
        return Ok(Exit::Success);
    }

    // The running server needs the other files until it has restarted.
    conf::write(layout, &restored)?;
    exit::ignore_closed_pipe(service.restart())?;
    for (path, content) in files {
        if record.cache.as_deref() == Some(path) {
            let removed = std::fs::remove_dir_all(path);
            removed.with_context(|| format!("cannot remove `{}`", path.display()))?;
        } else if !path.read_dir().is_ok_and(|mut it| it.next().is_some()) {
            content.put(path, None)?;
        }
    }
    if let Some(token) = token
        && let Err(error) = access::revoke(token, layout, connection).await
    {
        let name = shell_word(Path::new(&token.name));
        exit::warn(format!(
            "the token was not revoked, so run `holdfast token revoke {name}` as an admin: {error:#}"
        ));
    }
    record.discard(!review.warnings.is_empty())?;
    say!("Undone.")?;
    Ok(Exit::Success)
}

/// What to put back, with each folder after its files.
fn plan<'a>(record: &'a Record, review: &mut Review) -> anyhow::Result<Vec<(&'a Path, Content)>> {
    let mut files = Vec::new();
    for (path, Replaced { before, after }) in record.files.iter().rev() {
        let (now, shown) = (Content::at(path)?.fingerprint(), path.display());
        if now == *after && now != *before {
            let is_plain_folder = now == Fingerprint::Folder && record.cache.as_ref() != Some(path);
            review.add(match before {
                _ if is_plain_folder => None,
                Fingerprint::Nothing => Some(format!("Remove {shown}")),
                _ => Some(format!("Restore {shown}")),
            });
            files.push((path.as_path(), record.recall(path, before)?));
        } else if now != *before {
            let copies = record.folder.display();
            let warning =
                format!("`{shown}` has changed since, so it stays, as do the copies in `{copies}`");
            review.warnings.push(warning);
        }
    }
    Ok(files)
}
