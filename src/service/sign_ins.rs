//! Signing in to the console. A session only points to a credential, so it can never outlive or outrank it.

use chrono::TimeDelta;

use super::access::hash_token;
use super::{Caller, Error, ErrorKind, Permit, Read, Result, Service};
use crate::store::SecretKind;

const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);
const TICKET_LIFE: TimeDelta = TimeDelta::hours(1);

impl Service {
    /// Returns the secret of a new session.
    pub async fn sign_in(&self, permit: &Permit<Read>) -> Result<String> {
        self.issue(permit, SecretKind::Session, SESSION_LIFE).await
    }

    /// Returns a secret that [`Self::redeem_ticket`] takes once, and that is thus harmless in a browser's history.
    pub async fn issue_ticket(&self, permit: &Permit<Read>) -> Result<String> {
        self.issue(permit, SecretKind::Ticket, TICKET_LIFE).await
    }

    async fn issue(&self, caller: &Caller, kind: SecretKind, life: TimeDelta) -> Result<String> {
        let secret = hex::encode(rand::random::<[u8; 32]>());
        self.read()
            .await?
            .add_sign_in(
                kind,
                hash_token(&secret),
                caller.principal.id,
                caller.now() + life,
            )
            .await?;
        Ok(secret)
    }

    pub async fn redeem_ticket(&self, secret: &str) -> Result<Caller> {
        let find = async {
            Ok(self
                .read()
                .await?
                .take_sign_in(SecretKind::Ticket, hash_token(secret))
                .await?)
        };
        self.caller_behind(find, "this link has been used or has expired")
            .await
    }

    pub async fn resume_session(&self, secret: &str) -> Result<Caller> {
        let find = async {
            Ok(self
                .read()
                .await?
                .signed_in_credential(hash_token(secret))
                .await?)
        };
        self.caller_behind(find, "the session has ended").await
    }

    async fn caller_behind(
        &self,
        find: impl Future<Output = Result<Option<i64>>>,
        refusal: &str,
    ) -> Result<Caller> {
        let view = self.replica.sync().await;
        if !view.is_up {
            return Err(Error::outage());
        }
        let principal = find
            .await?
            .and_then(|id| self.replica.principal(id))
            .filter(|principal| principal.expires_at.is_none_or(|end| end > view.now))
            .ok_or_else(|| {
                Error::new(ErrorKind::Unauthenticated, refusal).remedy("sign in with a token")
            })?;
        principal.note_use(view.now);
        Ok(Caller { principal, view })
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        self.read()
            .await?
            .take_sign_in(SecretKind::Session, hash_token(secret))
            .await?;
        Ok(())
    }
}
