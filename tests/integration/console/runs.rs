//! What the pages say of runs.

use serde_json::json;

use super::{Visitor, assert_page};
use crate::harness::Server;

#[test]
fn a_failing_node_needs_attention_and_its_error_stays_text_for_admins() {
    let server = Server::start();
    server.report("web1", json!({"a": 1})).ok();
    let admin = Visitor::sign_in(&server);
    assert_page(
        &admin.get("/console"),
        200,
        &["None found: failing, flipping, strayed"],
    );
    let result = json!({"outcome": "failed", "failures": 2, "error": "<b>s3cret</b>", "path": ["test", "production"]});
    server.ran("web1", result).ok();
    assert_page(
        &admin.get("/console"),
        200,
        &["1 Failing", "web1", "None found: flipping"],
    );

    let page = admin.get("/console/nodes/web1");
    assert_page(
        &page,
        200,
        &[
            "Failing since",
            "2 failed",
            "restarted it in production",
            "s3cret",
        ],
    );
    assert!(!page.text.contains("<b>s3cret"));
    let viewer = Visitor::sign_in(&server.as_role("vera", "viewer"));
    assert!(!viewer.get("/console/nodes/web1").text.contains("s3cret"));
}
