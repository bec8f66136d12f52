//! Short hashes that stand for an answer, and for the groups behind it, in a node's record.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Identifies an answer by its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AnswerId(pub [u8; 16]);

impl AnswerId {
    /// `json` is the answer in compact JSON, whose keys are sorted.
    pub fn of(json: &str) -> Self {
        Self(
            Sha256::digest(json)
                .first_chunk()
                .copied()
                .unwrap_or_default(),
        )
    }
}

impl From<AnswerId> for String {
    fn from(id: AnswerId) -> Self {
        hex::encode(id.0)
    }
}

impl TryFrom<String> for AnswerId {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// Identifies a list of group names.
pub fn groups_id(names: &[String]) -> u64 {
    u64::from_be_bytes(
        Sha256::digest(names.join("\n"))
            .first_chunk()
            .copied()
            .unwrap_or_default(),
    )
}
