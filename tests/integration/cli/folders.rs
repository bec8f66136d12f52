//! A policy in a folder, and the lines that errors name.

use serde_json::json;

use super::{Shell, assert_says};
use crate::harness::Server;

#[test]
fn a_folder_means_what_its_files_would_in_one() {
    let server = Server::start();
    server.write("p/20-web.YML", "\u{feff}sensitive: [b]\r\nsaltenvs: {test: qa}\r\ngroups:\r\n- {name: web, parameters: {z: 0755, ports: {80: a, '81': 1.10}}}\r\n");
    server.write("p/10-base.json", r#"{"sensitive": ["a"], "saltenvs": {"production": "base"}, "groups": [{"name": "base", "parameters": {"z": 1, "a": null}}]}"#);
    server.write("p/25-off.yaml", "---\n# groups: [{name: off}]\n");
    server.write("p/30-top.yaml", "default_environment: stable");
    for ignored in ["README.md", ".#20-web.yml", "20-web.yml~", "parts/web.yaml"] {
        server.write(&format!("p/{ignored}"), "]");
    }
    server.sh("policy apply p --yes").ok();
    let joined = server.get("/node/n").text;
    let shown = server.sh_json("policy show");
    assert_eq!(
        (&shown["sensitive"], &shown["saltenvs"]["test"]),
        (&json!(["a", "b"]), &json!("qa"))
    );
    assert_says(
        &server.sh("policy apply p/ --yes").ok(),
        &["already in force"],
    );

    server.apply("default_environment: stable\ngroups:\n- {name: base, parameters: {z: 1, a: null}}\n- {name: web, parameters: {z: 0755, ports: {80: a, '81': 1.10}}}");
    assert_eq!(server.get("/node/n").text, joined);
}

#[test]
fn an_error_names_its_file_and_line() {
    let server = Server::start();
    server.write(
        "p/1.yaml",
        "default_environment: a\ngroups:\n  - name: first\n",
    );
    for (text, wanted) in [
        (
            "groups:\n  - name: a\n    groups:\n      - name: b\n        rule: name ~~ 1\n",
            "line 5: group `b` (groups[0].groups[0])",
        ),
        (
            "groups:\n  - name: a\n    rule: |\n      name = 'a'\n      and and\n",
            "line 5: group `a`",
        ),
        (
            "groups:\n  - name: a\n    rule: >\n      name = 'a'\n      and and\n",
            "line 3: group `a`",
        ),
        (
            "groups:\n\n  - name: first\n",
            "line 3: group `first` (groups[0]): another group",
        ),
        (
            "groups:\n  - name: a\n    percent: 101\n",
            "line 3: group `a`",
        ),
        (
            "groups:\n  - name: a\n    clases: []\n",
            "line 3, column 5: unknown",
        ),
        (
            "\ndefault_environment: b",
            "line 2: `default_environment` has another value in `1.yaml`",
        ),
        (
            "{\"groups\": [\n{\"name\": \"a\",\n\"rule\": \"nmae = 1\"}]}",
            "line 3: group `a`",
        ),
    ] {
        server.write("p/2.yaml", text);
        server
            .sh("policy check p")
            .fails(1, &format!("`p/2.yaml`: {wanted}"));
    }
    server
        .put_policy("groups:\n- name: a\n  rule: '('")
        .refused(422, "line 3: group `a`");
    server.write("empty/README.md", "");
    server
        .sh("policy apply empty --yes")
        .fails(1, "has no file that ends in");
}
