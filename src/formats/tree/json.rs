//! Builds the tree from JSON. serde_json checks the syntax, and jsonc-parser gives the tokens with their offsets.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::de::IgnoredAny;

use super::{Author, Content, Error, Node, Position, Style, check_depth};

pub fn from_json(text: &str) -> Result<Node<'_>, Error> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        let line = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        let column = line
            .char_indices()
            .take_while(|(offset, _)| *offset < error.column())
            .count();
        return Err(invalid(&without_position(&error)).at(Position {
            line: error.line(),
            column: column.max(1),
        }));
    }
    let mut builder = Builder {
        scanner: Scanner::new(text, &ScannerOptions::default()),
        position: Position { line: 1, column: 1 },
    };
    builder
        .node(0)?
        .ok_or_else(|| Error::new("the document is empty"))
}

fn invalid(cause: &str) -> Error {
    Error::new(format!("invalid JSON: {cause}"))
}

pub fn without_position(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}

struct Builder<'a> {
    scanner: Scanner<'a>,
    /// Of the last token.
    position: Position,
}

impl<'a> Builder<'a> {
    /// The next node, or `None` at the end of the enclosing collection.
    fn node(&mut self, depth: usize) -> Result<Option<Node<'a>>, Error> {
        let last = self.scanner.token_start();
        let token = self.scanner.scan();
        let passed = &self.scanner.file_text()[last..self.scanner.token_start()];
        self.position = passed.chars().fold(self.position, Position::after);
        let position = self.position;
        let token = token
            .map_err(|error| invalid(&error.kind().to_string().to_lowercase()).at(position))?;
        let content = match token {
            Some(Token::Comma | Token::Colon) => return self.node(depth),
            Some(Token::OpenBrace) => {
                return Node::map(position, self.children(depth + 1)?, Author::Person).map(Some);
            }
            Some(Token::OpenBracket) => {
                return Ok(Some(Node::list(position, self.children(depth + 1)?)));
            }
            Some(Token::String(text)) => Content::Scalar(text, Style::Text),
            Some(Token::Number(digits)) => Content::Scalar(digits.into(), Style::Literal),
            Some(Token::CloseBrace | Token::CloseBracket) | None => return Ok(None),
            Some(word) => Content::Scalar(word.as_str().to_owned().into(), Style::Literal),
        };
        Ok(Some(Node { position, content }))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node<'a>>, Error> {
        check_depth(depth, self.position)?;
        std::iter::from_fn(|| self.node(depth).transpose()).collect()
    }
}
