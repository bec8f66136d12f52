//! All SQL. A [`Store`] hands out [`Connection`]s, whose methods are the queries.

mod access;
mod answers;
mod change_log;
mod code;
mod commit;
mod connect;
mod connection;
mod environments;
mod error;
mod events;
mod feed;
mod health;
mod jobs;
mod nodes;
mod policy;
mod pools;
mod pruning;
mod rollouts;
mod runs;
mod survey;
mod transfer;
mod upgrades;
mod webhooks;

pub use access::{CredentialKind, SecretKind, StoredCredential};
pub(crate) use access::{LoginKind, Person, RotatedToken};
pub(crate) use change_log::{LogCursor, LoggedNode};
pub use commit::{Batch, NewEvent};
pub(crate) use connect::schema::latest_version;
pub(crate) use connect::{Target, authorities_file};
pub(crate) use connection::Connection;
pub use connection::Lock;
pub use error::{Error, Result};
pub use events::EventQuery;
pub(crate) use events::{Bounds, Direction, FormerName};
pub(crate) use feed::FeedState;
pub use feed::{ChangedNode, FeedCursor, Head};
pub use nodes::{CheckIn, Cohort, MoveCount, NodeRow, Projection, StoredNode, Trouble};
pub(crate) use nodes::{NodeView, PART_BYTES, RoutineReport, Split, record};
pub use policy::{NewPolicy, StoredPolicy};
pub(crate) use pools::Pool;
pub use pools::Store;
pub(crate) use pruning::Pruning;
pub(crate) use rollouts::RolloutStep;
pub(crate) use runs::RunContext;
pub use survey::{Contents, Survey, survey};
pub(crate) use survey::{Inventory, inventory, is_ours};
pub(crate) use transfer::decode_choices;
pub(crate) use webhooks::StoredWebhook;
// Paths of the first release.
#[doc(hidden)]
pub use {connection::Connection as Session, nodes::LockedNode, pools::Pool as Lane};
