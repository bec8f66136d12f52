//! `import facts` takes whatever `POST /node` does, to the same result.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::cached;
use crate::harness::Server;

/// Among them, all that tell one layout of a file from another.
const KEYS: &str = "name values facts trusted timestamp parameters networking fqdn id local age é \\u0000 \\ud800 80";
const SCALARS: &[&[u8]] = &[
    b"null",
    b"true",
    b"-0",
    b"1.10",
    b"1e999",
    b"123456789012345678901234567890",
    b"\"\"",
    b"\"web1\"",
    b"\"a\\u0000b\"",
    b"\"\\udc00 \\ud83d\\ude00\"",
    b"\"caf\xe9\"",
    b"\"\xf0\x9f\"",
];

/// Keys may repeat.
fn entries(value: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let entry = (select(Vec::from_iter(KEYS.split(' '))), value)
        .prop_map(|(key, value)| [format!("\"{key}\":").into_bytes(), value].concat());
    prop::collection::vec(entry, 1..6).prop_map(|all| all.join(&b','))
}

fn within(start: &str, inner: &[u8], end: &str) -> Vec<u8> {
    [start.as_bytes(), inner, end.as_bytes()].concat()
}

#[test]
fn each_layout_of_a_file_stores_what_a_post_stores() {
    let scalar = select(SCALARS).prop_map(<[u8]>::to_vec);
    let facts = entries(scalar.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            inner.clone().prop_map(|it| within("[", &it, "]")),
            entries(inner).prop_map(|it| within("{", &it, "}")),
        ]
    }));
    let (server, mut runner) = (Server::start(), TestRunner::deterministic());
    let mut pairs = Vec::new();
    for number in 0..40 {
        let entries = facts.new_tree(&mut runner).unwrap().current();
        for layout in ["flat", "saved", "posted"] {
            let name = format!("{layout}{number}");
            let flat = within("{", &entries, &format!(",\"clientcert\":\"{name}\"}}"));
            let posted = within("{\"facts\":", &flat, "}");
            let file = match layout {
                "flat" => flat,
                "saved" => within(&format!("{{\"name\":\"{name}\",\"values\":"), &flat, "}"),
                _ => posted.clone(),
            };
            server.write(&format!("facts/{name}.json"), file);
            let twin = format!("twin-{name}");
            let path = format!("/node/{twin}?format=json");
            server.send("POST", &path, &[], posted).ok();
            pairs.push((name, twin));
        }
    }
    server.cli(&["import", "facts", "facts"]).ok();
    for (name, twin) in pairs {
        let [imported, posted] = [&name, &twin].map(|it| cached(&server, it)["facts"].take());
        assert_eq!(imported, posted, "{name}");
    }
}

#[test]
fn the_body_of_a_post_brings_its_trusted_data() {
    let server = Server::start();
    server.write("web1.json", r#"{"facts": {"a": 1}, "trusted": {"b": 2}}"#);
    server.cli(&["import", "facts", "web1.json"]).ok();
    assert_eq!(cached(&server, "web1")["trusted"]["b"], 2);
}
