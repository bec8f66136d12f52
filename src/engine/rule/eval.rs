//! The evaluator.

use serde_json::Value;

use super::compare::{equal, order, scalar_text};
use super::{Expression, Rule, Test, version};

/// What a path holds for one node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operand<'a> {
    Present(&'a Value),
    Missing,
    /// The node has not reported yet, so the path could hold anything.
    Unknown,
}

impl<'a> Operand<'a> {
    pub fn value(self) -> Option<&'a Value> {
        match self {
            Self::Present(value) => Some(value),
            _ => None,
        }
    }
}

impl<'a> From<Option<&'a Value>> for Operand<'a> {
    fn from(value: Option<&'a Value>) -> Self {
        value.map_or(Self::Missing, Self::Present)
    }
}

/// Three-valued logic, ordered so that `and` is the minimum and `or` the maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    Unknown,
    True,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// One comparison that the evaluator made.
pub struct Comparison<'a> {
    pub text: &'a str,
    pub slot: usize,
    pub truth: Truth,
    test: &'a Test,
}

impl Comparison<'_> {
    /// Whether it holds a plain number against this value, which is a version.
    pub(crate) fn misreads(&self, value: &Value) -> bool {
        self.test.misreads(value)
    }
}

impl Rule {
    /// `operands` holds the node's value for each slot.
    pub fn matches(&self, operands: &[Operand<'_>]) -> bool {
        self.evaluate(operands, &mut |_| {}) == Truth::True
    }

    /// Evaluates the rule, telling `observe` of each comparison made.
    pub fn evaluate(
        &self,
        operands: &[Operand<'_>],
        observe: &mut impl FnMut(Comparison<'_>),
    ) -> Truth {
        self.truth_of(&self.expression, operands, observe)
    }

    /// Whether the rule holds, and the slots that are enough to show it: of an `or` that holds, only its first true part.
    pub(crate) fn decisive_slots(&self, operands: &[Operand<'_>]) -> (bool, Vec<usize>) {
        self.decisive_in(&self.expression, operands)
    }

    fn decisive_in(&self, expression: &Expression, operands: &[Operand<'_>]) -> (bool, Vec<usize>) {
        let holds = || self.truth_of(expression, operands, &mut |_| {}) == Truth::True;
        let (parts, decisive) = match expression {
            Expression::Any(parts) => (parts, true),
            Expression::All(parts) => (parts, false),
            Expression::Not(inner) => {
                let (holds, slots) = self.decisive_in(inner, operands);
                return (!holds, slots);
            }
            Expression::Test { slot, .. } => return (holds(), vec![*slot]),
            Expression::Paths { slots, .. } => return (holds(), slots.to_vec()),
        };
        let mut all = Vec::new();
        for part in parts {
            match self.decisive_in(part, operands) {
                (holds, slots) if holds == decisive => return (holds, slots),
                (_, slots) => all.extend(slots),
            }
        }
        (!decisive, all)
    }

    fn truth_of(
        &self,
        expression: &Expression,
        operands: &[Operand<'_>],
        observe: &mut impl FnMut(Comparison<'_>),
    ) -> Truth {
        let (parts, decisive, mut result) = match expression {
            Expression::Any(parts) => (parts, Truth::True, Truth::False),
            Expression::All(parts) => (parts, Truth::False, Truth::True),
            Expression::Not(inner) => {
                return match self.truth_of(inner, operands, observe) {
                    Truth::Unknown => Truth::Unknown,
                    known => (known == Truth::False).into(),
                };
            }
            Expression::Paths {
                slots,
                operator,
                multi_valued,
            } => {
                let both = slots.map(|slot| operands.get(slot).copied());
                if both.contains(&Some(Operand::Unknown)) {
                    return Truth::Unknown;
                }
                let [left, right] = both.map(|operand| operand?.value());
                let holds = left.zip(right).is_some_and(|(left, right)| {
                    operator(right.clone()).holds_for_path(left, *multi_valued)
                });
                return holds.into();
            }
            Expression::Test {
                slot,
                test,
                multi_valued,
                span,
            } => {
                let truth = match operands.get(*slot).copied().unwrap_or(Operand::Missing) {
                    Operand::Unknown => Truth::Unknown,
                    Operand::Missing => matches!(test, Test::IsNull).into(),
                    Operand::Present(value) => test.holds_for_path(value, *multi_valued).into(),
                };
                observe(Comparison {
                    text: self.text.get(span.clone()).unwrap_or_default(),
                    slot: *slot,
                    truth,
                    test,
                });
                return truth;
            }
        };
        for part in parts {
            match self.truth_of(part, operands, observe) {
                truth if truth == decisive => return truth,
                Truth::Unknown => result = Truth::Unknown,
                _ => {}
            }
        }
        result
    }
}

impl Test {
    fn holds_for_path(&self, value: &Value, is_multi_valued: bool) -> bool {
        match value {
            Value::Array(values) if is_multi_valued => self.holds_for_several(values),
            _ => self.holds_for(value),
        }
    }

    fn holds_for(&self, value: &Value) -> bool {
        match self {
            Self::Equal(literal) => equal(value, literal) == Some(true),
            Self::NotEqual(literal) => equal(value, literal) == Some(false),
            Self::Order { accepts, bound } => order(value, bound).is_some_and(accepts),
            Self::Version { accepts, bounds } => scalar_text(value)
                .filter(|_| !value.is_boolean())
                .is_some_and(|text| bounds.iter().any(|it| accepts(version::compare(text, it)))),
            Self::Matches(regex, _) => scalar_text(value).is_some_and(|text| regex.is_match(text)),
            Self::NotMatches(regex) => scalar_text(value).is_some_and(|text| !regex.is_match(text)),
            Self::In(literals) => includes(literals, value),
            Self::Contains(literal) => match (value, literal) {
                (Value::Array(items), _) => includes(items, literal),
                (Value::String(text), Value::String(part)) => text.contains(part.as_str()),
                _ => false,
            },
            Self::IsNull => false,
            Self::IsNotNull => true,
        }
    }

    fn holds_for_several(&self, values: &[Value]) -> bool {
        match self {
            Self::NotEqual(_) | Self::NotMatches(_) => {
                values.iter().all(|value| self.holds_for(value))
            }
            Self::Contains(literal) => includes(values, literal),
            Self::IsNull => values.is_empty(),
            _ => values.iter().any(|value| self.holds_for(value)),
        }
    }
}

fn includes(values: &[Value], wanted: &Value) -> bool {
    values
        .iter()
        .any(|value| equal(value, wanted) == Some(true))
}
