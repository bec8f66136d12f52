//! Builds the tree from JSON. serde_json checks the syntax and decodes strings; this only finds the positions.

use std::borrow::Cow;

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
        return Err(invalid(&error).at(Position {
            line: error.line(),
            column: column.max(1),
        }));
    }
    Cursor {
        rest: text,
        position: Position { line: 1, column: 1 },
    }
    .node(0)
}

fn invalid(error: &serde_json::Error) -> Error {
    Error::new(format!("invalid JSON: {}", without_position(error)))
}

pub fn without_position(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}

/// A place in JSON that is known to be well formed.
struct Cursor<'a> {
    rest: &'a str,
    position: Position,
}

impl<'a> Cursor<'a> {
    fn node(&mut self, depth: usize) -> Result<Node<'a>, Error> {
        self.skip_separators();
        let position = self.position;
        let content = match self.rest.as_bytes().first() {
            Some(b'{') => return Node::map(position, self.children(depth + 1)?, Author::Person),
            Some(b'[') => Content::List(self.children(depth + 1)?.into()),
            Some(b'"') => Content::Scalar(
                self.string()
                    .map_err(|error| invalid(&error).at(position))?,
                Style::Text,
            ),
            _ => {
                let length = self
                    .rest
                    .find([',', ']', '}', ' ', '\t', '\r', '\n'])
                    .unwrap_or(self.rest.len());
                Content::Scalar(self.take(length).into(), Style::Literal)
            }
        };
        Ok(Node { position, content })
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node<'a>>, Error> {
        check_depth(depth, self.position)?;
        self.take(1);
        self.skip_separators();
        let mut children = Vec::new();
        while !self.rest.starts_with([']', '}']) {
            children.push(self.node(depth)?);
            self.skip_separators();
        }
        self.take(1);
        Ok(children)
    }

    fn string(&mut self) -> serde_json::Result<Cow<'a, str>> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = stream.next().transpose()?.unwrap_or_default();
        self.take(stream.byte_offset());
        Ok(text.into())
    }

    fn skip_separators(&mut self) {
        self.take(
            self.rest.len()
                - self
                    .rest
                    .trim_start_matches([',', ':', ' ', '\t', '\r', '\n'])
                    .len(),
        );
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        for character in taken.chars() {
            if character == '\n' {
                self.position = Position {
                    line: self.position.line + 1,
                    column: 1,
                };
            } else {
                self.position.column += 1;
            }
        }
        taken
    }
}
