//! The OpenAPI document, made from the routes.

use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::engine::node::Tool;
use crate::engine::rollouts::progress::RolloutCommand;
use crate::formats::yaml;
use crate::http::App;
use crate::http::problem::PROBLEM_JSON;
use crate::wire::Problem;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "holdfast",
        description = "An external node classifier for Puppet and Salt. Callers send a bearer token, or a client certificate whose name has a role.",
        license(name = "Apache-2.0", identifier = "Apache-2.0")
    ),
    components(schemas(Problem, Tool, RolloutCommand))
)]
struct Base;

pub fn empty() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Base::openapi())
}

pub fn document(routes: OpenApiRouter<App>) -> String {
    let mut document = json!(routes.into_openapi());
    add_what_all_routes_share(&mut document);
    // utoipa cannot call a body optional without also allowing null in it.
    for path in [
        "/api/v1/import/facts",
        "/api/v1/import/grains",
        "/api/v1/policy/plan",
    ] {
        document["paths"][path]["post"]["requestBody"]["required"] = json!(false);
    }
    document.sort_all_objects();
    yaml::to_readable(&document)
}

fn add_what_all_routes_share(document: &mut Value) {
    let problem = |description| json!({"description": description, "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}});
    document["security"] = json!([{"token": []}]);
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    document["components"]["responses"] = json!({
        "Refused": problem("Refused, with the cause; nothing changed"),
        "Unavailable": problem("The database is down or the replica is overloaded; see `Retry-After`"),
    });
    let paths = document["paths"]
        .as_object_mut()
        .into_iter()
        .flat_map(|paths| paths.values_mut());
    for operation in paths
        .filter_map(Value::as_object_mut)
        .flat_map(|methods| methods.values_mut())
    {
        operation["responses"]["4XX"] = json!({"$ref": "#/components/responses/Refused"});
        operation["responses"]["503"] = json!({"$ref": "#/components/responses/Unavailable"});
    }
}
