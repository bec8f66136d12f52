//! Compares the answers to Puppet's two requests, and to the outage that may come.

use serde_json::Value;

use super::findings::Findings;
use crate::cli::compiler;
use crate::client::{self, Answer, Ask, Client, LocalFacts, Settings};
use crate::formats::document;

const CHECK: &str = "answers";

pub async fn compare(
    client: &Client,
    settings: &Settings,
    name: &str,
    report: Option<&LocalFacts>,
    findings: &mut Findings,
) {
    let without_facts = ask(client, name, None, findings).await;
    let with_facts = match report {
        Some(_) => ask(client, name, report, findings).await,
        None => None,
    };
    let Some(without_facts) = without_facts else {
        return;
    };
    let current = environment(&without_facts.yaml);
    let summary = describe(&without_facts);
    let resend = format!(
        "run the agent or `holdfast enc {name}`, and look for holdfast's warnings in Puppet Server's log"
    );
    match with_facts {
        _ if without_facts.stale => {
            findings.problem(
                CHECK,
                "holdfast has lost its database and gives stale answers",
                "check PostgreSQL",
            );
        }
        Some(with_facts) if environment(&with_facts.yaml) != current => {
            let message = format!(
                "`{name}` gets {summary} without facts, but {} with its saved facts, which holdfast has not received",
                describe(&with_facts)
            );
            findings.problem(CHECK, message, resend);
        }
        Some(with_facts) if with_facts.yaml != without_facts.yaml => {
            let message = format!(
                "the saved facts, which holdfast has not received, change the classes or parameters of `{name}`"
            );
            findings.problem(CHECK, message, resend);
        }
        Some(_) => findings.ok(
            CHECK,
            format!("`{name}` gets {summary}, with and without its saved facts"),
        ),
        None if without_facts.is_provisional() => {
            findings.problem(
                CHECK,
                format!("holdfast has no facts for `{name}`, and its rules need them"),
                resend,
            );
        }
        None => findings.ok(CHECK, format!("`{name}` gets {summary} without facts")),
    }
    if let Some(current) = current {
        check_agent(report, &current, findings);
        check_last_answer(client, settings, name, findings).await;
    }
}

async fn ask(
    client: &Client,
    name: &str,
    report: Option<&LocalFacts>,
    findings: &mut Findings,
) -> Option<Answer> {
    let failed = |error: &client::Error| {
        let kind = if report.is_some() { "with" } else { "without" };
        findings.problem(
            CHECK,
            format!("a request {kind} facts fails: {error}"),
            format!("see `holdfast why {name}`"),
        );
    };
    client
        .ask(name, Ask::DryRun(report))
        .await
        .inspect_err(failed)
        .ok()
}

fn check_agent(report: Option<&LocalFacts>, current: &str, findings: &mut Findings) {
    let facts = report
        .and_then(|report| serde_json::from_str::<Value>(report.facts.values.get()).ok())
        .unwrap_or_default();
    if let Some(own) = facts["agent_specified_environment"]
        .as_str()
        .filter(|own| *own != current)
    {
        findings.note(
            "agent",
            format!("the agent is configured for `{own}`, so it logs a switch to `{current}` whenever it starts there"),
            "remove `environment` from the agent's puppet.conf or command line, and leave `use_last_environment` on",
        );
    }
}

async fn check_last_answer(
    client: &Client,
    settings: &Settings,
    name: &str,
    findings: &mut Findings,
) {
    let Some(kept) = compiler::cache(settings)
        .ok()
        .and_then(|cache| environment(&cache.load(name)?.yaml))
    else {
        return;
    };
    let served = client
        .ask(name, Ask::Last)
        .await
        .ok()
        .and_then(|answer| environment(&answer.yaml));
    if let Some(served) = served.filter(|served| *served != kept) {
        findings.problem(
            "cache",
            format!("this compiler keeps `{kept}` for an outage, but `{name}` was last sent to `{served}`"),
            "run `holdfast cache refresh` from its timer",
        );
    }
}

fn describe(answer: &Answer) -> String {
    let environment = environment(&answer.yaml)
        .map_or_else(|| "no environment".to_owned(), |name| format!("`{name}`"));
    format!("{environment} ({})", answer.source)
}

fn environment(yaml: &str) -> Option<String> {
    Some(
        document::parse::<Value>(yaml).ok()?["environment"]
            .as_str()?
            .to_owned(),
    )
}
