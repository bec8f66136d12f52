//! Runs `pg_dump` and `pg_restore` against the host that holdfast found.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use rustix::process::{getegid, geteuid};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tempfile::NamedTempFile;

use crate::config::Config;
use crate::config::database_url::{parameter, without};
use crate::embedded::Programs;
use crate::server::Database;
use crate::store::{Inventory, authorities_file};

pub struct Program {
    pub command: Command,
    name: &'static str,
    /// Must last until the command has ended.
    _authorities: Option<NamedTempFile>,
}

impl Program {
    /// With the arguments that connect it.
    pub fn new(
        name: &'static str,
        config: &Config,
        database: &Database,
        inventory: &Inventory,
    ) -> Result<Self> {
        let (mut command, mut _authorities) = (None, None);
        if let Database::Private(postgres) = database {
            // As this user, since the database's own could not read our temporary files.
            let command = command.insert(postgres.client(name)?);
            command.uid(geteuid().as_raw()).gid(getegid().as_raw());
        } else if let Some(url) = &inventory.url {
            let command = command.insert(Self::offline(name, config, inventory)?.command);
            let (mut url, password) = split_password(url);
            _authorities = share_authorities(&mut url, command)?;
            // Other users can read a command line, but not an environment.
            command
                .arg(format!("--dbname={url}"))
                .envs(password.map(|it| ("PGPASSWORD", it)));
        }
        let mut command = command.context("the settings name another database")?;
        command.arg("--no-password");
        Ok(Self {
            command,
            name,
            _authorities,
        })
    }

    /// For work on an archive alone.
    pub fn offline(name: &'static str, config: &Config, inventory: &Inventory) -> Result<Self> {
        let programs = Programs::for_client(
            config.postgres_bin.as_deref(),
            name,
            inventory.survey.version,
        )?;
        let command = Command::new(programs.path(name));
        Ok(Self {
            command,
            name,
            _authorities: None,
        })
    }

    /// Returns what it printed.
    pub fn run(mut self) -> Result<String> {
        let (name, running) = (self.name, self.command.stderr(Stdio::piped()).output());
        let output = running.with_context(|| format!("cannot run `{name}`"))?;
        let said = String::from_utf8_lossy(&output.stderr);
        // Later lines can quote the rows being copied.
        let cause = said.lines().next().unwrap_or_default();
        ensure!(
            output.status.success(),
            "`{name}` failed ({}), and nothing was changed: {cause}",
            output.status
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// Where `serve` trusts the system's authorities, programs before PostgreSQL 16 need them in a file.
fn share_authorities(url: &mut Url, command: &mut Command) -> Result<Option<NamedTempFile>> {
    let options: PgConnectOptions = url.as_str().parse()?;
    let mode = match authorities_file(url, &options)? {
        (PgSslMode::VerifyFull, None) => "verify-full",
        (PgSslMode::VerifyCa, None) => "verify-ca",
        _ => return Ok(None),
    };
    let mut bundle = NamedTempFile::new().context("cannot make a temporary file")?;
    for certificate in rustls_native_certs::load_native_certs().certs {
        let section = pem::Pem::new("CERTIFICATE", certificate.as_ref());
        bundle.write_all(pem::encode(&section).as_bytes())?;
    }
    *url = without(url, &["sslrootcert"]);
    command
        .env("PGSSLMODE", mode)
        .env("PGSSLROOTCERT", bundle.path());
    Ok(Some(bundle))
}

fn split_password(url: &Url) -> (Url, Option<String>) {
    let password = parameter(url, "password").or_else(|| {
        let decoded = percent_encoding::percent_decode_str(url.password()?);
        Some(decoded.decode_utf8_lossy().into_owned())
    });
    let mut url = without(url, &["password"]);
    let _ = url.set_password(None);
    (url, password)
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
