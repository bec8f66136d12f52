//! Keeps sensitive values out of replies. A route can only answer with a [`Redacted`], and only this file makes one.

use std::ops::Deref;
use std::sync::LazyLock;

use super::permit::{Administer, Ask, Caller, Permit};
use crate::engine::redact::Sensitive;
use crate::kernel::ActiveRules;
use crate::service::Result;
use crate::wire::Page;

/// A reply that its caller may see.
pub(crate) struct Redacted<T>(T);

/// A reply that can hold sensitive values.
pub(crate) trait Redact {
    fn redact(&mut self, hidden: &Sensitive);
}

/// A reply that never holds a fact's, a label's or a parameter's value.
pub(crate) trait NoSecrets {}

/// A permission whose holders are given secrets.
pub(crate) trait SeesSecrets {}

impl SeesSecrets for Administer {}
impl SeesSecrets for Ask {}

impl<T: NoSecrets> NoSecrets for Page<T> {}

impl<T: Redact> Redact for Page<T> {
    fn redact(&mut self, hidden: &Sensitive) {
        self.items.iter_mut().for_each(|item| item.redact(hidden));
    }
}

impl<T: NoSecrets> From<T> for Redacted<T> {
    fn from(reply: T) -> Self {
        Self(reply)
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }

    /// Takes a part of the reply, or gives it another shape.
    pub fn map<U>(self, reshape: impl FnOnce(T) -> U) -> Redacted<U> {
        Redacted(reshape(self.0))
    }

    pub fn try_map<U>(self, reshape: impl FnOnce(T) -> Result<U>) -> Result<Redacted<U>> {
        reshape(self.0).map(Redacted)
    }
}

impl<P> Permit<P> {
    pub(crate) fn reveal<T>(&self, reply: T) -> Redacted<T>
    where
        P: SeesSecrets,
    {
        Redacted(reply)
    }
}

impl Caller {
    /// What this caller must not see of the present.
    pub(crate) fn hidden<'a>(&self, rules: &'a ActiveRules) -> &'a Sensitive {
        static NOTHING: LazyLock<Sensitive> = LazyLock::new(Sensitive::default);
        if self.is_admin() {
            &NOTHING
        } else {
            &rules.policy.sensitive
        }
    }

    /// What this caller must not see of the past: all that any version has called sensitive. A secret's last
    /// value is recorded when it is removed, which may be long after its pattern was.
    pub(crate) async fn hidden_in_records(&self) -> Result<Sensitive> {
        if self.is_admin() {
            return Ok(Sensitive::default());
        }
        let patterns = self.read().await?.sensitive_patterns().await?;
        Ok(Sensitive::new(patterns))
    }

    pub(crate) fn redact<T: Redact>(&self, rules: &ActiveRules, mut reply: T) -> Redacted<T> {
        reply.redact(self.hidden(rules));
        Redacted(reply)
    }

    pub(crate) async fn redact_records<T: Redact>(&self, mut reply: T) -> Result<Redacted<T>> {
        reply.redact(&self.hidden_in_records().await?);
        Ok(Redacted(reply))
    }

    /// For a reply that is computed from secrets, such as counts or a diff, and so cannot be redacted afterwards.
    pub(crate) async fn redact_while<T, F: Future<Output = Result<T>>>(
        &self,
        hidden: Sensitive,
        make: impl FnOnce(Sensitive) -> F,
    ) -> Result<Redacted<T>> {
        let hidden = if self.is_admin() {
            Sensitive::default()
        } else {
            hidden
        };
        make(hidden).await.map(Redacted)
    }
}
