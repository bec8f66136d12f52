//! Holds imports to the table in docs/architecture.md.

mod imports;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top. A module may import those on lower rows, and the leaves.
const ROWS: [&[&str]; 8] = [
    &["cli", "compat"],
    &["server"],
    &["api", "console", "client"],
    &["http"],
    &["service"],
    &["kernel"],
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
        // Routes and pages go through use cases, which authorise and redact.
        _ if ["api", "console", "http"].contains(&from) && ["kernel", "store"].contains(&to) => {
            false
        }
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
    let sql = Regex::new(r"sqlx::\{?(query|raw_sql)|QueryBuilder|\bquery(_as|_scalar)?!").unwrap();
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

#[test]
fn no_files_import_each_other_in_a_circle() {
    let (root, comment) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        Regex::new("//.*").unwrap(),
    );
    let mut code = BTreeMap::new();
    for (_, path, text) in sources() {
        let path = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
        let module = Vec::from_iter(parts.filter(|part| part != "mod"));
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        if !path.ends_with("tests") {
            code.insert(module, comment.replace_all(text, "").into_owned());
        }
    }
    let graph = imports::graph(&code);
    assert!(graph.values().flatten().count() > 1000);
    assert_eq!(imports::circles(graph), [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let files = [
        (
            "a",
            "mod b; mod c; mod d;\npub use {b::B, c::C as Renamed};",
        ),
        ("a::b", "use super::{Renamed, d};"),
        ("a::c", "fn f() { crate::a::B::new() }"),
        ("a::d", "use std::fmt;"),
    ];
    let code = files.map(|(path, text)| {
        (
            path.split("::").map(String::from).collect(),
            text.to_owned(),
        )
    });
    assert_eq!(
        imports::circles(imports::graph(&code.into())),
        ["a::b", "a::c"]
    );
}

#[test]
fn only_the_kernel_locks_and_commits() {
    let writes = Regex::new(r"store\s*\.begin\(|\.(lock_rows?|publish|commit_records)\(").unwrap();
    for (top, path, text) in sources() {
        let is_allowed = ["kernel", "store", "compat"].contains(&top.as_str());
        assert!(is_allowed || !writes.is_match(&text), "{}", path.display());
    }
}
