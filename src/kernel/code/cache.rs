//! The lists of classes and states, in memory. They are loaded for administration alone, never for an answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::code::{Code, CodeList};
use crate::engine::names::EnvName;
use crate::engine::node::Tool;
use crate::kernel::Result;
use crate::store::Connection;

/// What a list, and a distinct entry, take beside their text.
const LIST_BYTES: usize = 512;
const ENTRY_BYTES: usize = 48;

#[derive(Default)]
pub(crate) struct CodeCache {
    pub code: Arc<Code>,
    stamps: HashMap<(Tool, EnvName), i64>,
    /// Each distinct entry once.
    entries: HashSet<Arc<str>>,
}

impl CodeCache {
    pub async fn refresh(&mut self, connection: &mut Connection) -> Result<()> {
        if connection.code_stamp().await? == self.stamps.values().sum::<i64>() {
            return Ok(());
        }
        let (mut code, mut stamps) = (Code::default(), HashMap::new());
        for (tool, name, stamp) in connection.code_list_stamps().await? {
            let key = (tool, name.clone());
            let known = self.code[tool].get(&name).cloned();
            let (list, stamp) = match known.filter(|_| self.stamps.get(&key) == Some(&stamp)) {
                Some(list) => (list, stamp),
                None => match connection.code_list(tool, &name).await? {
                    Some((entries, is_complete, stamp)) => {
                        (self.share(entries, is_complete), stamp)
                    }
                    None => continue,
                },
            };
            code[tool].insert(name, list);
            stamps.insert(key, stamp);
        }
        (self.code, self.stamps) = (code.into(), stamps);
        self.entries.retain(|entry| Arc::strong_count(entry) > 1);
        Ok(())
    }

    fn share(&mut self, entries: Vec<String>, is_complete: bool) -> Arc<CodeList> {
        let shared = |entry: String| {
            self.entries.get(&*entry).cloned().unwrap_or_else(|| {
                let entry = Arc::<str>::from(entry);
                self.entries.insert(entry.clone());
                entry
            })
        };
        Arc::new(CodeList {
            entries: entries.into_iter().map(shared).collect(),
            is_complete,
        })
    }

    /// The memory that all lists would take, if this environment's had these entries.
    pub fn weight_with(&self, (tool, name): (Tool, &EnvName), entries: &[String]) -> usize {
        let lists = Tool::BOTH.into_iter().flat_map(|other| {
            let all = self.code[other].iter();
            all.filter(move |(it, _)| (other, *it) != (tool, name))
        });
        let (mut weight, mut distinct) = (0, HashSet::<&str>::new());
        for (_, list) in lists {
            weight += LIST_BYTES + size_of_val(list.entries.as_slice());
            distinct.extend(list.entries.iter().map(|it| &**it));
        }
        distinct.extend(entries.iter().map(String::as_str));
        let text: usize = distinct.iter().map(|it| it.len() + ENTRY_BYTES).sum();
        weight + LIST_BYTES + entries.len() * size_of::<Arc<str>>() + text
    }
}
