//! libFuzzer's way in; see `tests/fuzz/run`.

#![no_main]

mod checks;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let wanted = std::env::var("PARSER").unwrap_or_default();
    let parsers = checks::PARSERS.iter().filter(|(name, _)| *name == wanted);
    parsers.for_each(|(_, check)| check(input));
});
