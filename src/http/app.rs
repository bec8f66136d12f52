//! What handlers share.

use std::ops::Deref;
use std::sync::Arc;

use super::budget::Budgets;
use super::logins::FailedLogins;
use crate::config::Limits;
use crate::service::Service;

pub struct Shared {
    pub service: Arc<Service>,
    pub failed_logins: FailedLogins,
    pub(super) budgets: Arc<Budgets>,
}

pub type App = Arc<Shared>;

impl Shared {
    pub(crate) fn new(service: Arc<Service>, limits: &Limits) -> App {
        Arc::new(Self {
            service,
            failed_logins: FailedLogins::default(),
            budgets: Budgets::new(limits).into(),
        })
    }
}

impl Deref for Shared {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}
