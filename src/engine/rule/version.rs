//! Versions, which compare as in Puppet's `versioncmp`, and the plain numbers that people write in their place.

use std::cmp::Ordering;

use serde_json::Value;

use super::compare::{order, scalar_text};
use super::{Expression, Path, Rule, Test};

fn is_separator(byte: u8) -> bool {
    matches!(byte, b'-' | b'.')
}

/// Each separator, each run of digits, and each run of anything else.
fn parts(version: &str) -> impl Iterator<Item = &[u8]> {
    version.as_bytes().chunk_by(|one, next| {
        !is_separator(*one) && !is_separator(*next) && one.is_ascii_digit() == next.is_ascii_digit()
    })
}

pub(super) fn compare(left: &str, right: &str) -> Ordering {
    let Some((ours, theirs)) = parts(left).zip(parts(right)).find(|(a, b)| a != b) else {
        return left.cmp(right);
    };
    let is_integer = |part: &[u8]| matches!(part, [b'1'..=b'9', ..]);
    let upper = |part| String::from_utf8_lossy(part).to_uppercase();
    match (ours, theirs) {
        (b"-", _) => Ordering::Less,
        (_, b"-") => Ordering::Greater,
        (b".", _) => Ordering::Less,
        (_, b".") => Ordering::Greater,
        _ if is_integer(ours) && is_integer(theirs) => {
            (ours.len(), ours).cmp(&(theirs.len(), theirs))
        }
        _ => upper(ours).cmp(&upper(theirs)),
    }
}

/// Whether the text starts like `8.10`.
fn looks_like_version(text: &str) -> bool {
    let mut parts = parts(text);
    let is_number = |part: Option<&[u8]>| matches!(part, Some([b'0'..=b'9', ..]));
    is_number(parts.next()) && parts.next() == Some(b".") && is_number(parts.next())
}

/// As `8.10` does, which as a number is `8.1`.
fn loses_a_zero(text: &str) -> bool {
    let fraction = text.split_once('.').map_or("", |(_, it)| it);
    fraction.len() > 1 && fraction.ends_with('0')
}

impl Test {
    fn numbers(&self) -> impl Iterator<Item = &Value> {
        let literals = match self {
            Self::Equal(it) | Self::NotEqual(it) | Self::Order { bound: it, .. } => {
                std::slice::from_ref(it)
            }
            Self::In(all) => all,
            _ => &[],
        };
        literals.iter().filter(|it| it.is_number())
    }

    /// Whether the test has a plain number, and the value is a version that does not compare with it as one would.
    pub(super) fn misreads(&self, value: &Value) -> bool {
        let Some(text) = value.as_str().filter(|it| looks_like_version(it)) else {
            return false;
        };
        self.numbers().any(|number| {
            let written = scalar_text(number).unwrap_or_default();
            match order(value, number) {
                None => true,
                Some(by_number) => {
                    written.contains('.')
                        && (loses_a_zero(text) || by_number != compare(text, written))
                }
            }
        })
    }
}

impl Rule {
    /// The comparisons in which a number with a dot is probably meant as a version, whatever nodes report.
    pub(crate) fn numbers_like_versions(&self, paths: &[Path]) -> Vec<(&str, usize)> {
        let (mut found, mut open) = (Vec::new(), vec![&self.expression]);
        while let Some(expression) = open.pop() {
            match expression {
                Expression::Any(parts) | Expression::All(parts) => open.extend(parts.iter().rev()),
                Expression::Not(inner) => open.push(inner),
                Expression::Paths { .. } => {}
                Expression::Test {
                    slot, test, span, ..
                } => {
                    let mut keys = paths.get(*slot).into_iter().flat_map(Path::keys);
                    let is_version =
                        keys.any(|it| it.contains("version") || it.contains("release"));
                    let mut numbers = test.numbers().filter_map(scalar_text);
                    if numbers.any(|it| loses_a_zero(it) || (is_version && it.contains('.'))) {
                        found.push((self.text.get(span.clone()).unwrap_or_default(), *slot));
                    }
                }
            }
        }
        found
    }
}
