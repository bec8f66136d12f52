//! Redacts and shortens JSON that is too large to parse into a tree.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use crate::engine::redact::{REDACTED, Sensitive};
use crate::engine::weight;

const CUT_NOTE: &str = "\"(the rest is too large to show)\"";

/// A map's JSON with its sensitive values replaced, and cut where it would weigh more than `limit`.
/// No one entry takes over a quarter of that. `root` is the first word of its paths, such as `facts`.
pub(crate) fn of(json: &str, root: &str, hidden: &Sensitive, limit: usize) -> Option<String> {
    let mut copier = Copier {
        scanner: Scanner::new(json, &ScannerOptions::default()),
        hidden,
        out: String::with_capacity(json.len().min(limit)),
        weight: 0,
    };
    let first = copier.token()?;
    copier.value(first, root, limit, limit / 4)?;
    Some(copier.out)
}

struct Copier<'a> {
    scanner: Scanner<'a>,
    hidden: &'a Sensitive,
    out: String,
    weight: usize,
}

impl<'a> Copier<'a> {
    /// The next token other than a separator, or `None` if the text is not JSON.
    fn token(&mut self) -> Option<Token<'a>> {
        match self.scanner.scan().ok()?? {
            Token::Comma | Token::Colon => self.token(),
            token => Some(token),
        }
    }

    fn copy_token(&mut self) {
        let (start, end) = (self.scanner.token_start(), self.scanner.token_end());
        self.out.push_str(&self.scanner.file_text()[start..end]);
        self.weight += weight::ITEM + end - start;
    }

    /// Passes over `token` and what follows, until `depth` collections have ended.
    fn skip(&mut self, mut token: Token<'a>, mut depth: usize) -> Option<()> {
        loop {
            match token {
                Token::OpenBrace | Token::OpenBracket => depth += 1,
                Token::CloseBrace | Token::CloseBracket => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if depth == 0 {
                return Some(());
            }
            token = self.token()?;
        }
    }

    /// Copies a value until the total weight reaches `end`. Each of its parts may weigh `share`.
    fn value(&mut self, first: Token<'a>, path: &str, end: usize, share: usize) -> Option<()> {
        self.copy_token();
        let is_map = match first {
            Token::OpenBrace => true,
            Token::OpenBracket => false,
            _ => return Some(()),
        };
        self.weight += usize::from(is_map) * weight::MAP;
        for index in 0.. {
            let token = self.token()?;
            if matches!(token, Token::CloseBrace | Token::CloseBracket) {
                break;
            }
            self.out.push_str(if index == 0 { "" } else { "," });
            let part_end = end.min(self.weight.saturating_add(share));
            match token {
                _ if self.weight > end => {
                    self.out
                        .extend([if is_map { "\"…\":" } else { "" }, CUT_NOTE]);
                    self.skip(token, 1)?;
                    break;
                }
                Token::String(key) if is_map => self.entry(path, &key, part_end)?,
                _ => self.value(token, path, part_end, usize::MAX)?,
            }
        }
        self.out.push(if is_map { '}' } else { ']' });
        Some(())
    }

    fn entry(&mut self, parent: &str, key: &str, end: usize) -> Option<()> {
        self.copy_token();
        self.out.push(':');
        let (first, path) = (self.token()?, format!("{parent}.{key}"));
        if self.hidden.covers_key(&path, key) {
            self.out.extend(["\"", REDACTED, "\""]);
            return self.skip(first, 0);
        }
        self.value(first, &path, end, usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::rule::Root;
    use crate::formats::generated;

    fn excerpt(facts: &Value, hidden: &Sensitive, limit: usize) -> Value {
        serde_json::from_str(&of(&format!("{facts:#}"), "facts", hidden, limit).unwrap()).unwrap()
    }

    #[test]
    fn one_large_fact_is_cut_and_hides_no_other() {
        let facts = json!({"a": vec![json!({"k": [0]}); 1000], "z": 1});
        let shown = excerpt(&facts, &Sensitive::default(), 40_000);
        assert!(weight::of(&shown) < 15_000 && shown["z"] == 1);
        assert!(shown["a"].to_string().contains(CUT_NOTE));
    }

    proptest! {
        #![proptest_config(generated::seeded(256))]

        #[test]
        fn it_hides_what_redacting_the_tree_does(value in generated::value(), pattern in "y\\*|\\*a\\*|v\\.\\?|none") {
            let (mut facts, hidden) = (json!({"v": value}), Sensitive::new([pattern]));
            let shown = excerpt(&facts, &hidden, usize::MAX);
            hidden.hide_tree(Root::Facts, &mut facts);
            prop_assert_eq!(shown, facts);
        }
    }
}
