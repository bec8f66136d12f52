use crate::harness::Server;

#[test]
fn openapi_yaml_is_what_the_routes_generate() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");
    let served = Server::start().with_token(None).get("/openapi.yaml").text;
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == served,
        "openapi.yaml has drifted; run `UPDATE_SNAPSHOTS=1 cargo test openapi`"
    );
}

#[test]
fn a_yaml_name_that_looks_like_a_number_is_text_in_json() {
    let server = Server::with_policy("groups: [{name: 12, environment: 1e3}]");
    let group = &server.get("/api/v1/policy?format=json").ok()["groups"][0];
    assert_eq!([&group["name"], &group["environment"]], ["12", "1e3"]);
}

#[test]
fn what_the_specification_rules_out_is_refused() {
    let server = Server::start();
    for action in ["adopt", "assign", "patch"] {
        let change = serde_json::json!({"names": ["n"], "action": {action: null}});
        server
            .json("POST", "/api/v1/changes", &change)
            .refused(422, "found null");
    }
    server
        .send("POST", "/api/v1/policy/plan?version=0", &[], "groups: []")
        .refused(422, "not both");
    server
        .send(
            "PUT",
            "/api/v1/policy",
            &[("if-match", "latest")],
            "groups: []",
        )
        .refused(400, "names no version");
}
