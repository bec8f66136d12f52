//! `puppet.conf`, read as Puppet's server reads it, and edited without touching its other lines.

use std::fmt;

/// The sections that the server reads. Each beats those after it.
pub(crate) const SECTIONS: [&str; 3] = ["server", "master", "main"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PuppetConf {
    /// Each with its own line ending.
    lines: Vec<String>,
}

enum Line<'a> {
    Header,
    Setting { name: &'a str, value: &'a str },
    Other,
}

impl PuppetConf {
    pub fn parse(text: &str) -> Self {
        Self {
            lines: text.split_inclusive('\n').map(String::from).collect(),
        }
    }

    /// The value that the server uses, if the file gives one.
    pub fn get(&self, name: &str) -> Option<&str> {
        SECTIONS.iter().find_map(|it| self.get_in(it, name))
    }

    pub fn get_in(&self, section: &str, name: &str) -> Option<&str> {
        let value = self.written(section, name)?;
        // Like Puppet, drop one quote from each end.
        let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
        Some(value.strip_suffix(['"', '\'']).unwrap_or(value))
    }

    /// With its quotes.
    pub fn written(&self, section: &str, name: &str) -> Option<&str> {
        self.find(section, name).map(|(_, value)| value)
    }

    /// The report processors that the file names.
    pub fn reports(&self) -> Vec<&str> {
        report_names(self.get("reports").unwrap_or_default())
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.read().any(|(_, section, _)| section == name)
    }

    pub fn set(&mut self, section: &str, name: &str, value: &str) {
        if let Some((index, old)) = self.find(section, name) {
            if old != value {
                let line = &self.lines[index];
                let (start, _) = line.split_once('=').unwrap_or_default();
                let ending = &line[line.trim_end_matches(['\r', '\n']).len()..];
                self.lines[index] = format!("{start}= {value}{ending}");
            }
            return;
        }
        if !self.has_section(section) {
            self.insert(self.lines.len(), &format!("[{section}]"));
        }
        let own = self.read().filter(|(_, it, _)| *it == section);
        let last = own.filter(|(.., line)| !matches!(line, Line::Other)).last();
        let index = last.map_or(0, |(index, ..)| index + 1);
        self.insert(index, &format!("{name} = {value}"));
    }

    pub fn remove(&mut self, section: &str, name: &str) {
        while let Some((index, _)) = self.find(section, name) {
            self.lines.remove(index);
        }
    }

    /// Of a setting that a section gives twice, Puppet takes the first.
    fn find(&self, section: &str, wanted: &str) -> Option<(usize, &str)> {
        self.read().find_map(|(index, it, line)| match line {
            Line::Setting { name, value } if it == section && name == wanted => {
                Some((index, value))
            }
            _ => None,
        })
    }

    fn insert(&mut self, index: usize, text: &str) {
        let is_crlf = self.lines.iter().any(|it| it.ends_with("\r\n"));
        let ending = if is_crlf { "\r\n" } else { "\n" };
        if let Some(previous) = self.lines[..index].last_mut()
            && !previous.ends_with('\n')
        {
            previous.push_str(ending);
        }
        self.lines.insert(index, format!("{text}{ending}"));
    }

    /// Each line with its index and its section.
    fn read(&self) -> impl Iterator<Item = (usize, &str, Line<'_>)> {
        let mut section = "main";
        self.lines.iter().enumerate().map(move |(index, text)| {
            let text = text.trim_start_matches('\u{feff}').trim();
            let header = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            section = header.unwrap_or(section);
            let line = match text.split_once('=') {
                _ if header.is_some() => Line::Header,
                Some((name, value)) if !text.starts_with('#') => Line::Setting {
                    name: name.trim(),
                    value: value.trim(),
                },
                _ => Line::Other,
            };
            (index, section, line)
        })
    }
}

pub(crate) fn report_names(setting: &str) -> Vec<&str> {
    let names = setting.split(',').map(str::trim);
    names.filter(|it| !matches!(*it, "" | "none")).collect()
}

impl fmt::Display for PuppetConf {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|it| formatter.write_str(it))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::generated;

    #[test]
    fn the_servers_section_wins_and_in_it_the_first_line() {
        let conf = PuppetConf::parse(
            "a = 0\nd = 0\n[master]\na = 1\nb = '1'\n[agent]\nc = 9\n[server]\n# a = 8\na = 2\n[server]\na = 3",
        );
        let values = ["a", "b", "c", "d"].map(|name| conf.get(name));
        assert_eq!(values, [Some("2"), Some("1"), None, Some("0")]);
    }

    #[test]
    fn a_new_setting_joins_its_section_above_the_next_ones_comment() {
        let mut conf =
            PuppetConf::parse("[master]\r\n  a  = 1\r\n\r\n# agents\r\n[agent]\r\nb = 1");
        conf.set("master", "a", "2");
        conf.set("master", "b", "2");
        conf.set("server", "c", "3");
        assert_eq!(
            conf.to_string(),
            "[master]\r\n  a  = 2\r\nb = 2\r\n\r\n# agents\r\n[agent]\r\nb = 1\r\n[server]\r\nc = 3\r\n"
        );
    }

    proptest! {
        #![proptest_config(generated::seeded(256))]

        #[test]
        fn setting_one_value_changes_no_other(
            text in r"\u{feff}?(( ?\[(main|master|server|agent)\]|#? ?[ab] ?= ?[xy]?|) ?\r?\n){0,8}(b = x)?",
        ) {
            let before = PuppetConf::parse(&text);
            prop_assert_eq!(before.to_string(), text);
            let mut after = before.clone();
            after.set("server", "a", "new");
            let after = PuppetConf::parse(&after.to_string());
            prop_assert_eq!(after.get("a"), Some("new"));
            for section in ["main", "master", "server", "agent"] {
                prop_assert_eq!(after.written(section, "b"), before.written(section, "b"));
                prop_assert!(section == "server" || after.written(section, "a") == before.written(section, "a"));
            }
        }
    }
}
