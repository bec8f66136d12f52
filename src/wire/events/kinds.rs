//! Every kind of event, with what it records.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{EventDetail, Pruned, Retention};
use crate::engine::answer::Difference;
use crate::engine::cause::FactChange;
use crate::engine::holds::Hold;
use crate::engine::names::{EnvName, NodeName, PartName};
use crate::engine::node::{Assignment, Machine, Node, Pin, Tool};
use crate::engine::overrides::{Freeze, Overrides, ScheduledPin};
use crate::engine::runs::Run;
use crate::engine::status::Source;
use crate::wire::access::{Role, Scope};
use crate::wire::code::CodeChange;
use crate::wire::rollouts::{RolloutRecord, RolloutShare};
use crate::wire::sso::SsoGrant;
use crate::wire::webhooks::Subscription;

macro_rules! events {
    ($($topic:literal: $($kind:ident($data:ty) = $name:literal),+;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum EventKind { $($($kind),+),+ }

        /// What happened. Its fields are those of [`EventDetail`] that the kind has.
        #[derive(Serialize)]
        #[serde(untagged)]
        pub(crate) enum EventData { $($($kind($data)),+),+ }

        impl EventKind {
            /// The kinds by topic, as filters offer them.
            pub const TOPICS: &[(&str, &[Self])] = &[$(($topic, &[$(Self::$kind),+])),+];

            pub fn as_str(self) -> &'static str {
                match self { $($(Self::$kind => $name),+),+ }
            }
        }

        impl EventData {
            pub fn kind(&self) -> EventKind {
                match self { $($(Self::$kind(_) => EventKind::$kind),+),+ }
            }
        }
    };
}

events! {
    "Moves": NodeMoved(NewAnswer) = "node.moved";
    "Changed answers": NodeChanged(NewAnswer) = "node.changed";
    "Pins":
        PinSet(Replaced<PinRecord>) = "pin.set",
        PinRemoved(Replaced<PinRecord>) = "pin.removed",
        PinExpired(Replaced<PinRecord>) = "pin.expired",
        PinScheduled(Replaced<ScheduledPin>) = "pin.scheduled",
        PinCancelled(Replaced<ScheduledPin>) = "pin.cancelled";
    "Freezes":
        FreezeSet(Replaced<Freeze>) = "freeze.set",
        FreezeRemoved(Replaced<Freeze>) = "freeze.removed",
        FreezeExpired(Replaced<Freeze>) = "freeze.expired";
    "Assignments":
        AssignmentSet(Replaced<Assignment>) = "assignment.set",
        AssignmentRemoved(Replaced<Assignment>) = "assignment.removed";
    "Holds":
        NodeHeld(HoldChange) = "node.held",
        NodeReleased(HoldChange) = "node.released";
    "Runs":
        NodeFailing(RunChange) = "node.failing",
        NodeRecovered(RunChange) = "node.recovered",
        NodeFlipping(RunChange) = "node.flipping",
        NodeStrayed(RunChange) = "node.strayed";
    "Policy": PolicyApplied(Replaced<Version>) = "policy.applied";
    "Roll-outs":
        RolloutStarted(RolloutChange) = "rollout.started",
        RolloutAdvanced(RolloutChange) = "rollout.advanced",
        RolloutCompleted(RolloutChange) = "rollout.completed",
        RolloutPaused(RolloutChange) = "rollout.paused",
        RolloutHalted(RolloutChange) = "rollout.halted",
        RolloutRolledBack(RolloutChange) = "rollout.rolled_back",
        RolloutResumed(RolloutChange) = "rollout.resumed",
        RolloutRestarted(RolloutChange) = "rollout.restarted";
    "Environment lists":
        EnvironmentsSynced(ListChange) = "environments.synced",
        CodeSynced(Replaced<CodeChange>) = "environments.code_synced";
    "Access":
        TokenCreated(Replaced<Rights>) = "token.created",
        TokenRotated(Replaced<Rights>) = "token.rotated",
        TokenRevoked(Replaced<Rights>) = "token.revoked",
        CertificateGranted(Replaced<Rights>) = "certificate.granted",
        CertificateRevoked(Replaced<Rights>) = "certificate.revoked",
        SsoGranted(Replaced<SsoGrant>) = "sso.granted",
        SsoRevoked(Replaced<SsoGrant>) = "sso.revoked",
        SignedIn(Replaced<Login>) = "sso.signed_in",
        SignedOut(Replaced<Login>) = "sso.signed_out";
    "Refusals":
        WriteRefused(Replaced<Attempt>) = "refused.write",
        SignInFailed(Replaced<Attempt>) = "refused.sign_in",
        MoreRefused(Replaced<LeftOut>) = "refused.more";
    "Webhooks":
        WebhookAdded(Replaced<Subscription>) = "webhook.added",
        WebhookRemoved(Replaced<Subscription>) = "webhook.removed";
    "Salt":
        SaltCreating(Replaced<Cloud>) = "salt.creating",
        SaltCreated(Replaced<Cloud>) = "salt.created",
        SaltDestroying(Replaced<Cloud>) = "salt.destroying",
        SaltDestroyed(Replaced<Cloud>) = "salt.destroyed",
        SaltStarted(Replaced<Cloud>) = "salt.started",
        SaltKeyAccepted(Replaced<Cloud>) = "salt.key_accepted",
        SaltKeyRejected(Replaced<Cloud>) = "salt.key_rejected",
        SaltKeyDeleted(Replaced<Cloud>) = "salt.key_deleted";
    "Other":
        NodeForgotten(Box<Replaced<Lost>>) = "node.forgotten",
        NodeRenamed(Replaced<Named>) = "node.renamed",
        NodeReturned(Replaced<Machine>) = "node.returned",
        FactsImported(Replaced<FactBatch>) = "facts.imported",
        EventsPruned(Replaced<Pruned>) = "events.pruned",
        RetentionSet(Replaced<Retention>) = "events.retention_set";
}

impl EventKind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::TOPICS.iter().flat_map(|(_, kinds)| *kinds).copied()
    }

    /// Nothing for a kind from a later release.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.as_str() == name)
    }

    /// The part before the dot.
    pub fn family(self) -> &'static str {
        self.as_str().split('.').next().unwrap_or_default()
    }
}

impl EventData {
    pub fn detail(&self) -> serde_json::Result<EventDetail> {
        // By way of text, which keeps the digits of every number.
        serde_json::from_str(&serde_json::to_string(self)?)
    }
}

#[derive(Serialize)]
pub(crate) struct Replaced<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

pub(crate) fn replaced<T>(before: Option<T>, after: Option<T>) -> Replaced<T> {
    Replaced { before, after }
}

/// A pin with all its terms.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct PinRecord {
    #[serde(flatten)]
    pub pin: Pin,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub until_deleted: bool,
}

impl PinRecord {
    pub fn of(node: &Node) -> Option<Self> {
        Some(Self {
            pin: node.pin.clone()?,
            until_deleted: node.overrides.until_deleted,
        })
    }
}

#[derive(Serialize)]
pub(crate) struct NewAnswer {
    pub cause: String,
    pub caused_at: DateTime<Utc>,
    pub caused_by_version: Option<i64>,
    pub tool: Tool,
    pub source: Source,
    pub group: Option<String>,
    pub served_to: String,
    pub facts: Vec<FactChange>,
    pub changes: Vec<Difference>,
}

#[derive(Default, Serialize)]
pub(crate) struct HoldChange {
    pub before: Option<Hold>,
    pub after: Option<Hold>,
    /// Absent when a person released the node.
    pub cause: Option<String>,
    pub facts: Vec<FactChange>,
}

#[derive(Serialize)]
pub(crate) struct RunChange {
    pub tool: Tool,
    /// The change that a failure is blamed on.
    pub cause: Option<String>,
    pub caused_at: Option<DateTime<Utc>>,
    /// Without its `error`.
    pub after: Run,
}

#[derive(Serialize)]
pub(crate) struct RolloutChange {
    pub group: String,
    pub before: Option<RolloutShare>,
    pub after: RolloutRecord,
}

#[derive(Serialize)]
pub(crate) struct Version {
    pub version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<PartName>,
}

#[derive(Serialize)]
pub(crate) struct ListChange {
    pub tool: Tool,
    pub before: Option<BTreeSet<EnvName>>,
    pub after: Option<BTreeSet<EnvName>>,
}

#[derive(Serialize)]
pub(crate) struct Rights {
    pub name: String,
    pub role: Role,
    pub scope: Option<Scope>,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub person: String,
}

/// A request that was refused.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub method: String,
    pub path: String,
    pub address: String,
    pub refusal: String,
}

/// Refusals that have no event of their own.
#[derive(Serialize, Deserialize)]
pub(crate) struct LeftOut {
    pub count: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Named {
    pub name: NodeName,
}

/// Where salt-cloud made the machine.
#[derive(Clone, Serialize)]
pub(crate) struct Cloud {
    pub provider: Option<String>,
    pub profile: Option<String>,
    pub driver: Option<String>,
}

/// What people had chosen for a node that is forgotten.
#[derive(Serialize)]
pub(crate) struct Lost {
    pub pin: Option<Pin>,
    #[serde(flatten)]
    pub overrides: Overrides,
    pub assignment: Option<Assignment>,
}

#[derive(Serialize)]
pub(crate) struct FactBatch {
    pub origin: Option<String>,
    pub nodes: Vec<NodeName>,
}
