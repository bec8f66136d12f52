//! Text files as editors and shells really save them.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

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
    decode_as(UTF_8, bytes).map(|(text, _)| text)
}

/// As [`decode`], for a spreadsheet's export, whose encoding is detected. Also names a legacy encoding.
pub(super) fn decode_sheet(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<&'static str>), Error> {
    let encoding = match bytes {
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => return Err(Error::Workbook),
        // The detector knows no UTF-16, and would garble the UTF-8 in a file that mixes encodings.
        [1..=0x7F, 0, ..] => UTF_16LE,
        [0, 1..=0x7F, ..] => UTF_16BE,
        _ if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) => UTF_8,
        _ => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            // A Western domain makes it prefer Windows-1252 where a few accents leave doubt.
            detector.guess(Some(b"uk"), Utf8Detection::Allow)
        }
    };
    let (text, used) = decode_as(encoding, bytes)?;
    Ok((text, (used.output_encoding() != UTF_8).then(|| used.name())))
}

/// A byte-order mark overrides `encoding`, so the one used is returned.
fn decode_as<'a>(
    encoding: &'static Encoding,
    bytes: &'a [u8],
) -> Result<(Cow<'a, str>, &'static Encoding), Error> {
    let (mut text, used, is_malformed) = encoding.decode(bytes);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let line_of = |wanted| Some(text.split_once(wanted)?.0.matches('\n').count() as u64 + 1);
    let malformed = is_malformed.then(|| line_of(char::REPLACEMENT_CHARACTER));
    match (malformed.flatten(), line_of('\0')) {
        (Some(line), _) if used == UTF_16LE || used == UTF_16BE => {
            Err(Error::InvalidUtf16 { line })
        }
        (Some(line), _) => Err(Error::InvalidUtf8 { line }),
        (None, Some(line)) => Err(Error::Nul { line }),
        (None, None) => Ok((text, used)),
    }
}

// Paths of the first release.
#[doc(hidden)]
pub use crate::wording::text::{one_line, steers_terminal};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::generated;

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
    fn a_sheet_in_a_legacy_encoding_keeps_its_letters() {
        use encoding_rs::{WINDOWS_1251, WINDOWS_1252};
        let western = [
            "Zürich",
            "São Paulo",
            "Århus",
            "Besançon",
            "A Coruña",
            "Tromsø",
            "5 €",
            "Crème",
        ];
        let cases = western.map(|site| (site, WINDOWS_1252));
        for (site, encoding) in cases.into_iter().chain([("Нижний Новгород", WINDOWS_1251)])
        {
            let clean = format!("name,site\nweb1,{site}\n");
            let saved = encoding.encode(&clean).0;
            assert_eq!(
                decode_sheet(&saved),
                Ok((clean.as_str().into(), Some(encoding.name())))
            );
        }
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
