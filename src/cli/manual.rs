//! `holdfast completions` and `holdfast manpages`, both made from the commands' own help.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub fn completions(mut cli: Command, shell: Shell) -> Result<()> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "holdfast", &mut script);
    io::stdout().write_all(&script)?;
    Ok(())
}

pub fn manpages(cli: Command, dir: &Path) -> Result<()> {
    std::fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(cli, dir))
        .with_context(|| format!("cannot write to `{}`", dir.display()))?;
    Ok(())
}
