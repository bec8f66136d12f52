//! Which source files use which, with re-exports followed to the file that defines the item.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

/// A module's path, such as `["engine", "rule"]`.
pub type Module = Vec<String>;
pub type Graph = BTreeMap<Module, BTreeSet<Module>>;

static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(pub(?:\([^)]*\))? )?use ([^;]*);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(?:::\w+)+").unwrap());

/// The paths in a `use` tree, each with its `as` if it has one.
fn flatten(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.trim().split_once('{') else {
        return Vec::from_iter(Some(tree.trim().to_owned()).filter(|path| !path.is_empty()));
    };
    let mut depth = 0;
    let branches = rest.strip_suffix('}').unwrap().split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    let paths = branches.flat_map(flatten);
    paths.map(|path| format!("{prefix}{path}")).collect()
}

/// The module that defines what `path` names, if it is ours.
fn resolve(code: &BTreeMap<Module, String>, from: &Module, path: &str) -> Option<Module> {
    let (mut at, path) = (from.clone(), path.split(" as ").next()?);
    for (index, segment) in path.split("::").enumerate() {
        let child = [at.as_slice(), &[segment.to_owned()]].concat();
        match segment {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if code.contains_key(&child) => at = child,
            _ if index == 0 => return None,
            _ => {
                let uses = USE.captures_iter(code.get(&at)?);
                let mut imported = uses.flat_map(|found| flatten(&found[2]));
                return match imported.find(|it| it.rsplit([':', ' ']).next() == Some(segment)) {
                    Some(original) => resolve(code, &at, &original),
                    None => Some(at),
                };
            }
        }
    }
    Some(at)
}

/// `code` has each module without its comments and tests. A re-export alone is no use.
pub fn graph(code: &BTreeMap<Module, String>) -> Graph {
    let used_by = |(module, text): (&Module, &String)| {
        let imports = USE.captures_iter(text).filter(|it| it.get(1).is_none());
        let mut paths = Vec::from_iter(imports.flat_map(|found| flatten(&found[2])));
        let body = USE.replace_all(text, "");
        paths.extend(PATH.find_iter(&body).map(|path| path.as_str().to_owned()));
        let used = paths.iter().filter_map(|path| resolve(code, module, path));
        (module.clone(), used.filter(|it| it != module).collect())
    };
    code.iter().map(used_by).collect()
}

/// The modules that lie on a circle, or on the way from one circle to another.
pub fn circles(mut graph: Graph) -> Vec<String> {
    loop {
        let before = graph.clone();
        graph.retain(|module, used| {
            used.iter().any(|other| before.contains_key(other))
                && before.values().any(|others| others.contains(module))
        });
        if graph.len() == before.len() {
            return graph.keys().map(|module| module.join("::")).collect();
        }
    }
}
