//! The text of answers. Each is kept once, and a large one in parts that it shares with others.

use std::collections::BTreeMap;

use fastcdc::v2020::FastCDC;
use sha2::{Digest, Sha256};
use sqlx::query;

use super::connection::{column, next_unless_silent};
use super::{Connection, Result};
use crate::engine::answer_id::AnswerId;

/// A larger answer is kept in parts.
pub(super) const LARGE_ANSWER: usize = 16 << 10;
/// The least, the usual and the most bytes of a part. Other sizes would only stop new answers from sharing old parts.
const PART_BYTES: [usize; 3] = [1 << 10, 4 << 10, 16 << 10];

impl Connection {
    pub(super) async fn keep_in_parts(&mut self, id: AnswerId, json: &str) -> Result<()> {
        let [least, usual, most] = PART_BYTES;
        let chunks = FastCDC::new(json.as_bytes(), least, usual, most);
        let parts = chunks.map(|chunk| &json.as_bytes()[chunk.offset..][..chunk.length]);
        let parts =
            Vec::from_iter(parts.map(|bytes| (Sha256::digest(bytes)[..16].to_vec(), bytes)));
        // In order of id, so that two writers cannot deadlock.
        let distinct = Vec::from_iter(BTreeMap::from_iter(parts.iter().cloned()));
        let query = query!(
            "WITH listed AS (INSERT INTO split_answers (id, parts) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id)
            INSERT INTO answer_parts (id, bytes) SELECT unnest($3::bytea[]), unnest($4::bytea[]) FROM listed ON CONFLICT DO NOTHING",
            &id.0,
            &column(&parts, |(id, _)| id.clone()),
            &column(&distinct, |(id, _)| id.clone()),
            column(&distinct, |(_, bytes)| *bytes) as _
        );
        query.execute(self.raw()).await?;
        Ok(())
    }

    /// Hands over the JSON of each answer that is still kept, as it arrives.
    pub(crate) async fn each_answer(
        &mut self,
        ids: &[AnswerId],
        mut take: impl FnMut(AnswerId, String),
    ) -> Result<()> {
        let query = query!(
            r#"SELECT id AS "id!: [u8; 16]", body::text AS "body!" FROM answers WHERE id = ANY($1)
            UNION ALL SELECT id, body FROM joined_answers WHERE id = ANY($1)"#,
            column(ids, |id| id.0) as _
        );
        let mut rows = query.fetch(self.raw());
        while let Some(row) = next_unless_silent(&mut rows).await? {
            take(AnswerId(row.id), row.body);
        }
        Ok(())
    }
}
