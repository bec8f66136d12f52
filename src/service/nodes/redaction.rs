//! Where replies about nodes hold sensitive values.

use crate::engine::redact::Sensitive;
use crate::service::{Moves, NoSecrets, Overview, Redact};
use crate::wire::nodes::changes::ChangeReport;
use crate::wire::nodes::{Explanation, HistoryEntry, NodeDetail, NodeSummary};

impl Redact for ChangeReport {
    fn redact(&mut self, hidden: &Sensitive) {
        let changes = self.items.iter_mut().flat_map(|item| &mut item.changes);
        changes.for_each(|change| change.redact(hidden));
    }
}

impl NoSecrets for Overview {}
impl NoSecrets for Moves {}

impl Redact for NodeDetail {
    fn redact(&mut self, hidden: &Sensitive) {
        for (path, values) in self.hold.iter_mut().flat_map(|hold| &mut hold.facts) {
            values
                .values_mut()
                .for_each(|value| hidden.hide_at_text(path, value));
        }
        let Some(assignment) = &mut self.assignment else {
            return;
        };
        for (name, data) in &mut assignment.labels {
            hidden.hide_label(name.as_str(), &mut data.0);
        }
        for (name, data) in &mut assignment.parameters {
            hidden.hide_parameter(name.as_str(), &mut data.0);
        }
        for (key, data) in &mut assignment.data {
            hidden.hide_data(key.as_str(), &mut data.0);
        }
        for (class, parameters) in &mut assignment.classes.0 {
            for (name, data) in parameters {
                hidden.hide_class_parameter(class.as_str(), name.as_str(), &mut data.0);
            }
        }
    }
}

/// `Rules::explain` has already redacted `rules` and `origins`.
impl Redact for Explanation {
    fn redact(&mut self, hidden: &Sensitive) {
        self.node.redact(hidden);
        hidden.hide_content(&mut self.answer);
    }
}

impl Redact for HistoryEntry {
    fn redact(&mut self, hidden: &Sensitive) {
        hidden.hide_changes(&mut self.placement.cause.facts);
        hidden.hide_changes(&mut self.placement.placed_by.facts);
        self.answer
            .iter_mut()
            .for_each(|it| hidden.hide_content(it));
    }
}

/// `Query` has already redacted `values`.
impl Redact for NodeSummary {
    fn redact(&mut self, hidden: &Sensitive) {
        self.placed_by
            .iter_mut()
            .for_each(|cause| hidden.hide_changes(&mut cause.facts));
    }
}
