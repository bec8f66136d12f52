//! One node's turn in a scan.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::engine::names::NodeName;
use crate::engine::node::{PerTool, Tool, living_status};
use crate::engine::status::Status;
use crate::kernel::check_ins::CheckIns;
use crate::kernel::roster::{Member, Opener, Verdicts};
use crate::kernel::{ActiveRules, Error, Result, compute};
use crate::store::{NodeRow, NodeView, Projection, Split};

/// A node, or the name of one whose record this release cannot read.
pub(crate) type Scanned = std::result::Result<NodeView, NodeName>;

pub(super) fn decode(row: &NodeRow, projection: &Projection) -> Result<Scanned> {
    Ok(match row.view(projection) {
        Ok(view) => Ok(view),
        Err(_) => Err(row.name()?.try_into()?),
    })
}

pub(super) struct Surroundings {
    pub rules: Arc<ActiveRules>,
    pub projection: Projection,
    pub check_ins: CheckIns,
    pub now: DateTime<Utc>,
}

/// How the roster's nodes are opened and sorted into cohorts.
pub(super) struct FromRoster {
    pub split: Split,
    pub has_cohorts: bool,
    pub verdicts: Option<Arc<Verdicts>>,
}

pub(super) enum Item {
    Row(NodeName, Box<NodeRow>),
    /// With its fetched pieces.
    Member(Arc<Member>, PerTool<Vec<Option<String>>>),
}

impl Item {
    /// Nothing for a node that does not exist.
    pub fn of_row(row: NodeRow) -> Option<Result<Self>> {
        row.record.as_ref()?;
        let name = || Ok::<_, Error>(row.name()?.try_into()?);
        Some(name().map(|name| Self::Row(name, row.into())))
    }
}

/// The shapes of the record and the runs, the status, and the verdict.
pub(super) type CohortKey = ((usize, usize), Status, Option<u32>);

pub(crate) struct Seat<'a> {
    item: &'a Item,
    surroundings: &'a Surroundings,
    roster: Option<&'a FromRoster>,
    opener: &'a mut Opener,
    /// Once it has been opened: whether a pin or a freeze was due to begin or end.
    pub(super) was_due: bool,
}

impl<'a> Seat<'a> {
    pub fn name(&self) -> &'a NodeName {
        match self.item {
            Item::Row(name, _) => name,
            Item::Member(member, _) => &member.name,
        }
    }

    /// The node, in the state that a check-in would find.
    pub fn open(&mut self) -> Result<Scanned> {
        let Surroundings {
            rules,
            projection,
            check_ins,
            now,
        } = self.surroundings;
        let mut node = match self.item {
            Item::Row(_, row) => decode(row, projection)?,
            Item::Member(member, fetched) => {
                let (outline, roster) = (member.outline.as_ref().zip(self.roster))
                    .ok_or_else(|| Error::internal("a node without an outline was not read"))?;
                let [puppet, salt] = Tool::BOTH.map(|tool| fetched[tool].as_slice());
                let opening = self.opener.open(
                    (&member.name, outline),
                    &roster.split,
                    PerTool { puppet, salt },
                );
                opening.map_err(|_| member.name.clone())
            }
        };
        if let Ok(NodeView { stored, .. }) = &mut node {
            if projection.has_runs {
                check_ins.overlay(stored);
            }
            self.was_due = rules.catch_up(&mut stored.state, *now);
        }
        Ok(node)
    }

    /// The key stays its cohort's for as long as the member is held.
    pub(super) fn cohort(&self) -> Option<(CohortKey, &'a Arc<Member>)> {
        let (Item::Member(member, _), Some(roster)) = (self.item, self.roster) else {
            return None;
        };
        let outline = member.outline.as_ref().filter(|_| roster.has_cohorts)?;
        let status = living_status(outline.last_seen, self.surroundings.now);
        if status != Status::Active && self.surroundings.check_ins.has_unsaved(&member.name) {
            return None;
        }
        let verdict = match &roster.verdicts {
            Some(verdicts) => Some(verdicts.number_of(member)?),
            None => None,
        };
        Some(((outline.shape(), status, verdict), member))
    }
}

type Visit<T> = Box<dyn FnMut(&mut T, Seat<'_>) -> Result<bool> + Send>;

pub(super) struct Visitor<T> {
    pub sum: T,
    pub surroundings: Arc<Surroundings>,
    pub roster: Option<Arc<FromRoster>>,
    pub is_done: bool,
    visit: Visit<T>,
    opener: Opener,
}

impl<T: Send + 'static> Visitor<T> {
    pub fn new(
        surroundings: Surroundings,
        sum: T,
        visit: impl FnMut(&mut T, Seat<'_>) -> Result<bool> + Send + 'static,
    ) -> Self {
        Self {
            sum,
            surroundings: surroundings.into(),
            roster: None,
            is_done: false,
            visit: Box::new(visit),
            opener: Opener::default(),
        }
    }

    pub async fn visit(mut self, items: Vec<Item>) -> Result<Self> {
        compute(move || {
            for item in items {
                let seat = Seat {
                    item: &item,
                    surroundings: &self.surroundings,
                    roster: self.roster.as_deref(),
                    opener: &mut self.opener,
                    was_due: false,
                };
                self.is_done = self.is_done || !(self.visit)(&mut self.sum, seat)?;
            }
            Ok(self)
        })
        .await?
    }
}
