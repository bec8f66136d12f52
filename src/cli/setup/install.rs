//! Connects the compiler: plans, asks, writes, checks and restarts, in that order.

use std::path::Path;

use anyhow::{Context, bail};

use super::access::{self, Access, Proof};
use super::conf::{self, Classifier};
use super::disk::{Content, Ownership};
use super::plan::Plan;
use super::plugins::Mode;
use super::record::{MadeToken, Record};
use super::review::Consent;
use super::service::Service;
use super::settings::{ENC_FILE, TOKEN_FILE};
use crate::cli::compiler::account::{Account, RUN};
use crate::cli::compiler::layout::{Layout, Places};
use crate::cli::doctor;
use crate::cli::exit::{self, Exit};
use crate::cli::output::{say, shell_word};
use crate::client;
use crate::formats::puppet_conf::PuppetConf;

pub async fn run(
    (layout, places): (&Layout, &Places),
    mode: Mode,
    service: &Service,
    consent: &Consent,
    connection: &client::Options,
) -> anyhow::Result<Exit> {
    if !layout.vardir.is_dir() {
        return Err(exit::usage(format!(
            "Puppet Server's vardir `{}` does not exist; run this on a compiler, or give `--vardir`",
            layout.vardir.display()
        )));
    }
    let account = Account::of_server(places.user.as_deref(), &layout.vardir)?;
    let mut record = Record::load(layout)?;
    let command = match mode {
        Mode::Enc => enc_command(layout, &account)?,
        _ => String::new(),
    };
    let old = conf::read(layout)?;
    let new = conf::connect(&old, layout, mode, &command);
    let token_file = layout.confdir.join(TOKEN_FILE);
    let access = access::find(layout, &token_file, connection).await?;

    let mut plan = Plan::new(layout, mode, &access)?;
    plan_token(&mut plan, &access, &token_file, &account)?;
    let review = &mut plan.review;
    review.edit(&layout.puppet_conf, &old.to_string(), &new.to_string());
    review.warnings.extend(warning(&old, mode));
    if review.is_empty() && !record.awaits_restart {
        say!("This compiler is set up already.")?;
        review.print()?;
        return doctor::check_setup(places).await;
    }
    review.add(service.step());
    if !review.ask(consent)? {
        return Ok(Exit::Success);
    }

    let writer = conf::Writer::open(layout, &old, &new)?;
    record.open()?;
    if let Proof::NewToken { name, admin } = &access.proof {
        let secret = access::make_token(name, admin).await;
        let secret = secret.with_context(|| format!("cannot make the token `{name}`"))?;
        plan.add(&token_file, token(&secret), true)?;
        record.tokens.push(MadeToken {
            name: name.clone(),
            urls: access.options.url.clone(),
        });
    }
    record.note_conf(&old, &new)?;
    write(plan, &mut record, &account)
        .and_then(|()| writer.write())
        .context("stopped part of the way, which `--undo` takes back")?;
    let copies = record.folder.display();
    exit::ignore_closed_pipe(say!("Done. Copies of the old files are in {copies}.").and(say!()))?;

    let verdict = doctor::check_setup(places).await?;
    if verdict == Exit::Success {
        service.restart()?;
        record.awaits_restart = false;
        record.save()?;
    } else {
        exit::warn(
            "Puppet Server was not restarted; fix the problems and run this again, or take it back with `--undo`",
        );
    }
    Ok(verdict)
}

/// Each change is on record before it is made, so that `--undo` can follow a run that was cut short.
fn write(plan: Plan, record: &mut Record, account: &Account) -> anyhow::Result<()> {
    for change in &plan.changes {
        record.note(&change.path, &change.old, &change.new)?;
    }
    record.cache = plan.cache.or(record.cache.take());
    record.awaits_restart = true;
    record.save()?;
    plan.changes.iter().try_for_each(|change| {
        let owner = Ownership::private(account, &change.new);
        change
            .new
            .put(&change.path, change.is_private.then_some(owner))
    })
}

fn plan_token(
    plan: &mut Plan,
    access: &Access,
    file: &Path,
    owner: &Account,
) -> anyhow::Result<()> {
    let place = format!("in {}, for the user {}", file.display(), owner.name);
    let step = match &access.proof {
        Proof::GivenToken(secret) => plan
            .add(file, token(secret), true)?
            .then(|| format!("Save the given token {place}")),
        Proof::NewToken { name, .. } => Some(format!(
            "Make the token {name} with the role classifier, and save it {place}"
        )),
        Proof::Certificate | Proof::SavedToken => None,
    };
    plan.review.add(step);
    Ok(())
}

fn token(secret: &str) -> Content {
    Content::File(format!("{secret}\n").into())
}

fn enc_command(layout: &Layout, account: &Account) -> anyhow::Result<String> {
    let binary = std::env::current_exe().context("cannot tell where this program is")?;
    // Puppet splits the line at spaces, expands `$`, and knows no quotes.
    let is_one_word = |path: &Path| {
        let is_special = |it: char| it.is_whitespace() || it.is_control() || "\"'$".contains(it);
        path.to_str().is_some_and(|it| !it.contains(is_special))
    };
    if account.obstacle(&binary, RUN).is_some() || !is_one_word(&binary) {
        bail!(
            "Puppet Server's user `{}` cannot run `{}`; run `install {} /usr/local/bin/`, and use that copy",
            account.name,
            binary.display(),
            shell_word(&binary)
        );
    }
    let settings = layout.confdir.join(ENC_FILE);
    if !is_one_word(&settings) {
        bail!(
            "`external_nodes` cannot name `{}`; use `--terminus`",
            settings.display()
        );
    }
    Ok(format!(
        "{} enc --config {}",
        binary.display(),
        settings.display()
    ))
}

/// About who classifies the nodes.
fn warning(old: &PuppetConf, mode: Mode) -> Option<String> {
    let now = match (conf::classifier(old), mode) {
        (Classifier::Holdfast, Mode::Watch) => {
            let remedy = "to only watch, run `--undo` first";
            return Some(format!(
                "holdfast will go on classifying the nodes here; {remedy}"
            ));
        }
        (Classifier::Holdfast, _) | (_, Mode::Watch) => return None,
        (Classifier::Nothing, _) => "agents choose their own environments now".to_owned(),
        (Classifier::Other(it), _) => format!("`{it}` classifies the nodes now"),
    };
    Some(format!(
        "{now}. holdfast will send each node that it has no rule, pin or assignment for to its default environment. \
         On a server that is in use, start with `--watch-only`, and migrate."
    ))
}
