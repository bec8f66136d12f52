mod audit;
mod bad_input;
mod classification;
mod facts;
mod holds;
mod limits;
mod minions;
mod pruning;
mod redaction;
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
