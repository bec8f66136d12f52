//! Fills the roster from the database, and brings it up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::member::{Member, Outline};
use super::members::Members;
use super::texts::Texts;
use crate::engine::names::NodeName;
use crate::kernel::memory::{BATCH_WEIGHT, Pace};
use crate::kernel::mirror::{Bookmark, MOST_TO_REREAD};
use crate::kernel::{Result, compute};
use crate::store::{Connection, LogCursor, LoggedNode, NodeRow, Projection};

/// What the nodes' distinct texts may take: this much, and more for each node.
const TEXT_BYTES: usize = 8 << 20;
const TEXT_BYTES_A_NODE: usize = 1 << 10;

pub(super) struct Reader {
    pub members: Arc<Members>,
    /// The roster has every write up to here.
    pub cursor: LogCursor,
    /// While it is being filled, the last name that has been read.
    pub filled_to: Option<String>,
    /// Nodes to read again whatever the log says.
    pub doubted: Vec<NodeName>,
    texts: Arc<Mutex<Texts>>,
}

impl Reader {
    pub fn new(projection: Projection, cursor: LogCursor) -> Self {
        Self {
            members: Members::new(projection).into(),
            cursor,
            filled_to: Some(String::new()),
            doubted: Vec::new(),
            texts: Arc::default(),
        }
    }

    fn projection(&self, with_facts: bool) -> Projection {
        let facts = with_facts.then(|| self.members.projection.clone());
        facts.unwrap_or_default().with_runs().clipped()
    }

    /// Reads further nodes for about this long.
    pub async fn fill(&mut self, connection: &mut Connection, time: Duration) -> Result<()> {
        let (began, projection, mut pace) = (Instant::now(), self.projection(true), Pace::new());
        let (mut last, mut rows) = (self.filled_to.clone(), Vec::new());
        while let Some(after) = last.as_deref().filter(|_| began.elapsed() < time) {
            let reading = connection.rows_after(after, (pace.count(), BATCH_WEIGHT), &projection);
            let (next, stored) = tokio::join!(reading, self.store(rows, true));
            (rows, ()) = (next?, stored?);
            pace.took(rows.len());
            last = rows.last().map(NodeRow::name).transpose()?;
        }
        self.store(rows, true).await?;
        self.filled_to = last;
        Ok(())
    }

    /// Reads the nodes that have changed, up to the moment that `snapshot` sees. Says false if they are too many.
    pub async fn catch_up(
        &mut self,
        snapshot: &mut Connection,
        moment: LogCursor,
        bookmark: &Bookmark,
    ) -> Result<bool> {
        let mut logged = snapshot.logged_nodes(&self.cursor, MOST_TO_REREAD).await?;
        if logged.len() == MOST_TO_REREAD {
            return Ok(false);
        }
        logged.extend(self.doubted.iter().map(|name| LoggedNode {
            name: name.clone(),
            has_new_facts: true,
        }));
        let [mut with_facts, mut without] = [Vec::new(), Vec::new()];
        for LoggedNode {
            name,
            has_new_facts,
        } in logged
        {
            // A fill that was cut off may have left members beyond `filled_to`.
            let is_ahead = (self.filled_to.as_deref()).is_some_and(|last| name.as_str() > last);
            if is_ahead && self.members.get(name.as_str()).is_none() {
                continue;
            }
            bookmark.note_read(&name);
            let is_kept = || {
                self.members
                    .get(name.as_str())
                    .is_some_and(|it| it.outline.is_some())
            };
            match has_new_facts || !is_kept() {
                true => with_facts.push(name),
                false => without.push(name),
            }
        }
        // A node that is in both lists ends with its new facts.
        self.reread(snapshot, without, false).await?;
        self.reread(snapshot, with_facts, true).await?;
        (self.cursor, self.doubted) = (moment, Vec::new());
        Ok(true)
    }

    async fn reread(
        &self,
        snapshot: &mut Connection,
        mut names: Vec<NodeName>,
        with_facts: bool,
    ) -> Result<()> {
        names.sort_unstable();
        names.dedup();
        let (projection, mut pace) = (self.projection(with_facts), Pace::new());
        let (mut rest, mut rows) = (names.as_slice(), Vec::new());
        while !rest.is_empty() {
            let reading = snapshot.rows_named(pace.front(rest), BATCH_WEIGHT, &projection);
            let (next, stored) = tokio::join!(reading, self.store(rows, with_facts));
            (rows, ()) = (next?, stored?);
            pace.took(rows.len());
            rest = &rest[rows.len()..];
        }
        self.store(rows, with_facts).await
    }

    async fn store(&self, rows: Vec<NodeRow>, with_facts: bool) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        // Locked here, so that rows are stored in the order of their reading even if a caller leaves.
        let (members, mut texts) = (self.members.clone(), self.texts.clone().lock_owned().await);
        compute(move || {
            texts.most_bytes = TEXT_BYTES + members.count() * TEXT_BYTES_A_NODE;
            for row in rows {
                let name = NodeName::try_from(row.name()?)?;
                if row.record.is_none() {
                    members.remove(name.as_str());
                    continue;
                }
                let known = members.get(name.as_str());
                let earlier = known.as_ref().and_then(|it| it.outline.as_ref());
                let mut outline = Outline::of(&row, earlier.filter(|_| !with_facts), &mut texts);
                if let Some((outline, earlier)) = outline.as_mut().zip(earlier) {
                    outline.succeed(earlier);
                }
                members.put(Member { name, outline });
            }
            Ok(())
        })
        .await?
    }

    pub async fn sweep(&self) -> Result<()> {
        let mut texts = self.texts.clone().lock_owned().await;
        compute(move || texts.sweep()).await
    }
}
