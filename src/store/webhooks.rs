//! Webhooks, and how far each has come.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::Url;
use sqlx::{query, query_scalar};

use super::connection::word;
use super::error::readable;
use super::{Connection, Error, Result};
use crate::wire::webhooks::{Subscription, Webhook};

pub(crate) struct StoredWebhook {
    pub shown: Webhook,
    pub url: Url,
    pub secret: Vec<u8>,
    pub cursor: i64,
}

impl Connection {
    /// All of them in order of name, or one. Only with `counts` is `waiting` filled in.
    pub(crate) async fn webhooks(
        &mut self,
        name: Option<&str>,
        counts: bool,
    ) -> Result<Vec<StoredWebhook>> {
        let query = query!(
            r#"SELECT name, url, format, kinds, secret, created_by, created_at, cursor, delivered_at, failures, failing_since,
                last_error, next_attempt_at, (
                    SELECT count(*) FROM (
                        SELECT FROM events WHERE $2 AND id > cursor AND ARRAY[kind, split_part(kind, '.', 1)] && kinds LIMIT 10000
                    ) first
                ) AS "waiting!"
            FROM webhooks WHERE name = coalesce($1, name) ORDER BY name"#,
            name,
            counts
        );
        let rows = query.fetch_all(self.raw()).await?.into_iter().map(|row| {
            let url: Url = (row.url.parse())
                .map_err(|_| Error::Corrupt("a webhook's URL is not one".to_owned()))?;
            let shown = Webhook {
                subscription: Subscription {
                    name: row.name.parse()?,
                    origin: url.origin().ascii_serialization(),
                    kinds: row.kinds,
                    format: word(&row.format)?,
                },
                created_by: row.created_by,
                created_at: row.created_at,
                delivered_at: row.delivered_at,
                waiting: row.waiting,
                failures: row.failures,
                failing_since: row.failing_since,
                last_error: row.last_error,
                next_attempt_at: row.next_attempt_at,
                secret: None,
            };
            Ok(StoredWebhook {
                shown,
                url,
                secret: row.secret,
                cursor: row.cursor,
            })
        });
        Ok(rows.filter_map(readable).collect())
    }

    pub(crate) async fn add_webhook(&mut self, new: &StoredWebhook) -> Result<()> {
        let wanted = &new.shown.subscription;
        let query = query!(
            "INSERT INTO webhooks (name, url, format, kinds, secret, created_by, created_at, cursor) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            wanted.name.as_str(),
            new.url.as_str(),
            wanted.format.as_str(),
            &wanted.kinds,
            new.secret,
            new.shown.created_by,
            new.shown.created_at,
            new.cursor
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn remove_webhook(&mut self, name: &str) -> Result<()> {
        let query = query!("DELETE FROM webhooks WHERE name = $1", name);
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Those whose pause is over, and that have events to look at.
    pub(crate) async fn due_webhooks(&mut self) -> Result<Vec<String>> {
        let query = query_scalar!(
            "SELECT name FROM webhooks WHERE next_attempt_at <= now() AND cursor < (SELECT max(id) FROM events)"
        );
        Ok(query.fetch_all(self.raw()).await?)
    }

    /// Moves the cursor on, and says whether it was still where the caller saw it. The secret tells this webhook
    /// from a later one of its name.
    pub(crate) async fn advance_webhook(
        &mut self,
        hook: &StoredWebhook,
        to: i64,
        has_delivered: bool,
    ) -> Result<bool> {
        let query = query!(
            "UPDATE webhooks SET cursor = $3, delivered_at = CASE WHEN $4 THEN now() ELSE delivered_at END,
                failures = 0, failing_since = NULL, last_error = NULL
            WHERE secret = $1 AND cursor = $2",
            hook.secret,
            hook.cursor,
            to,
            has_delivered
        );
        Ok(query.execute(self.raw()).await?.rows_affected() > 0)
    }

    /// Without a pause, it is not tried again.
    pub(crate) async fn fail_webhook(
        &mut self,
        hook: &StoredWebhook,
        error: &str,
        pause: Option<Duration>,
    ) -> Result<()> {
        let query = query!(
            "UPDATE webhooks SET failures = failures + 1, failing_since = coalesce(failing_since, now()), last_error = $3,
                next_attempt_at = now() + make_interval(secs => $4)
            WHERE secret = $1 AND cursor = $2",
            hook.secret,
            hook.cursor,
            error,
            pause.map(|it| it.as_secs_f64())
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    pub(crate) async fn schedule_webhook(
        &mut self,
        hook: &StoredWebhook,
        at: DateTime<Utc>,
    ) -> Result<()> {
        let query = query!(
            "UPDATE webhooks SET next_attempt_at = $2 WHERE secret = $1",
            hook.secret,
            at
        );
        query.execute(self.raw()).await?;
        Ok(())
    }
}
