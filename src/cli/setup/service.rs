//! The restart that makes Puppet Server read its settings again.

use std::process::Command;

use anyhow::{Context, ensure};

use crate::cli::output::say;

/// Puppet Server, Puppet Enterprise's, and Puppet 5's Ruby master.
const UNITS: [&str; 3] = ["puppetserver", "pe-puppetserver", "puppet-master"];

/// The unit to restart, if there is one.
pub struct Service(Option<&'static str>);

impl Service {
    pub fn running_if(is_wanted: bool) -> Self {
        let is_running = |unit: &&str| {
            let asked = Command::new("systemctl").args(["is-active", unit]).output();
            asked.is_ok_and(|it| it.status.success())
        };
        Self(UNITS.into_iter().filter(|_| is_wanted).find(is_running))
    }

    pub fn step(&self) -> Option<String> {
        self.0.map(|unit| format!("Restart {unit}.service"))
    }

    pub fn restart(&self) -> anyhow::Result<()> {
        let Some(unit) = self.0 else {
            return Ok(say!(
                "Restart Puppet Server now, so that it reads its settings again."
            )?);
        };
        let restart = Command::new("systemctl").args(["restart", unit]).status();
        ensure!(
            restart.context("cannot run `systemctl`")?.success(),
            "`{unit}.service` did not restart; see `journalctl --unit {unit}`"
        );
        Ok(say!("Restarted {unit}.service.")?)
    }
}
