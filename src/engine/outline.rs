//! What a pass over the fleet needs of a node, in a form that most nodes share.
//!
//! An outline is a record without what no such pass reads, and with zeros for its *particulars*: the times and hashes
//! that differ from node to node. Each `swap_particulars` serves both to take those out and to put them back.

use chrono::{DateTime, Utc};

use super::node::{Node, Tool};

/// Takes a particular, and gives what is to stand in its place.
pub(crate) trait Swap: FnMut(i64) -> i64 {
    fn time(&mut self, time: &mut DateTime<Utc>) {
        *time = DateTime::from_timestamp_micros(self(time.timestamp_micros())).unwrap_or_default();
    }
}

impl<F: FnMut(i64) -> i64> Swap for F {}

impl Node {
    /// Drops what only explanations and transactions read.
    pub(crate) fn reduce_to_outline(&mut self) {
        self.minion_id = None;
        self.course.take_if(|course| course.hold.is_none());
        if let Some(by) = &mut self.assigned_by {
            (by.at, by.reason) = (DateTime::UNIX_EPOCH, None);
        }
        for tool in Tool::BOTH {
            let contact = &mut self.contact[tool];
            (contact.moved_by, contact.changed_by) = (None, None);
            contact.report.iter_mut().for_each(|it| it.timestamp = None);
        }
    }

    pub(crate) fn swap_particulars(&mut self, swap: &mut impl Swap) {
        self.seen_at.iter_mut().for_each(|it| swap.time(it));
        for tool in Tool::BOTH {
            let contact = &mut self.contact[tool];
            if let Some(report) = &mut contact.report {
                swap.time(&mut report.gathered_at);
            }
            if let Some(served) = &mut contact.served {
                for half in served.answer.0.as_chunks_mut().0 {
                    *half = swap(i64::from_ne_bytes(*half)).to_ne_bytes();
                }
                served.groups = swap(served.groups.cast_signed()).cast_unsigned();
            }
        }
        for admission in self.admissions.values_mut().flatten() {
            swap.time(&mut admission.first);
            swap.time(&mut admission.since);
        }
    }
}
