use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::*;
use crate::formats::generated;

fn sample(name: &str) -> SavedFacts {
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/samples/puppet")
            .join(name),
    )
    .unwrap()
}

fn values(facts: &SavedFacts) -> Value {
    serde_json::from_str(facts.values.get()).unwrap()
}

#[test]
fn reads_real_files_of_every_layout() {
    for (file, has_timestamp) in [
        ("server-facts.json", true),
        ("server-facts.yaml", true),
        ("facter.json", false),
        ("puppet-facts-show.json", false),
    ] {
        let facts = sample(file);
        let name = if has_timestamp {
            "web01.example.test"
        } else {
            "lab.example.test"
        };
        assert_eq!(facts.name.as_deref(), Some(name), "{file}");
        assert_eq!(facts.timestamp.is_some(), has_timestamp, "{file}");
        assert_eq!(values(&facts)["os"]["release"]["major"], "12", "{file}");
    }
}

#[test]
fn reads_whatever_psych_writes() {
    // Psych cannot write the string `0x_`.
    let cases: Value = generated::maps(400)
        .into_iter()
        .filter(|case| !case.to_string().contains("0x_"))
        .collect();
    let dumps = generated::ruby(
        "input.map { |facts| YAML.dump('name' => 'a', 'values' => facts) }",
        &cases,
    );
    let pairs = dumps
        .as_array()
        .unwrap()
        .iter()
        .zip(cases.as_array().unwrap())
        .map(|(yaml, case)| {
            let yaml = yaml.as_str().unwrap();
            json!([
                values(&parse(yaml.as_bytes()).unwrap_or_else(|error| panic!("{error}: {yaml}"))),
                case
            ])
        });
    assert_eq!(
        generated::ruby(
            "input.reject { |read, written| read.eql?(written) }",
            &pairs.collect()
        ),
        json!([])
    );
}

#[test]
fn reads_ruby_tags_symbols_and_aliases() {
    let yaml = "--- !ruby/object:Puppet::Node::Facts\nname: a\nvalues:\n  :sym: :web\n  s: !ruby/symbol 12\n  \
                b: !binary |-\n    Y2Fm6Q==\n  l: &1\n  - 1e3\n  m: *1\n  1: \"\\0\"\ntimestamp: 2019-01-02 03:04:05.1 Z\n";
    let facts = parse(yaml.as_bytes()).unwrap();
    assert_eq!(
        values(&facts),
        json!({"sym": "web", "s": "12", "b": "caf�", "l": ["1e3"], "m": ["1e3"], "1": "�"})
    );
    assert_eq!(facts.timestamp.as_deref(), Some("2019-01-02 03:04:05.1 Z"));
}

#[test]
fn reads_powershell_output_and_bad_bytes() {
    let utf16: Vec<u8> = "\u{feff}{\"a\": 1}\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(values(&parse(&utf16).unwrap()), json!({"a": 1}));
    assert_eq!(
        values(&parse(b"{\"a\": \"\xE9\\ud800\"}").unwrap()),
        json!({"a": "��"})
    );
}

#[test]
fn refuses_what_is_not_facts() {
    for text in [
        "",
        "[1]",
        "words",
        "{\"name\": \"a\", \"values\": {",
        "{\"name\": \"a\", \"values\": 1}",
    ] {
        assert!(parse(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn a_record_that_holds_facts_is_not_taken_for_them() {
    for text in [
        include_str!("../../../tests/samples/puppet/puppetdb-factsets-one.json"),
        r#"{"name": "a", "facts": {"tier": "dev"}, "grains": null}"#,
        r#"{"name": "a", "facts": null, "grains": {}, "grains_gathered_at": "2026-01-05T00:00:00Z"}"#,
        "--- !ruby/object:Puppet::Node\nname: a\nenvironment: test\nparameters:\n  tier: dev\n",
    ] {
        assert!(
            matches!(parse(text.as_bytes()), Err(Error::Record)),
            "{text}"
        );
    }
}

#[test]
fn finds_the_newest_file() {
    let vardir = tempfile::tempdir().unwrap();
    let folders = folders_under(vardir.path());
    assert_eq!(newest(&folders, "a").unwrap(), None);
    for (folder, file, age) in [
        (&folders[0], "a.json", 60),
        (&folders[1], "a.yaml", 5),
        (&folders[0], "a.json1", 0),
    ] {
        fs::create_dir_all(folder).unwrap();
        File::create(folder.join(file))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
    }
    assert_eq!(
        newest(&folders, "a").unwrap().unwrap().path,
        folders[1].join("a.yaml")
    );
    assert!(newest(&folders, "../facts/a").is_err());
}
