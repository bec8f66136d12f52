//! Texts that a path must have for a rule to hold, so that most rules and most nodes need not be tried.

use regex_syntax::hir::Look;
use regex_syntax::hir::literal::Extractor;

use super::{Expression, Rule, Test};

/// Looking for a regex's prefixes takes about as long as compiling it.
const MOST_PATTERN_BYTES: usize = 512;
const MOST_PREFIXES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Needle<'a> {
    Whole(&'a str),
    Prefix(&'a str),
}

/// The rule is false if the slot's value is missing, or is a string that fits none of the needles.
pub(crate) struct Guard<'a> {
    pub slot: usize,
    pub needles: Vec<Needle<'a>>,
}

/// Every text that the regex matches begins with one of these.
pub(super) fn prefixes(pattern: &str) -> Option<Vec<String>> {
    let pattern = Some(pattern).filter(|it| it.len() <= MOST_PATTERN_BYTES && it.contains('^'))?;
    let parsed = regex_syntax::parse(pattern).ok()?;
    if !parsed.properties().look_set_prefix().contains(Look::Start) {
        return None;
    }
    let found = Extractor::new().limit_total(MOST_PREFIXES).extract(&parsed);
    let literals = found.literals()?.iter();
    literals
        .map(|it| String::from_utf8(it.as_bytes().to_vec()).ok())
        .collect()
}

impl Rule {
    /// Each holds by itself.
    pub(crate) fn guards(&self) -> Vec<Guard<'_>> {
        guards(&self.expression)
    }
}

fn guards(expression: &Expression) -> Vec<Guard<'_>> {
    match expression {
        Expression::All(parts) => parts.iter().flat_map(guards).collect(),
        Expression::Any(parts) => Vec::from_iter(either(parts)),
        Expression::Test { slot, test, .. } => {
            let slot = *slot;
            Vec::from_iter(needles(test).map(|needles| Guard { slot, needles }))
        }
        Expression::Not(_) | Expression::Paths { .. } => Vec::new(),
    }
}

/// The parts of an `or` give a guard only if all have one on the same slot.
fn either(parts: &[Expression]) -> Option<Guard<'_>> {
    let (first, others) = parts.split_first()?;
    let mut joined = guards(first).into_iter().next()?;
    for part in others {
        let guard = guards(part).into_iter().find(|it| it.slot == joined.slot)?;
        joined.needles.extend(guard.needles);
    }
    Some(joined)
}

/// A number has none, since several strings equal it.
fn needles(test: &Test) -> Option<Vec<Needle<'_>>> {
    let literals = match test {
        Test::Equal(literal) => std::slice::from_ref(literal),
        Test::In(literals) => literals,
        Test::Matches(_, prefixes) => {
            return Some(
                prefixes
                    .as_ref()?
                    .iter()
                    .map(|it| Needle::Prefix(it))
                    .collect(),
            );
        }
        _ => return None,
    };
    literals
        .iter()
        .map(|it| it.as_str().map(Needle::Whole))
        .collect()
}
