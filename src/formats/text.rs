//! Text files as editors and shells really save them.

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("line {line} is not valid UTF-8; save the file as UTF-8")]
    InvalidUtf8 { line: u64 },
    #[error("line {line} is not valid UTF-16; save the file as UTF-8")]
    InvalidUtf16 { line: u64 },
    #[error("line {line} holds a NUL byte, so this is not a text file; save it as UTF-8")]
    Nul { line: u64 },
    #[error("this is a workbook, not text; save the sheet as CSV")]
    Workbook,
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Every line ending becomes LF.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => Cow::Owned(utf16(rest, u16::from_le_bytes)?),
        [0xFE, 0xFF, rest @ ..] => Cow::Owned(utf16(rest, u16::from_be_bytes)?),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Cow::Borrowed(utf8(rest)?),
    };
    if let Some((before, _)) = text.split_once('\0') {
        return Err(Error::Nul {
            line: line_after(before),
        });
    }
    if text.contains('\r') {
        return Ok(Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")));
    }
    Ok(text)
}

/// As [`decode`], for what a spreadsheet may have saved. Also says whether the encoding was guessed.
pub(super) fn decode_or_guess(bytes: &[u8]) -> Result<(String, bool), Error> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(Error::Workbook);
    }
    let marked: Cow<'_, [u8]> = match bytes {
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => [b"\xFF\xFE", bytes].concat().into(),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => [b"\xFE\xFF", bytes].concat().into(),
        _ => bytes.into(),
    };
    let has_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    match decode(&marked) {
        // What Excel's plain "CSV" is in Western Europe and America. A mix of encodings is not guessed at.
        Err(Error::InvalidUtf8 { .. }) if !has_utf8() => {
            let (guessed, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes);
            Ok((decode(guessed.as_bytes())?.into_owned(), true))
        }
        decoded => Ok((decoded?.into_owned(), false)),
    }
}

/// Another program's words, made safe for one line of a terminal or a log.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Controls, line separators, and the marks that reverse the order in which text is shown.
pub fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| Error::InvalidUtf8 {
        line: line_after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()])),
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| Error::InvalidUtf16 {
            line: line_after(&text),
        })?);
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(Error::InvalidUtf16 {
            line: line_after(&text),
        })
    }
}

fn line_after(text: &str) -> u64 {
    (text.matches(['\r', '\n']).count() - text.matches("\r\n").count()) as u64 + 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::generated;
    use proptest::prelude::*;

    #[test]
    fn errors_name_the_line() {
        assert_eq!(
            decode(b"a\r\nb\rcaf\xE9"),
            Err(Error::InvalidUtf8 { line: 3 })
        );
        assert_eq!(
            decode(b"\xFF\xFE\n\0\0\xD8"),
            Err(Error::InvalidUtf16 { line: 2 })
        );
        assert_eq!(
            decode(b"\xFF\xFEa\0b"),
            Err(Error::InvalidUtf16 { line: 1 })
        );
        assert_eq!(decode(b"a\0b\0"), Err(Error::Nul { line: 1 }));
    }

    #[test]
    fn one_line_escapes_terminal_controls() {
        assert_eq!(one_line("é\n\u{1b}[2J"), r"é\n\u{1b}[2J");
        assert_eq!(one_line("a\u{202e}b\u{2066}"), r"a\u{202e}b\u{2066}");
    }

    proptest! {
        #![proptest_config(generated::seeded(128))]

        #[test]
        fn every_way_of_saving_reads_the_same(clean in "[a-zé😀 \n]{0,40}", ending in "\n|\r\n|\r") {
            let saved = clean.replace('\n', &ending);
            let marked = format!("\u{feff}{saved}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.as_bytes(), marked.as_bytes(), &little, &big] {
                prop_assert_eq!(decode(bytes).unwrap(), clean.as_str());
            }
        }
    }
}
