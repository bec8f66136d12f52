//! Writes YAML, for Ruby and for people.
//!
//! The emitter is our own because serde-saphyr cannot write `!!str "<<"` as a key, nor a number with more
//! digits than a machine type holds, and Psych needs both.

use std::fmt::Write;

use serde_json::{Map, Number, Value};

use crate::engine::values;

/// A YAML key without `?` must end within 1,024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// YAML that Ruby's Psych reads back with every type intact.
pub fn to_ruby(value: &Value) -> String {
    Emitter {
        reader: Reader::Ruby,
        out: String::from("---\n"),
    }
    .document(value)
}

/// YAML for people, which [`super::document::parse`] reads back exactly.
pub fn to_readable(value: &Value) -> String {
    Emitter {
        reader: Reader::Person,
        out: String::new(),
    }
    .document(value)
}

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Ruby,
    Person,
}

struct Emitter {
    reader: Reader,
    out: String,
}

impl Emitter {
    fn document(mut self, value: &Value) -> String {
        self.value(value, 0);
        self.out
    }

    /// Writes a value that starts at the cursor, which is in column `indent` unless the value fits one line.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Array(items) if !items.is_empty() => return self.list(items, indent),
            Value::Object(entries) if !entries.is_empty() => return self.map(entries, indent),
            Value::Array(_) => self.out.push_str("[]"),
            Value::Object(_) => self.out.push_str("{}"),
            Value::Null => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Number(number) => self.number(number),
            Value::String(text) => self.string(text),
        }
        self.out.push('\n');
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for (index, item) in items.iter().enumerate() {
            self.pad(if index == 0 { 0 } else { indent });
            self.out.push_str("- ");
            self.value(item, indent + 2);
        }
    }

    fn map(&mut self, entries: &Map<String, Value>, indent: usize) {
        for (index, (key, value)) in entries.iter().enumerate() {
            self.pad(if index == 0 { 0 } else { indent });
            // A document may not have both `80` and `"80"`, so the number is then written as JSON holds it.
            let json = values::type_of_key(key)
                .filter(|json| self.reader == Reader::Ruby || !entries.contains_key(*json));
            self.key(key, json, indent);
            if is_block(value) {
                self.out.push('\n');
                self.pad(indent + 2);
            } else {
                self.out.push(' ');
            }
            self.value(value, indent + 2);
        }
    }

    /// `json` is given for a key that is not text.
    fn key(&mut self, key: &str, json: Option<&str>, indent: usize) {
        let start = self.out.len();
        if key == "<<" {
            // Psych merges on this key even when it is quoted.
            self.out.push_str("!!str ");
        }
        match json.map(|json| (json, json.parse::<Number>())) {
            Some((_, Ok(number))) => self.number(&number),
            // In a document, `null` as a key is text.
            Some((word, _)) if word != "null" || self.reader == Reader::Ruby => {
                self.out.push_str(word)
            }
            _ => self.string(key),
        }
        if self.out.len() - start > LONGEST_SIMPLE_KEY {
            self.out.insert_str(start, "? ");
            self.out.push('\n');
            self.pad(indent);
        }
        self.out.push(':');
    }

    fn number(&mut self, number: &Number) {
        match number.as_str().split_once(['e', 'E']) {
            // Without a dot and a signed exponent, Psych reads a string.
            Some((mantissa, exponent)) if self.reader == Reader::Ruby => {
                let fraction = if mantissa.contains('.') { "" } else { ".0" };
                let sign = if exponent.starts_with(['+', '-']) {
                    ""
                } else {
                    "+"
                };
                self.out.extend([mantissa, fraction, "e", sign, exponent]);
            }
            _ => self.out.push_str(number.as_str()),
        }
    }

    fn string(&mut self, text: &str) {
        if self.reader == Reader::Ruby || text.contains(needs_escape) {
            self.double_quoted(text);
        } else if is_safe_unquoted(text) {
            self.out.push_str(text);
        } else if text.contains(['"', '\\']) {
            self.out.extend(["'", &text.replace('\'', "''"), "'"]);
        } else {
            self.double_quoted(text);
        }
    }

    fn double_quoted(&mut self, text: &str) {
        self.out.push('"');
        for character in text.chars() {
            let code = u32::from(character);
            // Writing to a `String` cannot fail.
            let _ = match character {
                '"' | '\\' => write!(self.out, "\\{character}"),
                '\n' => self.out.write_str("\\n"),
                '\t' => self.out.write_str("\\t"),
                // JRuby's reader can split a raw surrogate pair at the end of its buffer.
                '\u{10000}'.. if self.reader == Reader::Ruby => write!(self.out, "\\U{code:08X}"),
                _ if needs_escape(character) => write!(self.out, "\\u{code:04X}"),
                _ => self.out.write_char(character),
            };
        }
        self.out.push('"');
    }

    fn pad(&mut self, width: usize) {
        self.out.extend(std::iter::repeat_n(' ', width));
    }
}

fn is_block(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        _ => false,
    }
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether the text is a string to every YAML reader, since people pass these files through other tools.
fn is_safe_unquoted(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    text.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '/' | '('))
        && !text.ends_with(|last: char| last == ':' || last.is_whitespace())
        && !text.contains(": ")
        && !text.contains(" #")
        && !KEYWORDS
            .iter()
            .any(|keyword| text.eq_ignore_ascii_case(keyword))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::formats::{document, generated};

    #[test]
    fn ruby_gets_quoted_block_style() {
        let value =
            json!({"classes": {"a": {}}, "parameters": {"<<": [{"k": "yes", "n": 1e21}, [1]]}});
        let expected = r#"---
"classes":
  "a": {}
"parameters":
  !!str "<<":
    - "k": "yes"
      "n": 1.0e+21
    - - 1
"#;
        assert_eq!(to_ruby(&value), expected);
    }

    #[test]
    fn people_get_few_quotes() {
        let group = json!({"name": "web", "rule": r"name ~ '^web\d'", "classes": ["role::web"], "groups": []});
        let expected = "name: web\nrule: name ~ '^web\\d'\nclasses:\n  - role::web\ngroups: []\n";
        assert_eq!(to_readable(&group), expected);
    }

    #[test]
    fn psych_reads_back_every_type() {
        let cases = generated::maps(400)
            .iter()
            .map(|value| json!([to_ruby(value), value]))
            .collect();
        let misread =
            "input.reject { |yaml, value| YAML.safe_load(yaml).eql?(value) }.map(&:first)";
        assert_eq!(generated::ruby(misread, &cases), json!([]));
    }

    #[test]
    fn a_number_key_beside_its_text_reads_back() {
        let value = json!({"ports": {values::typed_key("80").unwrap(): 1, "80": 2}});
        assert_eq!(document::parse(&to_readable(&value)), Ok(value));
    }

    #[test]
    fn readable_yaml_reads_back_exactly() {
        for value in generated::maps(400) {
            let yaml = to_readable(&value);
            assert_eq!(document::parse(&yaml), Ok(value), "{yaml}");
        }
    }
}
