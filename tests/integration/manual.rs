//! Holds README.md and docs/ to the product.

use std::path::{Path, PathBuf};

use clap::Parser;
use clap::error::ErrorKind;
use holdfast::cli::Cli;
use regex::Regex;

use crate::harness::{holdfast, run};

struct Page {
    path: PathBuf,
    prose: String,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap();
        let parts: Vec<_> = text.split("```").collect();
        let block = |fenced: &&str| {
            let (language, code) = fenced.split_once('\n').unwrap();
            (language.to_owned(), code.to_owned())
        };
        Self {
            path,
            prose: parts.iter().step_by(2).copied().collect(),
            blocks: parts.iter().skip(1).step_by(2).map(block).collect(),
        }
    }

    fn blocks_in<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        let blocks = self.blocks.iter();
        blocks.filter_map(move |(language, code)| (language == wanted).then_some(code.as_str()))
    }

    fn anchors(&self) -> Vec<String> {
        let anchor = |heading: &str| {
            let words = heading.trim_start_matches('#').trim().to_lowercase();
            let kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
            words.replace(' ', "-").chars().filter(kept).collect()
        };
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        headings.map(anchor).collect()
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<Page> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap();
    docs.map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root().join("README.md")])
        .map(Page::read)
        .collect()
}

/// The words of each `holdfast` command in some lines of shell.
fn commands(shell: &str) -> Vec<Vec<String>> {
    let token = Regex::new(r#"#.*|[|;&()<>\n]|(?:'[^']*'|"[^"]*"|[^\s|;&()<>'"])+"#).unwrap();
    let shell = shell.replace(" 2>", " >");
    let tokens: Vec<_> = token.find_iter(&shell).map(|word| word.as_str()).collect();
    tokens
        .split(|word| word.starts_with(|first| "#|;&()<>\n".contains(first)))
        .map(|words| words.strip_prefix(&["sudo"]).unwrap_or(words))
        .filter(|words| words.len() > 1 && words[0] == "holdfast")
        .map(|words| words.iter().map(|word| unquoted(word).into()).collect())
        .collect()
}

fn unquoted(word: &str) -> &str {
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(word)
}

fn refusal(words: &[String]) -> Option<clap::Error> {
    Cli::try_parse_from(words)
        .err()
        .filter(|error| error.use_stderr())
}

#[test]
fn every_example_command_parses() {
    let mut checked = 0;
    for page in pages() {
        let typed = page.blocks_in("console").flat_map(str::lines);
        let typed = typed.filter_map(|line| line.strip_prefix("$ "));
        for words in page.blocks_in("sh").chain(typed).flat_map(commands) {
            if let Some(error) = refusal(&words) {
                panic!("{}: {words:?}: {error}", page.path.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 50, "{checked}");
}

/// Prose leaves arguments out, writes placeholders for others, and brackets optional ones.
#[test]
fn every_command_and_flag_in_prose_exists() {
    let mut checked = 0;
    for page in pages() {
        let prose = page.prose.replace(['[', ']'], "");
        let spans = prose.split('`').skip(1).step_by(2);
        for words in spans
            .flat_map(commands)
            .filter(|words| words[1] != "COMMAND")
        {
            let kind = refusal(&words).map(|error| error.kind());
            assert!(
                !matches!(
                    kind,
                    Some(ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument)
                ),
                "{}: {words:?}",
                page.path.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 50, "{checked}");
}

#[test]
fn every_example_policy_is_valid() {
    let home = tempfile::tempdir().unwrap();
    let mut checked = 0;
    for page in pages() {
        let blocks = page.blocks_in("yaml");
        for policy in blocks.filter(|yaml| yaml.contains("groups:")) {
            std::fs::write(home.path().join("policy.yaml"), policy).unwrap();
            let check = run(holdfast(home.path()).args(["policy", "check", "policy.yaml"]));
            assert_eq!(check.code, 0, "{}: {check:?}", page.path.display());
            checked += 1;
        }
    }
    assert!(checked >= 3, "{checked}");
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^:#)]*)(?:#([^)]*))?\)").unwrap();
    let mut checked = 0;
    for page in pages() {
        for found in link.captures_iter(&page.prose) {
            let target = match &found[1] {
                "" => page.path.clone(),
                file => page.path.parent().unwrap().join(file),
            };
            let has = |anchor: &str| {
                Page::read(target.clone())
                    .anchors()
                    .contains(&anchor.into())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str())),
                "{}: {}",
                page.path.display(),
                &found[0]
            );
            checked += 1;
        }
    }
    assert!(checked > 50, "{checked}");
}

#[test]
fn every_server_setting_is_described() {
    let prose = String::from_iter(pages().into_iter().map(|page| page.prose));
    let help = Cli::try_parse_from(["holdfast", "serve", "--help"])
        .err()
        .unwrap()
        .to_string();
    let listed = help
        .split("Settings in the file:")
        .nth(1)
        .unwrap()
        .split("Each has")
        .next()
        .unwrap();
    assert!(listed.split(',').count() > holdfast::config::SETTINGS.len());
    for setting in listed.split(',').map(str::trim) {
        assert!(prose.contains(&format!("`{setting}`")), "{setting}");
    }
}
