//! Asks PuppetDB about a node that has no cached facts, so that even its first answer is right.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::facts::{Intake, NamedReport};
use crate::engine::names::NodeName;
use crate::engine::node::Tool;
use crate::service::edit::system_signature;
use crate::service::{Ask, Permit, Question, Result, Service};
use crate::store::{Lane, Projection};
use crate::wire::migration::ImportedReport;

/// After a failure the source is left alone for this long, so that its outage slows few requests.
const REST: Duration = Duration::from_secs(30);

/// Another store of facts. It must answer or fail within a short time.
pub trait FactSource: Send + Sync + 'static {
    fn facts_of<'a>(
        &'a self,
        name: &'a NodeName,
    ) -> BoxFuture<'a, std::result::Result<Option<ImportedReport>, String>>;
}

pub(in crate::service) struct LookUp {
    source: Box<dyn FactSource>,
    failed_at: Mutex<Option<Instant>>,
}

impl LookUp {
    /// Once the rest is over, one request tries again while the others go on without.
    fn take_turn(&self) -> bool {
        match &mut *self.failed_at.lock() {
            Some(at) if at.elapsed() < REST => false,
            Some(at) => {
                *at = Instant::now();
                true
            }
            None => true,
        }
    }
}

impl Service {
    pub fn look_up_facts_in(&self, source: impl FactSource) {
        self.look_up.get_or_init(|| LookUp {
            source: Box::new(source),
            failed_at: Mutex::default(),
        });
    }

    /// Whatever goes wrong here, the question is then answered as any first contact is.
    pub(in crate::service) async fn fetch_missing_facts(
        &self,
        permit: &Permit<Ask>,
        name: &NodeName,
        question: &Question<'_>,
    ) {
        let brings_facts = (question.report.as_ref()).is_some_and(|report| report.values.is_some());
        let may_help = question.tool == Tool::Puppet && !brings_facts && !question.dry_run;
        let Some(look_up) = self.look_up.get().filter(|_| may_help && permit.view.is_up) else {
            return;
        };
        let fetching = Box::pin(self.fetch_facts(look_up, permit, name));
        if let Ok(Err(error)) = self.unless_outage(fetching).await {
            tracing::warn!(node = %name, %error, "cannot use the facts from PuppetDB");
        }
    }

    async fn fetch_facts(
        &self,
        look_up: &LookUp,
        permit: &Permit<Ask>,
        name: &NodeName,
    ) -> Result<()> {
        let mut session = self.store.read(Lane::Classification).await?;
        let stored = session.node(name, &Projection::default()).await?;
        drop(session);
        if stored.state.node.contact.puppet.report.is_some() || !look_up.take_turn() {
            return Ok(());
        }
        let found = look_up.source.facts_of(name).await;
        *look_up.failed_at.lock() = found.is_err().then(Instant::now);
        let found = found.unwrap_or_else(|error| {
            tracing::warn!(node = %name, error, "no answer from PuppetDB, which is left alone for 30 seconds");
            None
        });
        let Some(NamedReport { report, .. }) = found.map(TryInto::try_into).transpose()? else {
            return Ok(());
        };
        let intake = Intake {
            lane: Lane::Classification,
            by: system_signature(permit.now(), None),
            origin: Some("PuppetDB".to_owned()),
            dry_run: false,
        };
        let reports = BTreeMap::from([(name, &report)]);
        self.take_in(&reports, &intake).await.map(drop)
    }
}
