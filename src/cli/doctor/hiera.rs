//! Whether the Hiera data in holdfast's answers reaches catalogs.

use std::path::PathBuf;

use super::findings::Findings;
use crate::cli::compiler::layout::{self, Layout};

const CHECK: &str = "hiera";

pub fn check(layout: &Layout, findings: &mut Findings) {
    let global = layout.setting("hiera_config");
    let global = global.map_or_else(|| layout.confdir.join("hiera.yaml"), PathBuf::from);
    let has_level = |file: &PathBuf| {
        let text = layout::read(file).unwrap_or_default();
        let mut lines = text.lines().filter_map(|it| it.split('#').next());
        lines.any(|it| it.contains("holdfast_data"))
    };
    let environments = layout.folders("environmentpath", "$codedir/environments");
    let environments = environments
        .iter()
        .flat_map(|it| it.read_dir())
        .flatten()
        .flatten();
    let mut own = environments.map(|it| it.path().join("hiera.yaml"));
    if !has_level(&global) && !own.any(|it| has_level(&it)) {
        return findings.problem(
            CHECK,
            "holdfast has Hiera data, but no `hiera.yaml` reads it",
            format!(
                "add a level with `lookup_key: holdfast_data` to `{}`",
                global.display()
            ),
        );
    }
    match layout.module_with("puppet/functions/holdfast_data.rb") {
        Ok(_) => findings.ok(CHECK, "Hiera reads holdfast's data"),
        Err(fault) => findings.problem(
            CHECK,
            format!("the function `holdfast_data` {fault}"),
            layout.how_to_install(),
        ),
    }
}
