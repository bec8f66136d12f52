//! Whether Puppet Server tells holdfast what agents did.

use super::findings::Findings;
use crate::cli::compiler::layout::Layout;

const CHECK: &str = "reports";

pub fn is_listed(layout: &Layout) -> bool {
    layout.conf.reports().contains(&"holdfast")
}

/// Says whether the report processor is in use.
pub fn check(layout: &Layout, findings: &mut Findings) -> bool {
    if !is_listed(layout) {
        findings.note(
            CHECK,
            "`reports` lacks `holdfast`, so failing and flipping nodes go unnoticed",
            "run `holdfast setup puppet --watch-only`, or apply the class `holdfast::compiler`",
        );
        return false;
    }
    match layout.library_with("puppet/reports/holdfast.rb") {
        Ok(library) => {
            let library = library.display();
            findings.ok(
                CHECK,
                format!("Puppet Server uses the report processor in `{library}`"),
            );
        }
        Err(fault) => findings.problem(
            CHECK,
            format!("`reports` names `holdfast`, but the processor {fault}"),
            layout.how_to_install(),
        ),
    }
    true
}
