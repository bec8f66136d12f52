use serde_json::json;

use super::TIERS;
use crate::harness::Server;

#[test]
fn bad_input_is_refused_by_name_and_changes_nothing() {
    let server = Server::with_policy(TIERS);
    server.report("n", json!({"tier": "dev"})).ok();
    let before = server.events("").len();
    let (policy, pin, assignment) = (
        "/api/v1/policy",
        "/api/v1/nodes/n/pin",
        "/api/v1/nodes/n/assignment",
    );
    for (method, path, body, status, words) in [
        ("GET", "/node/..%2Fx", "", 400, "contains `/`"),
        ("GET", "/node/web%202", "", 400, "`web 2`"),
        ("GET", "/node/%FF", "", 400, "UTF-8"),
        ("GET", "/node/n?format=xml", "", 400, "xml"),
        ("GET", "/nodes/n", "", 404, "no route"),
        ("PUT", "/node/n", "", 405, "does not take `PUT`"),
        (
            "POST",
            "/node/n",
            "{\"facts\": {\n\"a\": }}",
            400,
            "line 2 column 6",
        ),
        ("POST", "/node/n", "[]", 400, "JSON object"),
        (
            "POST",
            "/node/n",
            r#"{"facts": [1]}"#,
            422,
            "`facts` must be a JSON object",
        ),
        (
            "POST",
            "/node/n",
            r#"{"tier": "test"}"#,
            422,
            "unknown field `tier`",
        ),
        (
            "POST",
            "/node/n",
            r#"{"facts": {"tier": "test"}, "age": -1}"#,
            422,
            "`age`",
        ),
        (
            "POST",
            "/node/n",
            r#"{"facts": {"tier": "test"}, "collected_in": "a b"}"#,
            422,
            "`a b`",
        ),
        (
            "PUT",
            pin,
            r#"{"environment": "feature/add-ntp"}"#,
            422,
            "`feature_add_ntp`",
        ),
        ("PUT", pin, r#"{"environment": ""}"#, 422, "empty"),
        (
            "PUT",
            pin,
            r#"{"environment": "x", "expires_at": "2001-01-01T00:00:00Z"}"#,
            422,
            "in the past",
        ),
        (
            "PUT",
            pin,
            r#"{"environment": "x", "expires_in": 18446744073709551615}"#,
            422,
            "9999",
        ),
        (
            "PUT",
            pin,
            r#"{"environment": "x", "reason": "a\u0000"}"#,
            422,
            "NUL",
        ),
        (
            "PUT",
            assignment,
            r#"{"parameters": {"facts": 1}}"#,
            422,
            "`facts` is reserved",
        ),
        (
            "PUT",
            assignment,
            r#"{"classes": ["::foo"]}"#,
            422,
            "did you mean `foo`",
        ),
        (
            "PUT",
            assignment,
            r#"{"parameters": {"key": "[redacted]"}}"#,
            422,
            "original",
        ),
        (
            "PATCH",
            assignment,
            r#"{"parameters": {"environment": "x"}}"#,
            422,
            "`environment` is reserved",
        ),
        (
            "PATCH",
            assignment,
            r#"{"enviroment": "x"}"#,
            422,
            "`enviroment`",
        ),
        ("PUT", policy, "", 422, "empty"),
        (
            "PUT",
            policy,
            "groups:\n  - name: a\n   rule: x",
            422,
            "line 3",
        ),
        (
            "PUT",
            policy,
            "groups:\n  - name: a\n    enviroment: x",
            422,
            "did you mean `environment`",
        ),
        (
            "PUT",
            policy,
            "groups:\n  - name: a\n    parameters: {trusted: 1}",
            422,
            "line 3",
        ),
        (
            "PUT",
            policy,
            "groups:\n  - name: a\n    rule:\n    environment: x",
            422,
            "no value",
        ),
        (
            "PUT",
            policy,
            "groups: [{name: a, rule: facts.x == 1}]",
            422,
            "group `a` (groups[0]): column 9",
        ),
        ("GET", "/api/v1/nodes?query=facts.x", "", 400, "column 8"),
        ("GET", "/api/v1/nodes?qeury=x", "", 400, "`qeury`"),
        ("GET", "/api/v1/nodes?limit=0", "", 400, "`limit`"),
        (
            "GET",
            "/api/v1/events?since=soon",
            "",
            400,
            "`soon` is not a time",
        ),
        ("GET", "/api/v1/events?cursor=x", "", 400, "cursor"),
        ("DELETE", "/api/v1/nodes/other/pin", "", 404, "`other`"),
    ] {
        println!("{method} {path} {body}");
        server.send(method, path, &[], body).refused(status, words);
    }
    server
        .send(
            "PUT",
            pin,
            &[("content-type", "application/json")],
            r#"{"environment": "x",}"#,
        )
        .refused(400, "not JSON");
    server
        .send("PUT", policy, &[("if-match", "\"0\"")], "groups: []")
        .refused(412, "version 1");
    assert_eq!(server.events("").len(), before);
    assert_eq!(server.ask("n").placement(), "development by rule");
}

#[test]
fn a_policy_saved_on_windows_gives_the_same_answers() {
    let server = Server::with_policy(&format!(
        "\u{feff}# ours\r\n{}\r\n",
        TIERS.replace('\n', "  \r\n\r\n")
    ));
    assert_eq!(
        server.report("n", json!({"tier": "dev"})).placement(),
        "development by rule"
    );
    let shown = server.get("/api/v1/policy");
    assert!(shown.text.starts_with("# ours\n") && shown.header("etag") == Some("\"1\""));
    assert_eq!(
        server.get("/api/v1/policy?format=json").ok()["groups"][1]["name"],
        "test"
    );
}
