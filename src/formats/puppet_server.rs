//! What Puppet Server tells of its code. Defaults can hold secrets, so they are never read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::wire::code::ClassList;

#[derive(Deserialize)]
pub(crate) struct Environments {
    pub environments: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct EnvironmentClasses {
    files: Vec<Manifest>,
}

#[derive(Deserialize)]
struct Manifest {
    path: String,
    #[serde(default)]
    classes: Vec<Class>,
    /// Its text can quote the code.
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Class {
    name: String,
    #[serde(default)]
    params: Vec<Parameter>,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
}

impl EnvironmentClasses {
    /// The files that do not parse.
    pub fn broken_files(&self) -> impl Iterator<Item = &str> {
        let broken = self.files.iter().filter(|file| file.error.is_some());
        broken.map(|file| file.path.as_str())
    }

    /// Leaves out the names that no policy could give.
    pub fn list(&self) -> ClassList {
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for class in self.files.iter().flat_map(|file| &file.classes) {
            if let Ok(name) = class.name.trim_start_matches("::").parse() {
                let parameters = class.params.iter().flat_map(|it| it.name.parse());
                classes.entry(name).or_default().extend(parameters);
            }
        }
        ClassList {
            classes,
            complete: self.broken_files().next().is_none(),
        }
    }
}
