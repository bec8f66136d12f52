//! Changes to any number of nodes, all or nothing.

use std::collections::BTreeMap;

use super::edit::NodeEdit;
use super::rules::Current;
use super::{Caller, Error, ErrorKind, Operate, Permit, Result, Service};
use crate::engine::answer::differences;
use crate::engine::cause::Signature;
use crate::engine::names::NodeName;
use crate::engine::node::Node;
use crate::engine::status::Source;
use crate::store::{Batch, Lane, Lock, Session, StoredNode};
use crate::wire::changes::{Action, ChangeReport, ChangeRequest, MAX_NODES_A_CHANGE, NodeChange};

pub(super) const NODES_AT_ONCE: usize = 200;
const REFUSALS_SHOWN: usize = 100;

/// The actions for each node, in order.
type Work<'a> = BTreeMap<NodeName, Vec<&'a Action>>;

/// What the steps of one change share.
struct Changing<'a> {
    caller: &'a Caller,
    current: &'a Current,
    by: Signature,
    allow_new: bool,
    replace: bool,
}

/// The lock for changing this many nodes.
pub(super) fn lock_for(nodes: usize) -> Lock {
    if nodes > 1 { Lock::Nodes } else { Lock::Node }
}

/// One error for all the nodes refused, with a line for each.
pub(super) fn combine(refusals: Vec<(NodeName, Error)>) -> Result<()> {
    let Some((_, first)) = refusals.first() else {
        return Ok(());
    };
    if refusals.len() > 1
        && refusals
            .iter()
            .all(|(_, error)| error.detail == first.detail && error.kind == ErrorKind::Invalid)
    {
        return Err(first.clone());
    }
    let line = |(name, error): &(NodeName, Error)| {
        if error.detail.contains(&format!("`{name}`")) {
            error.detail.clone()
        } else {
            format!("`{name}`: {}", error.detail)
        }
    };
    let mut lines: Vec<String> = refusals.iter().take(REFUSALS_SHOWN).map(line).collect();
    lines.extend(
        (refusals.len() > REFUSALS_SHOWN)
            .then(|| format!("and {} more", refusals.len() - REFUSALS_SHOWN)),
    );
    Err(Error {
        detail: lines.join("\n"),
        ..first.clone()
    })
}

impl Service {
    /// Does as it is told to one node, without the guards against slips.
    pub async fn change_node(
        &self,
        permit: &Permit<Operate>,
        name: &str,
        action: Action,
        reason: Option<String>,
    ) -> Result<NodeChange> {
        let name: NodeName = name.parse()?;
        let request = ChangeRequest {
            action: Some(action),
            names: vec![name.clone()],
            reason,
            allow_new: true,
            replace: true,
            ..ChangeRequest::default()
        };
        self.change_nodes(permit, request)
            .await?
            .items
            .pop()
            .ok_or_else(|| Error::unknown_node(&name))
    }

    pub async fn change_nodes(
        &self,
        permit: &Permit<Operate>,
        request: ChangeRequest,
    ) -> Result<ChangeReport> {
        let by = permit.sign(request.reason.clone())?;
        let work = self.work_of(permit, &request).await?;
        let lock = lock_for(work.len());
        let mut session = self.store.begin(Lane::Administration, lock).await?;
        let (current, now) = self.locked_rules(&mut session).await?;
        let changing = Changing {
            caller: permit,
            current: &current,
            by: Signature { at: now, ..by },
            allow_new: request.allow_new,
            replace: request.replace,
        };
        let mut batch = Batch::default();
        let items = changing.run(&mut session, &work, &mut batch).await?;
        if !request.dry_run && items.iter().any(|item| item.changed) {
            self.publish(session, &batch).await?;
        }
        Ok(ChangeReport {
            dry_run: request.dry_run,
            items,
        })
    }

    async fn work_of<'a>(&self, caller: &Caller, request: &'a ChangeRequest) -> Result<Work<'a>> {
        let mut work = Work::new();
        let chooses_nodes = !request.names.is_empty() || request.query.is_some();
        match &request.action {
            Some(action) if chooses_nodes => {
                let mut names = request.names.clone();
                if let Some(query) = &request.query {
                    names.extend(
                        self.matching_names(caller, query, MAX_NODES_A_CHANGE + 1)
                            .await?,
                    );
                }
                work.extend(names.into_iter().map(|name| (name, vec![action])));
            }
            None if !chooses_nodes && !request.each.is_empty() => {}
            _ => {
                return Err(Error::invalid(
                    "give `action` with `names` or `query`, or give `each`",
                ));
            }
        }
        for step in &request.each {
            work.entry(step.name.clone())
                .or_default()
                .push(&step.action);
        }
        if work.len() > MAX_NODES_A_CHANGE {
            return Err(Error::new(
                ErrorKind::TooLarge,
                "the change covers more than the limit of 100,000 nodes",
            ));
        }
        let refusal = |(name, actions): (&NodeName, &Vec<&Action>)| {
            let check = |action: &&Action| caller.check_action(name, action).err();
            let error = actions.iter().find_map(check)?;
            Some((name.clone(), error))
        };
        combine(work.iter().filter_map(refusal).collect())?;
        Ok(work)
    }
}

impl Changing<'_> {
    /// Does the work into `batch`, or refuses it with every node's reason.
    async fn run(
        &self,
        session: &mut Session,
        work: &Work<'_>,
        batch: &mut Batch,
    ) -> Result<Vec<NodeChange>> {
        let names: Vec<NodeName> = work.keys().cloned().collect();
        let (mut items, mut refusals, mut forgotten) = (Vec::new(), Vec::new(), Vec::new());
        for chunk in names.chunks(NODES_AT_ONCE) {
            for stored in session.lock_nodes(chunk, &self.current.projection).await? {
                let name = stored.state.name.clone();
                let actions = work.get(&name).map(Vec::as_slice).unwrap_or_default();
                let refusal = if stored.exists {
                    None
                } else {
                    self.refusal_of_unknown(session, &name, actions).await?
                };
                match refusal.map_or_else(|| self.change(stored, actions, batch), Err) {
                    Ok(item) => items.push(item),
                    Err(error) => refusals.push((name.clone(), error)),
                }
                forgotten.extend(actions.contains(&&Action::Forget).then_some(name));
                tokio::task::consume_budget().await;
            }
        }
        combine(refusals)?;
        if !forgotten.is_empty() {
            session.delete_facts(&forgotten).await?;
        }
        Ok(items)
    }

    async fn refusal_of_unknown(
        &self,
        session: &mut Session,
        name: &NodeName,
        actions: &[&Action],
    ) -> Result<Option<Error>> {
        let creates = matches!(
            actions.first(),
            Some(Action::Pin(_) | Action::Assign(_) | Action::Patch(_) | Action::Adopt(_))
        );
        if creates && self.allow_new {
            return Ok(None);
        }
        let longer: Vec<String> = session
            .longer_names(name)
            .await?
            .iter()
            .map(|known| format!("`{known}`"))
            .collect();
        let guess = format!(
            "no node is named `{name}`; did you mean {}?",
            longer.join(" or ")
        );
        Ok(match (creates, longer.is_empty()) {
            (true, true) => None,
            (true, false) => Some(
                Error::new(ErrorKind::Conflict, guess)
                    .remedy("if it really is a new node, add `--allow-new`"),
            ),
            (false, true) => Some(Error::unknown_node(name)),
            (false, false) => Some(Error::new(ErrorKind::NotFound, guess)),
        })
    }

    fn change(
        &self,
        stored: StoredNode,
        actions: &[&Action],
        batch: &mut Batch,
    ) -> Result<NodeChange> {
        let rules = &self.current.rules;
        let mut edit = NodeEdit::open(rules, stored.state, self.by.at, batch)?;
        let tool = edit.state.node.main_tool();
        let (start, before) = (edit.state.clone(), edit.decide(tool));
        let forgets = actions.contains(&&Action::Forget);
        if forgets && actions.len() > 1 {
            return Err(Error::invalid(
                "`forget` cannot be combined with another action on the same node",
            ));
        }
        for action in actions {
            let snapshot = edit.snapshot();
            edit.perform(action, &self.by, self.replace)?;
            self.caller.check_effect(&snapshot, &edit)?;
        }
        let after = edit.decide(tool);
        let mut changes = Vec::new();
        if start.node.assignment != edit.state.node.assignment && !forgets {
            changes = differences(
                &rules.answer(&start.subject(), &before),
                &rules.answer(&edit.state.subject(), &after),
            );
            changes
                .iter_mut()
                .for_each(|change| change.redact(self.caller.hidden(self.current)));
        }
        let pin = edit.state.node.pin.clone();
        let item = NodeChange {
            name: start.name,
            changed: forgets || start.node != edit.state.node,
            known: stored.exists,
            before: before.winner,
            // The end of a pin also ends a hold.
            fallback: after
                .overridden
                .into_iter()
                .find(|next| next.source != Source::Hold)
                .filter(|_| pin.is_some()),
            after: after.winner,
            pin,
            changes,
        };
        if forgets {
            edit.batch.save(&item.name, None::<&Node>)?;
        } else if edit.concerns_replicas {
            edit.save()?;
        }
        Ok(item)
    }
}
