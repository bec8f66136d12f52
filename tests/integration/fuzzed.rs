//! Replays the fuzzer's seeds, and the inputs with which it has found faults.

#[path = "../fuzz/checks.rs"]
mod checks;

#[test]
fn every_case_passes_the_fuzzers_checks() {
    for (parser, check) in checks::PARSERS {
        let folder = format!("{}/tests/fuzz/cases/{parser}", env!("CARGO_MANIFEST_DIR"));
        let files = Vec::from_iter(
            std::fs::read_dir(folder)
                .unwrap()
                .map(|it| it.unwrap().path()),
        );
        assert!(!files.is_empty());
        for file in files {
            println!("{}", file.display());
            check(&std::fs::read(file).unwrap());
        }
    }
}
