//! What makes each kind of name legal. A check returns the name to keep, or the refusal.

use super::hints::{MAX_NAME_LENGTH, quoted};

/// Top-scope variables that fail a Puppet compile or are dropped, and pillar keys with a meaning to Salt.
const RESERVED_PARAMETERS: [&str; 9] = [
    "facts",
    "server_facts",
    "trusted",
    "environment",
    "name",
    "title",
    "module_name",
    "holdfast",
    "_errors",
];

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_puppet_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase()) && text.chars().all(is_word)
}

fn check_length(kind: &str, text: &str) -> Result<(), String> {
    match text.len() {
        0 => Err(format!("the {kind} is empty")),
        1..=MAX_NAME_LENGTH => Ok(()),
        _ => Err(format!(
            "the {kind} {} is longer than the limit of {MAX_NAME_LENGTH} characters",
            quoted(text)
        )),
    }
}

pub fn node(mut text: String) -> Result<String, String> {
    check_length("node name", &text)?;
    if let Some(illegal) = text.chars().find(|&c| !is_word(c) && c != '.' && c != '-') {
        let illegal = quoted(&illegal.to_string());
        return Err(format!(
            "the node name {} contains {illegal}; use only a-z, 0-9, `.`, `_` and `-`",
            quoted(&text)
        ));
    }
    if !text.starts_with(is_word) {
        return Err(format!(
            "the node name {} must start with a letter, a digit or `_`",
            quoted(&text)
        ));
    }
    text.make_ascii_lowercase();
    Ok(text)
}

/// As Salt allows it.
pub fn environment(text: String) -> Result<String, String> {
    check_length("environment name", &text)?;
    let is_legal =
        text.starts_with(is_word) && text.chars().all(|c| is_word(c) || "-.".contains(c));
    match is_legal {
        true => Ok(text),
        false => puppet_environment(&text).map(|()| text),
    }
}

pub fn puppet_environment(text: &str) -> Result<(), String> {
    if text.chars().all(is_word) {
        return Ok(());
    }
    let deployed: String = text
        .chars()
        .map(|c| if is_word(c) { c } else { '_' })
        .collect();
    Err(format!(
        "the environment name {} may hold only letters, digits and `_`, and for Salt `-` and `.`; did you mean {}, as r10k would name it?",
        quoted(text),
        quoted(&deployed)
    ))
}

pub fn class(text: String) -> Result<String, String> {
    check_length("class name", &text)?;
    let is_legal = |name: &str| name.split("::").all(is_puppet_identifier);
    if is_legal(&text) {
        return Ok(text);
    }
    let mended = text.trim().trim_start_matches("::").to_lowercase();
    let advice = if is_legal(&mended) {
        format!("did you mean {}?", quoted(&mended))
    } else {
        "use words that start with a lower-case letter, joined by `::`".to_owned()
    };
    Err(format!(
        "{} is not a class name that Puppet accepts; {advice}",
        quoted(&text)
    ))
}

pub fn class_parameter(text: String) -> Result<String, String> {
    check_length("class parameter name", &text)?;
    if text.chars().all(is_word) && text.starts_with(|c: char| c.is_ascii_lowercase() || c == '_') {
        return Ok(text);
    }
    Err(format!(
        "{} is not a class parameter name; use letters, digits and `_`, starting in lower case",
        quoted(&text)
    ))
}

pub fn parameter(text: String) -> Result<String, String> {
    let text = check_line("parameter name", text)?;
    if RESERVED_PARAMETERS.contains(&text.as_str()) || text == "<<" {
        return Err(format!(
            "the parameter name {} is reserved; choose another",
            quoted(&text)
        ));
    }
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!(
            "the parameter name {} is all digits, which Puppet reserves; choose another",
            quoted(&text)
        ));
    }
    Ok(text)
}

pub fn state(text: String) -> Result<String, String> {
    check_length("state name", &text)?;
    if text.chars().all(|c| is_word(c) || "./-*+@".contains(c)) {
        return Ok(text);
    }
    Err(format!(
        "{} is not a state name; use words joined by dots, such as `role.web`",
        quoted(&text)
    ))
}

pub fn title(text: String) -> Result<String, String> {
    check_line("name", text)
}

fn check_line(kind: &str, text: String) -> Result<String, String> {
    check_length(kind, text.trim())?;
    if text.chars().any(char::is_control) {
        return Err(format!(
            "the {kind} {} contains a control character",
            quoted(&text)
        ));
    }
    Ok(text)
}

/// A name that is safe as it is in a URL, a metric and a shell.
pub fn slug(kind: &str, text: String) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_legal = text.len() < 64
        && text.starts_with(is_plain)
        && text.chars().all(|c| is_plain(c) || "_-".contains(c));
    match is_legal {
        true => Ok(text),
        false => Err(format!(
            "{} cannot name a {kind}; use up to 63 of a-z, 0-9, `_` and `-`, starting with a letter or a digit",
            quoted(&text)
        )),
    }
}
