//! Warnings of what is legal in a policy, but seldom meant.

use super::words;
use crate::engine::doubts::Doubt;
use crate::engine::names::quoted;

pub(crate) fn kind(doubt: &Doubt) -> &'static str {
    match doubt {
        Doubt::VersionAsNumber { .. } => "version_as_number",
        Doubt::HidesFact(_) => "hides_fact",
    }
}

pub(crate) fn sentence(doubt: &Doubt) -> String {
    match doubt {
        Doubt::VersionAsNumber { comparison, path } => format!(
            "`{}` compares numbers, and as a number 8.10 is 8.1 and 8.10.0 is none; for versions use `version()`, as in `version({}) >= \"8.4\"`",
            words::shortened(comparison),
            words::shortened(path)
        ),
        Doubt::HidesFact(name) => format!(
            "the parameter {} hides the fact of that name, so manifests that read the variable get the parameter",
            quoted(name)
        ),
    }
}
