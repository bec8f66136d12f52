//! `holdfast policy schema`: the JSON Schema, made from the types that read a policy.

use serde_json::{Map, Value, json};
use utoipa::{PartialSchema, ToSchema};

use crate::cli::output::{self, Json};
use crate::engine::policy::PolicyDocument;

const EXAMPLES: &str = "Examples:
  holdfast policy schema > policy.schema.json

Then start the policy with:
  # yaml-language-server: $schema=policy.schema.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    _always: Json,
}

pub fn run() -> anyhow::Result<()> {
    output::json(&schema()?)?;
    Ok(())
}

fn schema() -> serde_json::Result<Value> {
    let mut parts = Vec::new();
    PolicyDocument::schemas(&mut parts);
    let mut schema = serde_json::to_value(PolicyDocument::schema())?;
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["title"] = json!("holdfast policy");
    schema["$defs"] = parts
        .into_iter()
        .map(|(name, part)| Ok((name, serde_json::to_value(part)?)))
        .collect::<serde_json::Result<Map<_, _>>>()?
        .into();
    let text = schema.to_string();
    serde_json::from_str(&text.replace("#/components/schemas/", "#/$defs/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_current() {
        let published = include_str!("../../../deploy/policy.schema.json");
        assert!(
            serde_json::from_str::<Value>(published).unwrap() == schema().unwrap(),
            "run `holdfast policy schema > deploy/policy.schema.json`"
        );
    }

    #[test]
    fn every_reference_resolves() {
        let schema = schema().unwrap();
        let text = schema.to_string();
        let references: Vec<&str> = text.split("\"$ref\":\"#").skip(1).collect();
        assert!(!references.is_empty());
        for reference in references {
            let (pointer, _) = reference.split_once('"').unwrap();
            assert!(schema.pointer(pointer).is_some(), "{pointer}");
        }
    }
}
