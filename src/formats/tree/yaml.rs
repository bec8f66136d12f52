//! Builds the tree from the YAML parser's events, within budgets.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use super::{Author, Content, Error, Node, Position, Style, check_depth, too_heavy};
use crate::engine::weight;

const MAX_ALIAS_MIB: usize = 64;
const NODE_SIZE: usize = 32;
const TOKEN_BYTES: usize = 128;

pub fn from_yaml(text: &str, author: Author) -> Result<Node<'_>, Error> {
    from_yaml_within(text, author, usize::MAX).map(|(root, _)| root)
}

/// Reads no further than the first document, as Puppet does.
pub(crate) fn first_of_yaml(text: &str, author: Author) -> Result<Node<'_>, Error> {
    // Like Ruby and Python, add no line break to text that ends the output. Saved files do get one.
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    let root = Builder::new(text, author, usize::MAX, options).node(0)?;
    Ok(root
        .ok_or_else(|| Error::new("the document is empty"))?
        .node)
}

/// Also returns the document's weight, with its aliases expanded, which may be at most `limit`.
pub fn from_yaml_within(
    text: &str,
    author: Author,
    limit: usize,
) -> Result<(Node<'_>, usize), Error> {
    // The parser can hold all the tokens of a collection in brackets before it gives the first.
    let marks = text.bytes().filter(|byte| b",:[]{}".contains(byte));
    if marks.count() > limit / TOKEN_BYTES {
        return Err(too_heavy(limit));
    }
    let mut builder = Builder::new(text, author, limit, Options::default());
    let Some(root) = builder.node(0)? else {
        return Err(Error::new("the document is empty"));
    };
    while let Some(Measured { node, .. }) = builder.node(0)? {
        // A closing `---` starts an empty document, which loses nothing.
        if node.text() != Some("") {
            return Err(node.error("a second document starts here; keep one in each file"));
        }
    }
    Ok((root.node, builder.weight))
}

/// A node with its size once aliases are expanded.
#[derive(Clone)]
struct Measured<'a> {
    node: Node<'a>,
    /// As the limit on aliases counts it, which stored policies must keep passing.
    size: usize,
    /// See [`weight`].
    weight: usize,
    height: usize,
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    author: Author,
    anchors: HashMap<usize, Measured<'a>>,
    aliased_size: usize,
    weight: usize,
    limit: usize,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, author: Author, limit: usize, mut options: Options) -> Self {
        options.set_emit_comments(false);
        Self {
            parser: Parser::new_from_str_with_options(text, options),
            author,
            anchors: HashMap::new(),
            aliased_size: 0,
            weight: 0,
            limit,
        }
    }

    /// The next node, or `None` at the end of the enclosing collection or of the text.
    fn node(&mut self, depth: usize) -> Result<Option<Measured<'a>>, Error> {
        while let Some(parsed) = self.parser.next() {
            let (event, span) = parsed.map_err(|error| {
                Error::new(format!("invalid YAML: {}", error.info())).at(position(error.marker()))
            })?;
            let position = position(&span.start);
            let anchor = event.anchor_id();
            let tagged = self
                .tagged_style(event.tag())
                .map_err(|error| error.at(position))?;
            let is_float = (event.tag()).is_some_and(|it| it.original() == "!!float");
            let weight_before = self.weight;
            let mut measured = match event {
                Event::Scalar { value, style, .. } => {
                    let omitted = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                    let mut value = if omitted { "".into() } else { value };
                    // Readers judge a scalar by its text, so the tag has to show in it. `0755` is octal, and must stay so.
                    if is_float
                        && value
                            .parse::<i128>()
                            .is_ok_and(|it| it.to_string() == value)
                    {
                        value += ".0";
                    }
                    let size = NODE_SIZE + value.len();
                    self.weight += weight::ITEM + value.len();
                    let written = if matches!(style, ScalarStyle::Plain { .. }) {
                        Style::Plain
                    } else {
                        Style::Text
                    };
                    // Psych merges on this key even when it is quoted.
                    let merges = self.author == Author::Psych && value == "<<";
                    let written = if merges { Style::Plain } else { written };
                    let content = Content::Scalar(value, tagged.unwrap_or(written));
                    Measured {
                        node: Node { position, content },
                        size,
                        weight: 0,
                        height: 0,
                    }
                }
                Event::SequenceStart { .. } => self.collection(false, position, depth + 1)?,
                Event::MappingStart { .. } => self.collection(true, position, depth + 1)?,
                Event::Alias { anchor_id, .. } => self.alias(anchor_id, position, depth)?,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                _ => continue,
            };
            measured.weight = self.weight - weight_before;
            if self.weight > self.limit {
                return Err(too_heavy(self.limit).at(position));
            }
            if let Some(anchor) = anchor {
                self.weight += 2 * size_of::<Measured<'_>>();
                self.anchors.insert(anchor, measured.clone());
            }
            return Ok(Some(measured));
        }
        Ok(None)
    }

    fn collection(
        &mut self,
        is_map: bool,
        position: Position,
        depth: usize,
    ) -> Result<Measured<'a>, Error> {
        check_depth(depth, position)?;
        let (mut children, mut size, mut height) = (Vec::new(), NODE_SIZE, 1);
        while let Some(child) = self.node(depth)? {
            size += child.size;
            height = height.max(child.height + 1);
            children.push(child.node);
        }
        self.weight += weight::ITEM + usize::from(is_map && !children.is_empty()) * weight::MAP;
        let node = match is_map {
            true => Node::map(position, children, self.author)?,
            false => Node::list(position, children),
        };
        Ok(Measured {
            node,
            size,
            weight: 0,
            height,
        })
    }

    fn alias(
        &mut self,
        anchor: usize,
        position: Position,
        depth: usize,
    ) -> Result<Measured<'a>, Error> {
        let Some(target) = self.anchors.get(&anchor) else {
            return Err(
                Error::new("an alias cannot be used inside the value that it names").at(position),
            );
        };
        check_depth(depth + target.height, position)?;
        self.weight += target.weight;
        self.aliased_size += target.size;
        if self.aliased_size > MAX_ALIAS_MIB << 20 {
            let message = format!(
                "aliases expand to more than {MAX_ALIAS_MIB} MiB; use fewer or smaller ones"
            );
            return Err(Error::new(message).at(position));
        }
        Ok(target.clone())
    }

    fn tagged_style(&self, tag: Option<&Tag>) -> Result<Option<Style>, Error> {
        let Some(tag) = tag else { return Ok(None) };
        match (tag.original().as_str(), self.author) {
            ("!!str", _) | ("!", Author::Person) => Ok(Some(Style::Text)),
            ("!!map" | "!!seq", _) => Ok(None),
            (other, Author::Person) => Err(Error::new(format!(
                "the tag `{other}` is not supported; remove it, or quote the value if it is text"
            ))),
            ("!binary" | "!!binary", _) => Ok(Some(Style::Binary)),
            ("!", _) => Ok(None),
            (tag, _) if tag == "!str" || tag.starts_with("!ruby/") => Ok(Some(Style::Text)),
            // Whatever the tag, Psych then judges by the text.
            _ => Ok(Some(Style::Plain)),
        }
    }
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line(),
        column: marker.col() + 1,
    }
}
