use serde_json::json;

use super::{is_unknown, last_event};
use crate::harness::{Server, sample};

#[test]
fn a_spreadsheet_sets_environments_and_labels_and_leaves_the_rest() {
    let (server, file) = (Server::start(), sample("migration/nodes.csv"));
    let earlier = json!({"environment": "canary", "labels": {"rack": "4"}, "classes": ["ntp"]});
    server.assign("db01.example.test", earlier).ok();
    let dry = server.cli(&["import", "csv", &file, "--dry-run"]).ok();
    assert!(
        dry.contains("Would change the assignment of 3 nodes."),
        "{dry}"
    );
    assert!(is_unknown(&server, "web02.example.test"));

    server.cli(&["import", "csv", &file]).ok();
    let db = &server.node("db01.example.test")["assignment"];
    assert_eq!(
        db["labels"],
        json!({"rack": "4", "role": "db", "site": "Zürich"})
    );
    assert_eq!(
        (&db["environment"], &db["classes"]),
        (&json!("canary"), &json!({"ntp": {}}))
    );
    assert_eq!(
        server.events("node=web02.example.test")[0]["reason"],
        "import csv"
    );

    let before = last_event(&server);
    assert!(
        server
            .cli(&["import", "csv", &file])
            .ok()
            .starts_with("Nothing to change")
    );
    assert_eq!(last_event(&server), before);
    assert_eq!(
        server.ask("web02.example.test").placement(),
        "test by assignment"
    );
}

#[test]
fn bad_rows_are_named_and_nothing_is_imported() {
    let server = Server::start();
    server
        .json(
            "PUT",
            "/api/v1/environments/puppet",
            &json!({"names": ["test"]}),
        )
        .ok();
    server.report("db.example.test", json!({"a": 1})).ok();
    for (rows, complaints) in [
        (
            "a b,test\nc,feature/x\n",
            [
                "line 3: the node name `a b`",
                "line 4: the environment name",
            ],
        ),
        (
            "a,tset\ndb,test\n",
            [
                "line 3: `a`: the environment `tset`",
                "line 4: no node is named `db`",
            ],
        ),
        (
            "a,tset\nb,tset\n",
            ["lines 3, 4: the environment `tset`", "nothing was imported"],
        ),
    ] {
        server.write("nodes.csv", format!("name,environment\ngood,test\n{rows}"));
        server
            .cli(&["import", "csv", "nodes.csv"])
            .fails(1, complaints[0])
            .fails(1, complaints[1]);
    }
    assert!(is_unknown(&server, "good"));
}
