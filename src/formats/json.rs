//! Makes a fact report safe for Postgres's `jsonb`, in one pass.

use std::borrow::Cow;

/// The most digits, and the largest exponent, of a number that stays one.
pub(super) const NUMBER_LIMIT: usize = 400;
/// Postgres writes numbers out in full. Past this sum of exponents, the rest are quoted, so that a report cannot swell.
const EXPONENT_BUDGET: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the JSON is nested more deeply than the limit allows")]
    TooDeep,
}

/// Drops a byte-order mark, turns NUL and invalid Unicode into U+FFFD, and quotes enormous numbers.
///
/// `{}` is one level deep. Nothing else is validated, and clean input is not copied.
pub fn repair(bytes: &[u8], max_depth: usize) -> Result<Cow<'_, str>, Error> {
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    let mut scan = Scan {
        text: &text,
        at: 0,
        repaired: String::new(),
        copied: 0,
        exponents: 0,
    };
    scan.document(max_depth)?;
    if scan.copied == 0 {
        return Ok(text);
    }
    Ok(Cow::Owned(scan.repaired + &text[scan.copied..]))
}

struct Scan<'a> {
    text: &'a str,
    at: usize,
    /// The repaired form of `text[..copied]`.
    repaired: String,
    copied: usize,
    exponents: usize,
}

impl Scan<'_> {
    fn document(&mut self, max_depth: usize) -> Result<(), Error> {
        let mut depth = 0_usize;
        while let Some(&byte) = self.rest().first() {
            self.at += 1;
            match byte {
                b'"' => self.string(),
                b'{' | b'[' if depth == max_depth => return Err(Error::TooDeep),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b'-' | b'0'..=b'9' => self.number(),
                0 => self.replace(self.at - 1, "\u{fffd}"),
                _ => {}
            }
        }
        Ok(())
    }

    fn string(&mut self) {
        while let Some(offset) = self
            .rest()
            .iter()
            .position(|byte| matches!(byte, b'"' | b'\\' | 0))
        {
            let start = self.at + offset;
            self.at = start + 1;
            match self.text.as_bytes()[start] {
                b'"' => return,
                0 => self.replace(start, "\u{fffd}"),
                _ => self.escape(start),
            }
        }
        self.at = self.text.len();
    }

    fn escape(&mut self, start: usize) {
        match self.code_unit(start) {
            Some(0xD800..=0xDBFF) if matches!(self.code_unit(start + 6), Some(0xDC00..=0xDFFF)) => {
                self.at = start + 12
            }
            Some(0 | 0xD800..=0xDFFF) => {
                self.at = start + 6;
                self.replace(start, "\u{fffd}");
            }
            _ if matches!(self.rest().first(), Some(b'"' | b'\\')) => self.at += 1,
            _ => {}
        }
    }

    fn code_unit(&self, start: usize) -> Option<u32> {
        let digits = self.text.get(start..start + 6)?.strip_prefix("\\u")?;
        digits
            .chars()
            .try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)?))
    }

    fn number(&mut self) {
        let start = self.at - 1;
        self.at += number_length(self.rest());
        let number = &self.text[start..self.at];
        self.exponents = self
            .exponents
            .saturating_add(exponent_of(number).min(NUMBER_LIMIT));
        if is_enormous(number) || (self.exponents > EXPONENT_BUDGET && exponent_of(number) > 0) {
            self.replace(start, &format!("\"{number}\""));
        }
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn replace(&mut self, start: usize, replacement: &str) {
        self.repaired.push_str(&self.text[self.copied..start]);
        self.repaired.push_str(replacement);
        self.copied = self.at;
    }
}

fn number_length(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
        .count()
}

fn exponent_of(number: &str) -> usize {
    let digits = number
        .bytes()
        .skip_while(|byte| !matches!(byte, b'e' | b'E'))
        .filter(u8::is_ascii_digit);
    digits.fold(0, |sum: usize, digit| {
        sum.saturating_mul(10)
            .saturating_add(usize::from(digit - b'0'))
    })
}

pub(super) fn is_enormous(number: &str) -> bool {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    exponent_of(number) > NUMBER_LIMIT
        || mantissa.bytes().filter(u8::is_ascii_digit).count() > NUMBER_LIMIT
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::generated;

    #[test]
    fn repairs_what_jsonb_refuses() {
        let cases: [(&[u8], &str); 7] = [
            (b"\xEF\xBB\xBF{}", "{}"),
            (b"\"caf\xE9 \0\"", "\"caf� �\""),
            (br#"{"\u0000":"\\u0000\\\u0000"}"#, r#"{"�":"\\u0000\\�"}"#),
            (
                br#""\ud800 \uDC00 \ud800\ud83d\ude00""#,
                r#""� � �\ud83d\ude00""#,
            ),
            (
                b"[1e400,1e401,-1.5E-401,1e0001]",
                r#"[1e400,"1e401","-1.5E-401",1e0001]"#,
            ),
            (
                b"1e99999999999999999999999",
                r#""1e99999999999999999999999""#,
            ),
            (br#""\"1e999[[[[""#, r#""\"1e999[[[[""#),
        ];
        for (input, repaired) in cases {
            assert_eq!(repair(input, 2).unwrap(), repaired);
        }
    }

    #[test]
    fn limits_are_exact() {
        assert_eq!(repair("9".repeat(400).as_bytes(), 1).unwrap().len(), 400);
        assert_eq!(repair("9".repeat(401).as_bytes(), 1).unwrap().len(), 403);
        assert!(repair(b"[[],{}]", 2).is_ok());
        assert_eq!(repair(b"[[{}]]", 2), Err(Error::TooDeep));
    }

    proptest! {
        #![proptest_config(generated::seeded(256))]

        #[test]
        fn clean_reports_are_not_copied(value in generated::value()) {
            let text = value.to_string();
            prop_assert!(matches!(repair(text.as_bytes(), 9), Ok(Cow::Borrowed(same)) if same == text));
        }

        #[test]
        fn any_escapes_give_a_string_without_nul(body in r#"(\\u(0000|d83d|DE00|00e9)|\\\\|\\"|u0000|\x00|é){0,8}"#) {
            let quoted = format!("\"{body}\"");
            let text: String = serde_json::from_str(&repair(quoted.as_bytes(), 1).unwrap()).unwrap();
            prop_assert!(!text.contains('\0'));
        }

        #[test]
        fn broken_input_loses_its_nuls(bytes in proptest::string::bytes_regex(r#"(?-u)(\\ud800|[\\"u0e\x00\xC3\xA9\]-]){0,16}"#).unwrap()) {
            prop_assert!(!repair(&bytes, 1).unwrap().contains('\0'));
        }
    }
}
