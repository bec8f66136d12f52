//! Holds imports to the table in docs/architecture.md.

use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top. A module may import those on lower rows, and the leaves.
const ROWS: [&[&str]; 6] = [
    &["cli"],
    &["server"],
    &["api", "console", "client"],
    &["service"],
    &["store", "formats", "wording", "wire"],
    &["engine"],
];
const LEAVES: [&str; 4] = ["config", "tls", "metrics", "embedded"];
/// Imports within a row: stored and formatted data is often the very type that the API sends.
const SIDEWAYS: [(&str, &str); 4] = [
    ("store", "wire"),
    ("formats", "wire"),
    ("formats", "wording"),
    ("wording", "wire"),
];

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match std::fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| files_under(entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            path.extension()
                .is_some_and(|extension| extension == "rs")
                .then_some(path),
        ),
    }
}

/// Each source file as its top module, its path and its text.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let describe = |path: PathBuf| {
        let top = path
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs")
            .to_owned();
        (top, path.clone(), std::fs::read_to_string(path).unwrap())
    };
    files_under(root.clone())
        .into_iter()
        .map(describe)
        .filter(|(top, ..)| top != "lib" && top != "main")
        .collect()
}

fn may_import(from: &str, to: &str) -> bool {
    let row = |module| ROWS.iter().position(|row| row.contains(&module));
    match (row(from), row(to)) {
        _ if from == to || SIDEWAYS.contains(&(from, to)) => true,
        (Some(from), Some(to)) => from < to,
        (Some(_), None) => from != "engine" && LEAVES.contains(&to),
        (None, _) => false,
    }
}

#[test]
fn imports_point_down_the_table() {
    let (import, word) = (
        Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap(),
        Regex::new(r"[{,]\s*(\w+)").unwrap(),
    );
    let is_module = |name: &str| LEAVES.contains(&name) || ROWS.concat().contains(&name);
    let mut checked = 0;
    for (top, path, text) in sources() {
        assert!(is_module(&top), "{} is in no row", path.display());
        for found in import.captures_iter(&text) {
            let grouped = word
                .captures_iter(&found[1])
                .map(|name| name.get(1).unwrap().as_str());
            for target in grouped.chain([&found[1]]).filter(|name| is_module(name)) {
                assert!(
                    may_import(&top, target),
                    "{} imports {target}",
                    path.display()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
    assert!(
        !may_import("engine", "config")
            && !may_import("store", "service")
            && !may_import("tls", "config")
    );
}

#[test]
fn the_engine_is_pure_and_only_the_store_has_sql() {
    let impure =
        Regex::new(r"\basync\b|tokio::|std::(fs|io|net|env|process|thread)\b|::now\(|\brand::")
            .unwrap();
    let sql = Regex::new(r"sqlx::(query|raw_sql)|QueryBuilder").unwrap();
    for (top, path, text) in sources() {
        let code: String = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        assert!(
            top != "engine" || !impure.is_match(&code),
            "{} is not pure",
            path.display()
        );
        assert!(
            top == "store" || !sql.is_match(&code),
            "{} has SQL",
            path.display()
        );
    }
}
