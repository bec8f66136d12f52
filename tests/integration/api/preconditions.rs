//! `ETag` and `If-Match` on pins and assignments.

use serde_json::json;

use crate::harness::Server;

#[test]
fn a_write_with_a_stale_tag_changes_nothing() {
    let server = Server::start();
    for part in ["pin", "assignment"] {
        let path = format!("/api/v1/nodes/n/{part}");
        let put = |condition, environment: &str| {
            server.send(
                "PUT",
                &path,
                &[condition],
                format!("environment: {environment}"),
            )
        };
        server.get(&path).refused(404, "n");
        put(("if-match", "*"), "a").refused(412, &format!("has no {part}"));
        let first = put(("if-none-match", "*"), "a")
            .header("etag")
            .unwrap()
            .to_owned();
        assert_eq!(server.get(&path).header("etag"), Some(&*first));
        put(("if-none-match", "*"), "b").refused(412, "by `admin`");

        let weak_in_a_list = format!("\"0\", W/{first}");
        let second = put(("if-match", &weak_in_a_list), "b")
            .header("etag")
            .unwrap()
            .to_owned();
        put(("if-match", &first), "c").refused(412, "not the expected one");
        server
            .send("DELETE", &path, &[("if-match", &first)], "")
            .refused(412, part);
        // A report is no change of either.
        assert_eq!(
            server.report("n", json!({"a": part})).ok()["environment"],
            "b"
        );
        let removed = server.send("DELETE", &path, &[("if-match", &second)], "");
        assert_eq!((removed.status, removed.header("etag")), (200, None));
    }
}

#[test]
fn of_writers_with_one_tag_only_one_wins() {
    let server = Server::start();
    let tag = server
        .assign("n", json!({"labels": {"n": -1}}))
        .header("etag")
        .unwrap()
        .to_owned();
    let statuses = std::thread::scope(|scope| {
        let (server, condition) = (&server, [("if-match", &*tag)]);
        let patch = move |n| {
            server.send(
                "PATCH",
                "/api/v1/nodes/n/assignment",
                &condition,
                format!("labels: {{n: {n}}}"),
            )
        };
        let writers = [0, 1, 2, 3].map(|n| scope.spawn(move || patch(n).status));
        writers.map(|it| it.join().unwrap())
    });
    assert_eq!(
        statuses.iter().filter(|it| **it == 200).count(),
        1,
        "{statuses:?}"
    );
}

#[test]
fn a_tag_says_nothing_of_the_values() {
    let server = Server::start();
    let tags = ["a", "b"].map(|name| {
        let reply = server.assign(name, json!({"parameters": {"password": "guess"}}));
        reply.header("etag").unwrap().to_owned()
    });
    assert_ne!(tags[0], tags[1]);
}
