//! Recursive descent over `or`, `and`, `not` and comparisons, from loosest to tightest.

use std::cmp::Ordering;

use serde_json::Value;

use super::lexer::Cursor;
use super::path_syntax::{is_path_next, path};
use super::{
    Expression, Fault, Field, MAX_RULE_BYTES, MAX_RULE_DEPTH, Operator, Path, Root, Rule,
    RuleError, Symbols, Test, Usage, parse_time, time_value,
};
use crate::engine::names::quoted;
use crate::engine::runs::{RunOutcome, RunWarning};
use crate::engine::status::{Source, Status, WarningKind};
use crate::engine::weight;

/// What compares with one value, or in a search with another path. A symbol comes before those that it starts with.
const OPERATORS: [(&str, Operator); 6] = [
    ("<=", |bound| ordered(Ordering::is_le, bound)),
    (">=", |bound| ordered(Ordering::is_ge, bound)),
    ("<", |bound| ordered(Ordering::is_lt, bound)),
    (">", |bound| ordered(Ordering::is_gt, bound)),
    ("=", Test::Equal),
    ("!=", Test::NotEqual),
];

fn ordered(accepts: fn(Ordering) -> bool, bound: Value) -> Test {
    Test::Order { accepts, bound }
}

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
        if self.cursor.keyword("version") {
            return self.version_comparison(start);
        }
        self.comparison(start)
    }

    fn version_comparison(&mut self, start: usize) -> Result<Expression, Fault> {
        if !self.cursor.symbol("(") {
            return Err(self
                .cursor
                .expected("`(`, as in `version(facts.os.release.full)`"));
        }
        let left = self.single_valued_path()?;
        if !self.cursor.symbol(")") {
            return Err(self.cursor.expected("`)`"));
        }
        let accepts = match self.operator()?.map(|(symbol, _)| symbol) {
            Some("<=") => Ordering::is_le,
            Some(">=") => Ordering::is_ge,
            Some("<") => Ordering::is_lt,
            Some(">") => Ordering::is_gt,
            Some("!=") => Ordering::is_ne,
            Some(_) => Ordering::is_eq,
            None if self.cursor.keyword("in") => {
                let bounds = self.list(&left)?;
                return self.version_test(left, Ordering::is_eq, &bounds, start);
            }
            None => return Err(self.cursor.expected("an operator (= != < <= > >= in)")),
        };
        let bound = self.literal(&left)?;
        self.version_test(left, accepts, &[bound], start)
    }

    fn version_test(
        &mut self,
        left: Path,
        accepts: fn(Ordering) -> bool,
        bounds: &[Value],
        start: usize,
    ) -> Result<Expression, Fault> {
        if bounds.iter().any(Value::is_boolean) {
            return Err(Fault::at(
                start,
                "a version compares with one such as `\"8.4\"`",
            ));
        }
        self.symbols.compares_versions = true;
        let bounds = Vec::from_iter(
            bounds
                .iter()
                .filter_map(super::scalar_text)
                .map(String::from),
        );
        Ok(Expression::Test {
            slot: self.slot(left, bounds.len(), start)?,
            test: Test::Version { accepts, bounds },
            multi_valued: false,
            span: start..self.cursor.offset,
        })
    }

    fn comparison(&mut self, start: usize) -> Result<Expression, Fault> {
        let left = path(&mut self.cursor, self.usage)?;
        let multi_valued = left.is_multi_valued();
        let is_search = matches!(self.usage, Usage::Search { .. });
        let test = match self.operator()? {
            Some((_, operator)) if is_search && is_path_next(&mut self.cursor) => {
                let right = self.single_valued_path()?;
                return Ok(Expression::Paths {
                    slots: [self.slot(left, 0, start)?, self.slot(right, 0, start)?],
                    operator,
                    multi_valued,
                });
            }
            Some(("=" | "!=", operator)) => operator(self.possible_value(&left)?),
            Some((_, operator)) => operator(self.literal(&left)?),
            None => self.other_test(&left)?,
        };
        let values = match &test {
            Test::In(values) => values.len(),
            Test::Matches(_, Some(prefixes)) => prefixes.len(),
            _ => 0,
        };
        Ok(Expression::Test {
            slot: self.slot(left, values, start)?,
            test,
            multi_valued,
            span: start..self.cursor.offset,
        })
    }

    /// Also counts the memory of a comparison with this many values.
    fn slot(&mut self, path: Path, values: usize, start: usize) -> Result<usize, Fault> {
        // Vectors keep spare room, and a path is stored twice.
        let size = 2 * (size_of::<Expression>() + (path.steps.len() + values) * weight::ITEM);
        (self.symbols.spend(size)).map_err(|message| Fault::at(start, message))?;
        let slot = self.symbols.slot(path);
        self.slots.push(slot);
        Ok(slot)
    }

    fn single_valued_path(&mut self) -> Result<Path, Fault> {
        let start = self.cursor.next_offset();
        let found = path(&mut self.cursor, self.usage)?;
        if found.is_multi_valued() {
            let message = format!("`{found}` has several values, so it must be on the left");
            return Err(Fault::at(start, message));
        }
        Ok(found)
    }

    fn operator(&mut self) -> Result<Option<(&'static str, Operator)>, Fault> {
        let start = self.cursor.next_offset();
        for (foreign, ours) in [("==", "="), ("=~", "~"), ("<>", "!=")] {
            if self.cursor.symbol(foreign) {
                return Err(Fault::at(
                    start,
                    format!("`{foreign}` is not an operator; did you mean `{ours}`?"),
                ));
            }
        }
        let mut operators = OPERATORS.into_iter();
        Ok(operators.find(|(symbol, _)| self.cursor.symbol(symbol)))
    }

    fn other_test(&mut self, left: &Path) -> Result<Test, Fault> {
        if self.cursor.symbol("~") {
            let (regex, pattern) = self.regex(left)?;
            Ok(Test::Matches(regex, super::guard::prefixes(&pattern)))
        } else if self.cursor.symbol("!~") {
            Ok(Test::NotMatches(self.regex(left)?.0))
        } else if self.cursor.keyword("in") {
            self.list(left).map(Test::In)
        } else if self.cursor.keyword("contains") {
            Ok(Test::Contains(if left.is_multi_valued() {
                self.possible_value(left)?
            } else {
                self.folded_literal(left)?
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

    /// Whether text with capitals must be folded, as the node's name is.
    fn folds(&mut self, left: &Path, has_capitals: bool) -> bool {
        let folds = has_capitals && left.root == Root::Name && !self.symbols.keeps_case;
        self.symbols.has_folded_name |= folds;
        folds
    }

    fn folded_literal(&mut self, left: &Path) -> Result<Value, Fault> {
        let mut literal = self.cursor.literal()?;
        if let Value::String(text) = &mut literal
            && self.folds(left, text.contains(|c: char| c.is_ascii_uppercase()))
        {
            text.make_ascii_lowercase();
        }
        Ok(literal)
    }

    fn literal(&mut self, left: &Path) -> Result<Value, Fault> {
        let start = self.cursor.next_offset();
        let literal = self.folded_literal(left)?;
        let is_time = left.root == Root::LastSeen || left.field().is_some_and(Field::is_time);
        match self.usage {
            Usage::Search { now } if is_time => {
                let text = super::scalar_text(&literal).unwrap_or_default();
                parse_time(text, now)
                    .map(time_value)
                    .map_err(|message| Fault::at(start, message))
            }
            _ => Ok(literal),
        }
    }

    /// A slip such as `status = "silnet"` would match no node, which reads as if all were well.
    fn possible_value(&mut self, left: &Path) -> Result<Value, Fault> {
        let start = self.cursor.next_offset();
        let literal = self.literal(left)?;
        let text = super::scalar_text(&literal).unwrap_or_default();
        match fixed_values(left) {
            Some(values) if !values.contains(&text) => {
                let values = values.join("`, `");
                let message = format!("`{left}` is never {}; use one of `{values}`", quoted(text));
                Err(Fault::at(start, message))
            }
            _ => Ok(literal),
        }
    }

    fn regex(
        &mut self,
        left: &Path,
    ) -> Result<(std::sync::Arc<regex_automata::meta::Regex>, String), Fault> {
        let start = self.cursor.next_offset();
        let mut pattern = self
            .cursor
            .string()?
            .ok_or_else(|| self.cursor.expected("a regex in quotes"))?;
        // A capital after a backslash is a class, such as `\D`.
        let mut pairs = std::iter::once(' ')
            .chain(pattern.chars())
            .zip(pattern.chars());
        if self.folds(
            left,
            pairs.any(|(before, it)| before != '\\' && it.is_ascii_uppercase()),
        ) {
            pattern.insert_str(0, "(?i)");
        }
        let compiled = self.symbols.regex(&pattern);
        Ok((
            compiled.map_err(|message| Fault::at(start, message))?,
            pattern,
        ))
    }

    fn list(&mut self, left: &Path) -> Result<Vec<Value>, Fault> {
        if !self.cursor.symbol("[") {
            return Err(self.cursor.expected("a list in `[` and `]`"));
        }
        let mut values = Vec::new();
        while !self.cursor.symbol("]") {
            values.push(self.possible_value(left)?);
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

/// All the values that the path can have, if there are only a few.
fn fixed_values(path: &Path) -> Option<Vec<&'static str>> {
    match (path.field(), path.root) {
        (Some(Field::RunOutcome), _) => Some(RunOutcome::ALL.map(RunOutcome::as_str).into()),
        (None, Root::Source) => Some(Source::ALL.map(Source::as_str).into()),
        (None, Root::Status) => Some(Status::ALL.map(Status::as_str).into()),
        (None, Root::Warning) => Some(
            [
                &WarningKind::ALL.map(WarningKind::as_str)[..],
                &[
                    WarningKind::UNKNOWN_CLASS,
                    WarningKind::OVERSIZED,
                    WarningKind::UNREADABLE,
                ],
                &RunWarning::ALL.map(RunWarning::as_str),
            ]
            .concat(),
        ),
        _ => None,
    }
}
