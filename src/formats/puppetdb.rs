//! PuppetDB's fact sets.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Debug, Deserialize)]
pub struct FactSet {
    pub certname: String,
    /// When PuppetDB got the facts, by its own clock.
    pub timestamp: DateTime<Utc>,
    facts: Expanded,
}

#[derive(Debug, Deserialize)]
struct Expanded {
    data: Option<Vec<Fact>>,
}

#[derive(Debug, Deserialize)]
struct Fact {
    name: String,
    value: Box<RawValue>,
}

impl FactSet {
    fn all(&self) -> impl Iterator<Item = &Fact> {
        self.facts.data.iter().flatten()
    }

    /// The facts as one object, without `trusted`.
    pub fn values(&self) -> serde_json::Result<Box<RawValue>> {
        let facts = self.all().filter(|fact| fact.name != "trusted");
        let by_name: std::collections::BTreeMap<_, _> =
            facts.map(|fact| (&fact.name, &fact.value)).collect();
        serde_json::value::to_raw_value(&by_name)
    }

    /// Puppet Server writes this fact from the certificate, over whatever the node sent.
    pub fn trusted(&self) -> serde_json::Result<Option<serde_json::Value>> {
        let fact = self.all().find(|fact| fact.name == "trusted");
        fact.map(|fact| serde_json::from_str(fact.value.get()))
            .transpose()
    }
}
