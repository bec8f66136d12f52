mod audit;
mod bad_input;
mod classification;
mod facts;
mod holds;
mod labels;
mod limits;
mod minions;
mod preconditions;
mod pruning;
mod redaction;
mod refusals;
mod roles;
mod runs;
mod sizes;
mod specification;
mod tokens;

/// `tier` selects the environment.
pub const TIERS: &str = "
groups:
  - {name: dev, rule: facts.tier = 'dev', environment: development}
  - {name: test, rule: facts.tier = 'test', environment: test}
";
