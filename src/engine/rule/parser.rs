//! Recursive descent over `or`, `and`, `not` and comparisons, from loosest to tightest.

use std::cmp::Ordering;

use serde_json::Value;

use super::lexer::Cursor;
use super::path::is_bare_key_character;
use super::{
    Expression, Fault, MAX_RULE_BYTES, MAX_RULE_DEPTH, Path, Root, Rule, RuleError, Step, Symbols,
    Test, Usage, parse_time, time_value,
};
use crate::engine::names::{closest, quoted};
use crate::engine::status::{Source, Status, WarningKind};
use crate::engine::weight;

/// No report is deeper, so a longer path could never match.
const MAX_PATH_STEPS: usize = 100;

type Accepts = fn(Ordering) -> bool;
const ORDERINGS: [(&str, Accepts); 4] = [
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

impl Rule {
    pub fn parse(text: &str, usage: Usage, symbols: &mut Symbols) -> Result<Self, RuleError> {
        let (expression, slots) =
            parse(text, usage, symbols).map_err(|fault| fault.locate(text))?;
        Ok(Self {
            text: text.to_owned(),
            expression,
            slots,
        })
    }
}

impl Path {
    pub fn parse(text: &str, usage: Usage) -> Result<Self, RuleError> {
        parse_path(text, usage).map_err(|fault| fault.locate(text))
    }

    /// Reads a comma-separated list, in which a quoted key may itself hold a comma.
    pub fn parse_list(text: &str, usage: Usage) -> Result<Vec<Self>, RuleError> {
        parse_paths(text, usage).map_err(|fault| fault.locate(text))
    }
}

fn parse(
    text: &str,
    usage: Usage,
    symbols: &mut Symbols,
) -> Result<(Expression, Vec<usize>), Fault> {
    if text.len() > MAX_RULE_BYTES {
        return Err(Fault::at(0, "the rule is longer than the limit of 1 MiB"));
    }
    let mut parser = Parser {
        cursor: Cursor::new(text),
        usage,
        symbols,
        slots: Vec::new(),
    };
    let expression = parser.any(0)?;
    if !parser.cursor.is_at_end() {
        return Err(parser.cursor.expected("`and`, `or` or the end of the rule"));
    }
    parser.slots.sort_unstable();
    parser.slots.dedup();
    Ok((expression, parser.slots))
}

fn parse_path(text: &str, usage: Usage) -> Result<Path, Fault> {
    let mut cursor = Cursor::new(text);
    let path = path(&mut cursor, usage)?;
    if cursor.is_at_end() {
        Ok(path)
    } else {
        Err(cursor.expected("the end of the path"))
    }
}

fn parse_paths(text: &str, usage: Usage) -> Result<Vec<Path>, Fault> {
    let mut cursor = Cursor::new(text);
    let mut paths = Vec::new();
    while !cursor.is_at_end() {
        paths.push(path(&mut cursor, usage)?);
        if !cursor.symbol(",") && !cursor.is_at_end() {
            return Err(cursor.expected("`,`"));
        }
    }
    Ok(paths)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    usage: Usage,
    symbols: &'a mut Symbols,
    slots: Vec<usize>,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Expression, Fault> {
        self.chain("or", Expression::Any, |parser| {
            parser.chain("and", Expression::All, |parser| parser.term(depth))
        })
    }

    /// Chains stay flat, so that a long one costs no stack.
    fn chain(
        &mut self,
        keyword: &str,
        join: fn(Vec<Expression>) -> Expression,
        operand: impl Fn(&mut Self) -> Result<Expression, Fault>,
    ) -> Result<Expression, Fault> {
        let first = operand(self)?;
        let mut others = Vec::new();
        while self.cursor.keyword(keyword) {
            others.push(operand(self)?);
        }
        if others.is_empty() {
            return Ok(first);
        }
        others.insert(0, first);
        Ok(join(others))
    }

    fn term(&mut self, depth: usize) -> Result<Expression, Fault> {
        let start = self.cursor.next_offset();
        if depth > MAX_RULE_DEPTH {
            return Err(Fault::at(
                start,
                format!("the rule is nested deeper than the limit of {MAX_RULE_DEPTH} levels"),
            ));
        }
        if self.cursor.keyword("not") {
            let size = size_of::<Expression>();
            (self.symbols.spend(size)).map_err(|message| Fault::at(start, message))?;
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.cursor.symbol("(") {
            let inner = self.any(depth + 1)?;
            return if self.cursor.symbol(")") {
                Ok(inner)
            } else {
                Err(self.cursor.expected("`and`, `or` or `)`"))
            };
        }
        let path = path(&mut self.cursor, self.usage)?;
        let root = path.root;
        let test = self.test(root)?;
        let values = if let Test::In(values) = &test {
            values.len()
        } else {
            0
        };
        // Vectors keep spare room, and a path is stored twice.
        let size = 2 * (size_of::<Expression>() + (path.steps.len() + values) * weight::ITEM);
        (self.symbols.spend(size)).map_err(|message| Fault::at(start, message))?;
        let slot = self.symbols.slot(path);
        self.slots.push(slot);
        Ok(Expression::Test {
            slot,
            test,
            multi_valued: root.is_multi_valued(),
            span: start..self.cursor.offset,
        })
    }

    fn test(&mut self, root: Root) -> Result<Test, Fault> {
        let start = self.cursor.next_offset();
        for (foreign, ours) in [("==", "="), ("=~", "~"), ("<>", "!=")] {
            if self.cursor.symbol(foreign) {
                return Err(Fault::at(
                    start,
                    format!("`{foreign}` is not an operator; did you mean `{ours}`?"),
                ));
            }
        }
        if let Some((_, accepts)) = ORDERINGS
            .into_iter()
            .find(|(symbol, _)| self.cursor.symbol(symbol))
        {
            return Ok(Test::Order {
                accepts,
                bound: self.literal(root)?,
            });
        }
        if self.cursor.symbol("=") {
            Ok(Test::Equal(self.possible_value(root)?))
        } else if self.cursor.symbol("!=") {
            Ok(Test::NotEqual(self.possible_value(root)?))
        } else if self.cursor.symbol("~") {
            self.regex().map(Test::Matches)
        } else if self.cursor.symbol("!~") {
            self.regex().map(Test::NotMatches)
        } else if self.cursor.keyword("in") {
            self.list(root).map(Test::In)
        } else if self.cursor.keyword("contains") {
            Ok(Test::Contains(if root.is_multi_valued() {
                self.possible_value(root)?
            } else {
                self.cursor.literal()?
            }))
        } else if self.cursor.keyword("is") {
            let test = if self.cursor.keyword("not") {
                Test::IsNotNull
            } else {
                Test::IsNull
            };
            if self.cursor.keyword("null") {
                Ok(test)
            } else {
                Err(self.cursor.expected("`null`"))
            }
        } else {
            Err(self
                .cursor
                .expected("an operator (= != < <= > >= ~ !~ in contains is)"))
        }
    }

    fn literal(&mut self, root: Root) -> Result<Value, Fault> {
        let start = self.cursor.next_offset();
        let literal = self.cursor.literal()?;
        match (root, self.usage) {
            (Root::LastSeen, Usage::Search { now }) => {
                let text = super::scalar_text(&literal).unwrap_or_default();
                parse_time(text, now)
                    .map(time_value)
                    .map_err(|message| Fault::at(start, message))
            }
            _ => Ok(literal),
        }
    }

    /// A slip such as `status = "silnet"` would match no node, which reads as if all were well.
    fn possible_value(&mut self, root: Root) -> Result<Value, Fault> {
        let start = self.cursor.next_offset();
        let literal = self.literal(root)?;
        let text = super::scalar_text(&literal).unwrap_or_default();
        match fixed_values(root) {
            Some(values) if !values.contains(&text) => {
                let (word, values) = (root.word(), values.join("`, `"));
                let message = format!("`{word}` is never {}; use one of `{values}`", quoted(text));
                Err(Fault::at(start, message))
            }
            _ => Ok(literal),
        }
    }

    fn regex(&mut self) -> Result<std::sync::Arc<regex_automata::meta::Regex>, Fault> {
        let start = self.cursor.next_offset();
        let pattern = self
            .cursor
            .string()?
            .ok_or_else(|| self.cursor.expected("a regex in quotes"))?;
        self.symbols
            .regex(&pattern)
            .map_err(|message| Fault::at(start, message))
    }

    fn list(&mut self, root: Root) -> Result<Vec<Value>, Fault> {
        if !self.cursor.symbol("[") {
            return Err(self.cursor.expected("a list in `[` and `]`"));
        }
        let mut values = Vec::new();
        while !self.cursor.symbol("]") {
            values.push(self.possible_value(root)?);
            if self.cursor.symbol("]") {
                break;
            }
            if !self.cursor.symbol(",") {
                return Err(self.cursor.expected("`,` or `]`"));
            }
        }
        Ok(values)
    }
}

fn path(cursor: &mut Cursor<'_>, usage: Usage) -> Result<Path, Fault> {
    let start = cursor.next_offset();
    let root = root(cursor, usage)?;
    let mut steps = Vec::new();
    while let Some(step) = step(cursor)? {
        steps.push(step);
    }
    let word = root.word();
    if steps.len() > MAX_PATH_STEPS {
        return Err(Fault::at(
            start,
            format!("the path is longer than the limit of {MAX_PATH_STEPS} levels"),
        ));
    }
    match (root.is_tree(), steps.first()) {
        (true, Some(Step::Key(_))) | (false, None) => Ok(Path { root, steps }),
        (true, _) => Err(Fault::at(
            start,
            format!("`{word}` needs a key, as in `{word}.role`"),
        )),
        (false, Some(_)) => Err(Fault::at(start, format!("`{word}` has no parts"))),
    }
}

fn root(cursor: &mut Cursor<'_>, usage: Usage) -> Result<Root, Fault> {
    let start = cursor.offset;
    let word = cursor.take_while(is_bare_key_character);
    if word.is_empty() {
        return Err(cursor.expected("a path such as `name` or `facts.os.family`"));
    }
    let allowed = |root: &Root| matches!(usage, Usage::Search { .. }) || !root.is_search_only();
    match Root::ALL.into_iter().find(|root| root.word() == word) {
        Some(root) if allowed(&root) => Ok(root),
        Some(_) => Err(Fault::at(
            start,
            format!("`{word}` is a result of classification, so only a search can read it"),
        )),
        None => {
            let known = closest(word, Root::ALL.into_iter().filter(allowed).map(Root::word));
            let guess = match (word, known) {
                ("certname" | "id", _) => "name".to_owned(),
                (_, Some(known)) => known.to_owned(),
                (_, None) => format!("facts.{word}"),
            };
            Err(Fault::at(
                start,
                format!(
                    "unknown path {}; did you mean {}?",
                    quoted(word),
                    quoted(&guess)
                ),
            ))
        }
    }
}

fn step(cursor: &mut Cursor<'_>) -> Result<Option<Step>, Fault> {
    if cursor.adjacent(".") {
        if let Some(key) = cursor.string()? {
            return Ok(Some(Step::Key(key)));
        }
        return match cursor.take_while(is_bare_key_character) {
            "" => Err(cursor.expected("a key after `.`")),
            key => Ok(Some(Step::Key(key.to_owned()))),
        };
    }
    if !cursor.adjacent("[") {
        return Ok(None);
    }
    let start = cursor.offset;
    match cursor.take_while(|c| c.is_ascii_digit()).parse() {
        Ok(index) if cursor.adjacent("]") => Ok(Some(Step::Index(index))),
        _ => Err(Fault::at(
            start,
            "expected an index such as `[0]`; write an odd key as `.\"odd key\"`",
        )),
    }
}

/// All the values that the root can have, if there are only a few.
fn fixed_values(root: Root) -> Option<Vec<&'static str>> {
    match root {
        Root::Source => Some(Source::ALL.map(Source::as_str).into()),
        Root::Status => Some(Status::ALL.map(Status::as_str).into()),
        Root::Warning => Some(
            [
                &WarningKind::ALL.map(WarningKind::as_str)[..],
                &[WarningKind::OVERSIZED, WarningKind::UNREADABLE],
            ]
            .concat(),
        ),
        _ => None,
    }
}
