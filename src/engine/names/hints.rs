//! How a refusal shows what someone typed, and what they may have meant.

pub(super) const MAX_NAME_LENGTH: usize = 253;
const LONGEST_QUOTE: usize = 80;

/// A user's text for a message: in backticks, on one line, and short.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    for character in text.chars().take(LONGEST_QUOTE) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if text.chars().nth(LONGEST_QUOTE).is_some() {
        shown.push('…');
    }
    shown + "`"
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > MAX_NAME_LENGTH {
        return None;
    }
    let typed = typed.to_lowercase();
    let distance_to = |candidate: &str| match candidate.to_lowercase() {
        abbreviated if typed.len() >= 3 && abbreviated.starts_with(&typed) => 1,
        other => strsim::damerau_levenshtein(&typed, &other),
    };
    candidates
        .into_iter()
        .map(|candidate| (distance_to(candidate), candidate))
        .filter(|(distance, _)| *distance <= (typed.len() / 3).max(1))
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_show_control_characters_as_text() {
        assert_eq!(quoted("a\u{1b}[2J\n"), r"`a\u{1b}[2J\n`");
    }

    #[test]
    fn suggestions_cover_slips_and_abbreviations() {
        let known = ["development", "production"];
        assert_eq!(closest("prodcution", known), Some("production"));
        assert_eq!(closest("dev", known), Some("development"));
        assert_eq!(closest("canary", known), None);
    }
}
