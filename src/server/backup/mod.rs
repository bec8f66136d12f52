//! Backup and restore with PostgreSQL's own programs, for a private or an external database.

mod contents;
mod programs;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use self::contents::Listing;
use self::programs::Program;
use super::Database;
use crate::config::Config;
use crate::store::{self, Contents};

/// How every archive of `pg_dump` starts.
const MAGIC: &[u8; 5] = b"PGDMP";
/// Leaves out what ties an archive to one server's users.
const PORTABLE: [&str; 3] = ["--no-owner", "--no-acl", "--no-comments"];

/// Saves one consistent moment of the database. The file appears only when it is complete.
pub async fn save(config: &Config, path: &Path) -> Result<()> {
    let shown = path.display();
    let cannot_write = || format!("cannot write `{shown}`");
    if let Ok(found) = path.metadata() {
        ensure!(
            found.is_file() && (found.len() == 0 || is_archive(&mut File::open(path)?)?),
            "`{shown}` exists and is not a backup; choose another name"
        );
    }
    let path = std::path::absolute(path).with_context(cannot_write)?;
    let dir = path.parent().with_context(cannot_write)?;
    let draft = NamedTempFile::new_in(dir).with_context(cannot_write)?;

    let database = Database::attach(config)?;
    let inventory = store::inventory(&database.target(config)?).await?;
    let (schema, version) = (inventory.ours.as_ref())
        .context("this database holds nothing of holdfast's; check its URL")?;
    require_known(*version, "the database")?;
    let mut dump = Program::new("pg_dump", config, &database, &inventory)?;
    let schema = pattern(schema);
    let foreign = inventory
        .foreign
        .iter()
        .map(|name| format!("--exclude-table={schema}.{}", pattern(name)));
    (dump
        .command
        .args(["--format=custom", &format!("--schema={schema}")])
        .args(foreign))
    .args(PORTABLE)
    .stdout(draft.reopen()?);
    dump.run()?;

    draft.as_file().sync_all().with_context(cannot_write)?;
    draft.persist(&path).with_context(cannot_write)?;
    File::open(dir)?.sync_all().with_context(cannot_write)
}

/// Fills an empty database, wholly or not at all.
pub async fn restore(config: &Config, path: &Path) -> Result<()> {
    let shown = path.display();
    let cannot_read = || format!("cannot read `{shown}`");
    let mut archive = File::open(path).with_context(cannot_read)?;
    ensure!(
        is_archive(&mut archive).with_context(cannot_read)?,
        "`{shown}` is not a file from `holdfast backup`"
    );

    let database = Database::start(config)?;
    let inventory = store::inventory(&database.target(config)?).await?;
    ensure!(
        inventory.survey.contents == Contents::Empty,
        "the database is not empty, and nothing was changed; restore into a new `--data-dir` or a new database"
    );
    let inspect = |arguments: &[&str]| {
        let mut program = Program::offline("pg_restore", config, &inventory)?;
        program.command.args(arguments).stdin(File::open(path)?);
        program.run()
    };
    let listing = inspect(&["--list"])?;
    let listing = Listing::read(&listing)
        .with_context(|| format!("`{shown}` does not hold the tables of exactly one holdfast"))?;
    let migrations = inspect(&[
        "--data-only",
        "--file=-",
        "--table=_sqlx_migrations",
        "--schema",
        listing.schema,
    ])?;
    let versions = migrations
        .lines()
        .filter_map(|row| row.split_once('\t')?.0.parse().ok());
    require_known(versions.max().unwrap_or_default(), "the backup")?;

    let mut chosen = NamedTempFile::new().context("cannot make a temporary file")?;
    let has_schema = inventory.schemas.iter().any(|name| name == listing.schema);
    chosen.write_all(listing.ours(!has_schema).as_bytes())?;
    let mut restore = Program::new("pg_restore", config, &database, &inventory)?;
    restore.command.arg("--use-list").arg(chosen.path());
    restore
        .command
        .arg("--single-transaction")
        .args(PORTABLE)
        .stdin(archive);
    restore.run().map(drop)
}

/// A later release may have tables that this one would take for another program's, and leave out.
fn require_known(version: i64, what: &str) -> Result<()> {
    ensure!(
        version <= store::latest_version(),
        "{what} has schema version {version}, from a later release; use that release's `holdfast`"
    );
    Ok(())
}

/// A name as a pattern of `pg_dump` that matches only itself.
fn pattern(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn is_archive(file: &mut File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start == MAGIC)
}
