//! The methods of `Service`, which have since become functions.

use chrono::TimeDelta;
use tokio_util::sync::CancellationToken;

use crate::engine::names::{NodeName, Title};
use crate::engine::node::Tool;
use crate::kernel::{IncomingFacts, Kernel, upkeep};
use crate::service::access::{authenticate, credentials, sessions};
use crate::service::nodes::{changes, classify, history, overview, salt, search, show, uploads};
use crate::service::policy::{apply, plan, versions};
use crate::service::transfer::{answers, facts, restore};
use crate::service::{environments, events, monitoring, *};
use crate::wire::access::{Credential, Grant};
use crate::wire::changes::{Action, ChangeReport, ChangeRequest, NodeChange};
use crate::wire::environments::*;
use crate::wire::events::*;
use crate::wire::nodes::classify::{Checks, ReportOutcome, SaltEvent};
use crate::wire::nodes::*;
use crate::wire::policy::*;
use crate::wire::transfer::*;
use crate::wire::{Page, Paging};

/// `method(arguments) -> Reply = function;`, with `, convert` where the function's reply has another type.
/// A function that takes a permit needs no kernel.
macro_rules! forward {
    (@call $kernel:ident, $function:path, permit $permit:ident $(, $_:ident $name:ident)*) => { $function($permit $(, $name)*) };
    (@call $kernel:ident, $function:path, $($_:ident $name:ident),*) => { $function($kernel $(, $name)*) };
    ($($method:ident($($name:ident: $type:ty),*) -> $reply:ty = $function:path $(, $convert:expr)?;)+) => {
        #[doc(hidden)]
        impl Kernel {$(
            pub async fn $method(&self, $($name: $type),*) -> Result<$reply> {
                forward!(@call self, $function, $($name $name),*).await$(.map($convert))?
            }
        )+}
    };
}

forward! {
    authenticate(presented: Presented<'_>) -> Caller = authenticate::authenticate;
    bootstrap_admin(supplied: Option<&str>) -> Option<String> = credentials::bootstrap_admin;
    recover_admin(name: &Title) -> String = credentials::recover_admin;
    grant(permit: &Permit<Administer>, kind: CredentialKind, grant: Grant) -> Credential = credentials::grant, Redacted::into_inner;
    revoke(permit: &Permit<Administer>, kind: CredentialKind, name: &str, reason: Option<String>) -> () = credentials::revoke;
    credentials(permit: &Permit<Administer>, kind: CredentialKind, paging: &Paging) -> Page<Credential> = credentials::list, Redacted::into_inner;
    sign_in(permit: &Permit<Read>) -> String = sessions::sign_in;
    issue_ticket(permit: &Permit<Read>) -> String = sessions::issue_ticket;
    redeem_ticket(secret: &str) -> Caller = sessions::redeem_ticket;
    resume_session(secret: &str) -> Caller = sessions::resume_session;
    sign_out(secret: &str) -> () = sessions::sign_out;
    classify(permit: &Permit<Ask>, question: Question<'_>) -> Reply = classify::classify;
    last_answer(permit: &Permit<Ask>, id: &str) -> Reply = classify::last_answer;
    checks(permit: &Permit<Ask>, name: &str) -> Checks = show::checks;
    take_salt_event(permit: &Permit<Ask>, event: SaltEvent) -> bool = salt::take_event;
    take_upload(permit: &Permit<Ask>, name: &NodeName, report: IncomingFacts) -> ReportOutcome = uploads::take_upload;
    node(permit: &Permit<Read>, name: &str) -> NodeDetail = show::node, Redacted::into_inner;
    facts(permit: &Permit<Read>, name: &str) -> Facts = nodes::facts::as_trees, Redacted::into_inner;
    explain(permit: &Permit<Read>, name: &str, tool: Option<Tool>) -> Explanation = show::explain, Redacted::into_inner;
    history(permit: &Permit<Read>, name: &str, filter: &HistoryFilter) -> Page<HistoryEntry> = history::history, Redacted::into_inner;
    search(permit: &Permit<Read>, search: &Search) -> Page<NodeSummary> = search::search, Redacted::into_inner;
    count(permit: &Permit<Read>, counting: &Counting) -> Counts = search::count, Redacted::into_inner;
    overview(permit: &Permit<Read>) -> Overview = overview::overview, Redacted::into_inner;
    moves(permit: &Permit<Read>, step: TimeDelta, steps: u16) -> Moves = overview::moves, Redacted::into_inner;
    has_more_nodes_than(permit: &Permit<Read>, count: usize) -> bool = overview::has_more_nodes_than;
    policy_version(permit: &Permit<Read>) -> i64 = versions::version_in_force;
    policy(permit: &Permit<Read>, version: Option<i64>, as_json: bool) -> PolicyText = versions::show, Redacted::into_inner;
    policy_history(permit: &Permit<Read>, paging: &Paging) -> Page<PolicyVersion> = versions::history, Redacted::into_inner;
    plan(permit: &Permit<Read>, proposal: Proposal, list: Option<usize>) -> Plan = plan::plan, Redacted::into_inner;
    apply_policy(permit: &Permit<Deploy>, proposal: Proposal, expected: Option<i64>, reason: Option<String>) -> Applied = apply::apply, Redacted::into_inner;
    environments(permit: &Permit<Read>, paging: &Paging) -> Page<Environment> = environments::lists::list, Redacted::into_inner;
    sync_environments(permit: &Permit<Deploy>, tool: Tool, request: EnvironmentList) -> EnvironmentSync = environments::lists::sync, Redacted::into_inner;
    clear_environments(permit: &Permit<Deploy>, tool: Tool, reason: Option<String>) -> () = environments::lists::clear;
    events(permit: &Permit<Read>, filter: &EventFilter) -> Page<Event> = events::list, Redacted::into_inner;
    prune_events(permit: &Permit<Administer>, request: Prune) -> Pruned = events::prune, Redacted::into_inner;
    answers(permit: &Permit<Administer>, names: Vec<NodeName>) -> Answers = answers::answers, Redacted::into_inner;
    import_facts(permit: &Permit<Administer>, reports: Vec<Result<facts::NamedFacts>>, options: FactImportOptions) -> FactImport = facts::import, Redacted::into_inner;
    import_policy(permit: &Permit<Administer>, import: PolicyImport) -> Restored = restore::import_policy, Redacted::into_inner;
    restore(permit: &Permit<Administer>, export: Export, options: RestoreOptions) -> Restored = restore::restore, Redacted::into_inner;
    metrics_text(permit: &Permit<Monitor>) -> String = monitoring::metrics, |text| text.into_inner().0;
}

/// Today's requests have more fields, and read the first release's JSON.
fn as_current<T: serde::de::DeserializeOwned>(request: &impl serde::Serialize) -> Result<T> {
    let json = serde_json::to_string(request).map_err(Error::internal)?;
    serde_json::from_str(&json).map_err(Error::invalid)
}

#[doc(hidden)]
impl Kernel {
    pub async fn run(&self, shutdown: CancellationToken) {
        upkeep::run(self, shutdown).await;
    }

    pub async fn change_node(
        &self,
        permit: &Permit<Operate>,
        name: &str,
        action: Action,
        reason: Option<String>,
    ) -> Result<NodeChange> {
        let change = changes::change_node(permit, name, as_current(&action)?, reason);
        change.await.map(Redacted::into_inner)
    }

    pub async fn change_nodes(
        &self,
        permit: &Permit<Operate>,
        request: ChangeRequest,
    ) -> Result<ChangeReport> {
        let change = changes::change_nodes(permit, as_current(&request)?);
        change.await.map(Redacted::into_inner)
    }

    pub async fn export(&self, permit: &Permit<Administer>) -> Result<Export> {
        let json = transfer::export::export(permit, false).await?.concat();
        serde_json::from_slice(&json).map_err(Error::internal)
    }
}

impl std::panic::UnwindSafe for Caller {}
impl std::panic::RefUnwindSafe for Caller {}
