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
