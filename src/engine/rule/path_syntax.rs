//! Reads paths.

use super::lexer::Cursor;
use super::path::is_bare_key_character;
use super::{Fault, Field, Path, Root, RuleError, Step, Usage};
use crate::engine::names::{closest, quoted};

/// No report is deeper, so a longer path could never match.
const MAX_PATH_STEPS: usize = 100;

impl Path {
    pub fn parse(text: &str, usage: Usage) -> Result<Self, RuleError> {
        parse_path(text, usage).map_err(|fault| fault.locate(text))
    }

    /// Reads a comma-separated list, in which a quoted key may itself hold a comma, and a tree may be whole.
    pub fn parse_list(text: &str, usage: Usage) -> Result<Vec<Self>, RuleError> {
        parse_paths(text, usage).map_err(|fault| fault.locate(text))
    }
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
        paths.push(match whole_tree(&mut cursor) {
            Some(whole) => whole,
            None => path(&mut cursor, usage)?,
        });
        if !cursor.symbol(",") && !cursor.is_at_end() {
            return Err(cursor.expected("`,`"));
        }
    }
    Ok(paths)
}

fn whole_tree(cursor: &mut Cursor<'_>) -> Option<Path> {
    let start = cursor.next_offset();
    let word = cursor.take_while(is_bare_key_character);
    let (root, end) = (
        Root::ALL.into_iter().find(|it| it.word() == word),
        cursor.offset,
    );
    let root = root.filter(|it| it.is_tree() && (cursor.is_at_end() || cursor.symbol(",")));
    cursor.offset = if root.is_some() { end } else { start };
    root.map(Path::whole)
}

/// Whether a path comes next, and not a value or a word that lacks its quotes.
pub(super) fn is_path_next(cursor: &mut Cursor<'_>) -> bool {
    let start = cursor.next_offset();
    let word = cursor.take_while(is_bare_key_character);
    cursor.offset = start;
    Root::ALL.map(Root::word).contains(&word) || fields_under(word).next().is_some()
}

fn fields_under(word: &str) -> impl Iterator<Item = Field> {
    let fields = Field::ALL.into_iter();
    fields.filter(move |field| field.word().split('.').next() == Some(word))
}

/// Reads a field, if one starts here.
fn field(cursor: &mut Cursor<'_>, usage: Usage) -> Result<Option<Field>, Fault> {
    let start = cursor.offset;
    let text = cursor.take_while(|c| is_bare_key_character(c) || c == '.');
    let fields = Vec::from_iter(fields_under(text.split('.').next().unwrap_or_default()));
    match fields.iter().find(|field| field.word() == text) {
        None if fields.is_empty() => {
            cursor.offset = start;
            Ok(None)
        }
        _ if matches!(usage, Usage::Policy) => Err(search_only(start, text)),
        Some(field) => Ok(Some(*field)),
        None => {
            let known = Vec::from_iter(fields.into_iter().map(Field::word)).join("`, `");
            let message = format!("unknown path {}; use `{known}`", quoted(text));
            Err(Fault::at(start, message))
        }
    }
}

fn search_only(start: usize, word: &str) -> Fault {
    let word = quoted(word);
    let message = format!("{word} is a result of classification, so only a search can read it");
    Fault::at(start, message)
}

pub(super) fn path(cursor: &mut Cursor<'_>, usage: Usage) -> Result<Path, Fault> {
    let start = cursor.next_offset();
    if let Some(field) = field(cursor, usage)? {
        return Ok(Path::of_field(field));
    }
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
    let is_search = matches!(usage, Usage::Search { .. });
    let allowed = |root: &Root| is_search || !root.is_search_only();
    match Root::ALL.into_iter().find(|root| root.word() == word) {
        Some(root) if allowed(&root) => Ok(root),
        Some(_) => Err(search_only(start, word)),
        None => {
            let roots = Root::ALL.into_iter().filter(allowed).map(Root::word);
            let fields = Field::ALL.into_iter().filter(|_| is_search);
            let known = closest(word, roots.chain(fields.map(Field::word)));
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
