//! Whether every replica answers, in which role, and what the service itself sees wrong.

use super::findings::Findings;
use crate::cli::compiler::layout::Layout;
use crate::cli::exit::Exit;
use crate::client::{self, Client, Method, Request, Settings};
use crate::engine::names::EnvName;
use crate::wire::access::{Identity, Role};
use crate::wire::nodes::Warning;
use crate::wire::nodes::classify::Checks;
use crate::wording::code;

const CONNECTION: &str = "connection";
const GET_A_ROLE: &str = "give this compiler the role `classifier`, with `holdfast cert grant` or `holdfast token create`";
const CHECK_THE_SERVER: &str = "check the log of `holdfast serve`, and its database";
/// A placeholder: the list of environments does not depend on the node.
const NO_NODE: &str = "doctor.invalid";

/// Tries each replica by itself, and returns a client for the first that will classify.
pub async fn connect(settings: &Settings, findings: &mut Findings) -> Result<Client, Exit> {
    let mut usable = Err(Exit::Unreachable);
    for url in &settings.urls {
        let shown = url.as_str().trim_end_matches('/');
        let outcome = match identify(&settings.for_replica(url)).await {
            Ok((client, Identity { name, role, .. })) => {
                let message = format!(
                    "`{shown}` knows this compiler as `{name}`, with the role `{}`",
                    role.as_str()
                );
                match role {
                    Role::Classifier => findings.ok(CONNECTION, message),
                    Role::Admin => findings.note(
                        CONNECTION,
                        format!("{message}, which is more than it needs"),
                        GET_A_ROLE,
                    ),
                    _ => findings.problem(
                        CONNECTION,
                        format!("{message}, which may not classify"),
                        GET_A_ROLE,
                    ),
                }
                if matches!(role, Role::Classifier | Role::Admin) {
                    Ok(client)
                } else {
                    Err(Exit::Findings)
                }
            }
            Err(client::Error::Unreachable(failures)) => {
                for failure in failures {
                    let remedy = failure.remedy.unwrap_or(CHECK_THE_SERVER);
                    findings.problem(CONNECTION, failure, remedy);
                }
                continue;
            }
            Err(error) => {
                let denied = matches!(error.status(), Some(401 | 403));
                let remedy = if denied {
                    GET_A_ROLE
                } else {
                    "check the settings `url` and `ssldir`"
                };
                findings.problem(CONNECTION, format!("`{shown}`: {error}"), remedy);
                Err(Exit::Findings)
            }
        };
        usable = usable.or(outcome);
    }
    usable
}

async fn identify(settings: &Settings) -> Result<(Client, Identity), client::Error> {
    let client = Client::new(settings)?;
    let caller = client.json(Request::new(Method::GET, &["whoami"])?).await?;
    Ok((client, caller))
}

pub async fn check_node(
    client: &Client,
    layout: &Layout,
    name: Option<&str>,
    findings: &mut Findings,
) {
    let checks = async {
        client
            .json(Request::new(
                Method::GET,
                &["node", name.unwrap_or(NO_NODE), "checks"],
            )?)
            .await
    };
    let Checks {
        warnings,
        environments,
        unknown,
        has_data,
    } = match checks.await {
        Ok(checks) => checks,
        Err(error) => {
            return findings.problem("service", error, CHECK_THE_SERVER);
        }
    };
    check_environments(&environments, layout, findings);
    if has_data {
        super::hiera::check(layout, findings);
    }
    for found in &unknown {
        let remedy = "deploy the code and run `holdfast env sync`, or correct the name";
        findings.problem("classes", code::unknown(found), remedy);
    }
    let Some(name) = name else { return };
    for Warning { kind, message } in warnings {
        let remedy = match kind.as_str() {
            "held" => format!(
                "ship the fact with every environment, or change the rule; then run `holdfast release {name}`"
            ),
            "no_trusted" => "use the terminus, since `enc` cannot see certificates".to_owned(),
            _ => format!("see `holdfast why {name}`"),
        };
        findings.problem("node", message, remedy);
    }
}

fn check_environments(environments: &[EnvName], layout: &Layout, findings: &mut Findings) {
    let folders = layout.folders("environmentpath", "$codedir/environments");
    let is_here = |name: &&EnvName| {
        folders
            .iter()
            .any(|folder| folder.join(name.as_str()).is_dir())
    };
    let (present, missing): (Vec<_>, Vec<_>) = environments.iter().partition(is_here);
    let path = folders
        .iter()
        .map(|folder| folder.to_string_lossy())
        .collect::<Vec<_>>()
        .join(":");
    if missing.is_empty() {
        findings.ok(
            "environments",
            format!(
                "all that nodes can be sent to are in `{path}` ({})",
                present.len()
            ),
        );
    }
    for name in missing {
        findings.problem(
            "environments",
            format!(
                "nodes can be sent to `{name}`, which is not in `{path}`, so their runs would fail"
            ),
            "deploy it, or change the rule, pin or assignment that names it",
        );
    }
}
