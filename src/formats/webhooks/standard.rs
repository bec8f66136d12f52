//! The Standard Webhooks convention.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::engine::values::plain_json;
use crate::wire::events::Event;

/// The convention asks for less than this.
const MAX_BODY_BYTES: usize = 20_000;

pub fn shown_secret(key: &[u8]) -> String {
    format!("whsec_{}", STANDARD.encode(key))
}

/// The same in every attempt. The time tells the event from one with the same id in a restored database.
pub fn id(event: &Event) -> String {
    format!("msg_{}_{}", event.id, event.at.timestamp_micros())
}

pub fn envelope(kind: &str, at: DateTime<Utc>, data: &Value) -> String {
    plain_json(json!({"type": kind, "timestamp": at, "data": data}).to_string())
}

/// A large event loses its largest fields, which `omitted` then names.
pub fn body(event: &Event) -> String {
    let (mut data, mut omitted) = (json!(event), Vec::new());
    loop {
        let body = envelope(&event.kind, event.at, &data);
        let Some(fields) = data
            .as_object_mut()
            .filter(|_| body.len() >= MAX_BODY_BYTES)
        else {
            return body;
        };
        let largest = fields
            .iter()
            .max_by_key(|(_, value)| value.to_string().len());
        let largest = largest.map(|(key, _)| key.clone()).unwrap_or_default();
        fields.shift_remove(&largest);
        omitted.push(largest);
        data["omitted"] = json!(omitted);
    }
}

pub fn headers(key: &[u8], id: &str, seconds: i64, body: &str) -> [(&'static str, String); 3] {
    // HMAC takes a key of any length.
    let mac = Hmac::<Sha256>::new_from_slice(key)
        .map(|it| it.chain_update(format!("{id}.{seconds}.{body}")));
    let signature = mac.map(|it| STANDARD.encode(it.finalize().into_bytes()));
    [
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", seconds.to_string()),
        (
            "webhook-signature",
            format!("v1,{}", signature.unwrap_or_default()),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_the_reference_library() {
        let [.., (_, signature)] =
            headers(&Vec::from_iter(0..32), "msg_1", 1_700_000_000, r#"{"a":1}"#);
        assert_eq!(signature, "v1,AMaOha7DUT/0J0JMycRuYOBSvbx3WtwLd2khXXbaVj4=");
    }
}
