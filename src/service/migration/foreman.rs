//! The facts that Foreman's `node.rb` uploads. The answer is served by the request that follows, if one does.

use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::engine::transitions::Gathering;
use crate::service::edit::NodeEdit;
use crate::service::reports::Clock;
use crate::service::{Ask, Caller, Permit, Report, Result, Service};
use crate::store::{Batch, Lane, Lock};
use crate::wire::reports::ReportOutcome;

impl Service {
    pub async fn take_upload(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        report: Report,
    ) -> Result<ReportOutcome> {
        let outcome = self.store_upload(permit, name, &report).await?;
        self.metrics.reported(outcome.as_str());
        Ok(outcome)
    }

    async fn store_upload(
        &self,
        caller: &Caller,
        name: &NodeName,
        report: &Report,
    ) -> Result<ReportOutcome> {
        let tool = Tool::Puppet;
        let Some(json) = &report.values else {
            return Ok(ReportOutcome::Empty);
        };
        let mut session = self.store.begin(Lane::Classification, Lock::Node).await?;
        let (current, _) = self.locked_rules(&mut session).await?;
        let now = session.lock_node(name).await?.now;
        let stored = session.node(name, &current.projection).await?;
        let arrived = caller.now();
        let outcome = report.judge(&stored, tool, Clock { arrived, now });
        if outcome != ReportOutcome::Stored {
            return Ok(outcome);
        }
        let (_, values) = session
            .replace_facts(name, tool, json.get(), &current.projection)
            .await?;
        let (by, mut batch) = (caller.sign(None)?, Batch::default());
        let mut edit = NodeEdit::open(&current.rules, stored.state, now, &mut batch)?;
        // An agent that was never told of the last move has not made it, so `--push-facts` alone is no loop.
        let node = &edit.state.node;
        let is_in_step = node.contact[tool].report.is_none()
            || node.served_environment(tool) == edit.decide(tool).winner.environment.as_ref();
        let gathering = is_in_step.then_some(Gathering {
            collected_in: None,
            run: None,
            at: now,
        });
        edit.take_report(tool, values, report.stamp(arrived), gathering, "facts", &by)?;
        if edit.concerns_replicas {
            edit.save()?;
            self.publish(session, &batch).await?;
        } else {
            session.commit_quietly(name, &edit.state.node).await?;
        }
        Ok(outcome)
    }
}
