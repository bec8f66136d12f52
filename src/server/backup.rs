//! Backup and restore with PostgreSQL's own programs, for a private or an external database.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use sqlx::postgres::PgSslMode;
use tempfile::NamedTempFile;

use super::Database;
use crate::config::{self, Config};
use crate::embedded::Programs;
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
    let survey = store::survey(&database.options()).await?;
    ensure!(
        survey.contents == Contents::Holdfast,
        "this database holds nothing of holdfast's; check its URL"
    );
    let mut dump = client(config, &database, "pg_dump", survey.version)?;
    dump.arg("--format=custom")
        .args(PORTABLE)
        .stdout(draft.reopen()?);
    finish(config, dump, "pg_dump")?;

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
    let survey = store::survey(&database.options()).await?;
    ensure!(
        survey.contents == Contents::Empty,
        "the database is not empty, and nothing was changed; restore into a new `--data-dir` or a new database"
    );
    let mut restore = client(config, &database, "pg_restore", survey.version)?;
    restore
        .arg("--single-transaction")
        .args(PORTABLE)
        .stdin(archive)
        .stdout(Stdio::null());
    finish(config, restore, "pg_restore")
}

fn is_archive(file: &mut File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start == MAGIC)
}

fn client(config: &Config, database: &Database, program: &str, version: u32) -> Result<Command> {
    let mut command = match (database, &config.database) {
        (Database::Private(postgres), _) => postgres.client(program)?,
        (_, config::Database::External { url, .. }) => {
            let programs = Programs::for_client(config.postgres_bin.as_deref(), program, version)?;
            let mut command = Command::new(programs.path(program));
            let (url, password) = split_password(url);
            // Other users can read a command line, but not an environment.
            command
                .arg(format!("--dbname={url}"))
                .envs(password.map(|password| ("PGPASSWORD", password)));
            command
        }
        _ => bail!("the settings name another database"),
    };
    command.arg("--no-password");
    Ok(command)
}

/// Where no file of authorities is named, `serve` trusts the system's, and PostgreSQL's programs would trust none.
/// Keep the result until the command has ended.
fn share_authorities(config: &Config, command: &mut Command) -> Result<Option<NamedTempFile>> {
    let config::Database::External { url, options } = &config.database else {
        return Ok(None);
    };
    let verifies = matches!(
        options.get_ssl_mode(),
        PgSslMode::VerifyCa | PgSslMode::VerifyFull
    );
    let is_named = std::env::var_os("PGSSLROOTCERT").is_some()
        || url.query_pairs().any(|(name, _)| name == "sslrootcert");
    if is_named || !verifies {
        return Ok(None);
    }
    let mut bundle = NamedTempFile::new().context("cannot make a temporary file")?;
    for certificate in rustls_native_certs::load_native_certs().certs {
        let section = pem::Pem::new("CERTIFICATE", certificate.as_ref());
        bundle.write_all(pem::encode(&section).as_bytes())?;
    }
    command.env("PGSSLROOTCERT", bundle.path());
    Ok(Some(bundle))
}

fn split_password(url: &reqwest::Url) -> (reqwest::Url, Option<String>) {
    let in_query = url.query_pairs().find(|(name, _)| name == "password");
    let password = in_query
        .map(|(_, password)| password.into_owned())
        .or_else(|| {
            let decoded = percent_encoding::percent_decode_str(url.password()?);
            Some(decoded.decode_utf8_lossy().into_owned())
        });
    let others = url.query().unwrap_or_default().split('&');
    let query = others
        .filter(|pair| !pair.starts_with("password="))
        .collect::<Vec<_>>()
        .join("&");
    let mut url = url.clone();
    let _ = url.set_password(None);
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    (url, password)
}

fn finish(config: &Config, mut command: Command, program: &str) -> Result<()> {
    let _authorities = share_authorities(config, &mut command)?;
    let output = (command.stderr(Stdio::piped()).output())
        .with_context(|| format!("cannot run `{program}`"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    // Later lines can quote the rows being copied.
    let cause = said.lines().next().unwrap_or_default();
    ensure!(
        output.status.success(),
        "`{program}` failed ({}), and nothing was changed: {cause}",
        output.status
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_password_stays_off_the_command_line() {
        for url in [
            "postgres://app:a%40b+c@db/x?sslmode=require",
            "postgres://app@db/x?password=a%40b%2Bc&sslmode=require",
        ] {
            let (url, password) = super::split_password(&url.parse().unwrap());
            assert_eq!(url.as_str(), "postgres://app@db/x?sslmode=require");
            assert_eq!(password.as_deref(), Some("a@b+c"));
        }
    }
}
