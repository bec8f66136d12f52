//! The export, written as JSON one node at a time, since its tree would be many times larger.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::json;

use super::restore::choices_of;
use crate::engine::deployed::Deployed;
use crate::engine::policy::Edition;
use crate::service::{Administer, Error, Permit, Redacted, Result};
use crate::store::decode_choices;
use crate::wire::rollouts::RolloutShare;
use crate::wire::transfer::{Choices, EXPORT_FORMAT, EnvironmentLists};

const MAX_EXPORT_BYTES: usize = 256 << 20;
const PART_BYTES: usize = 1 << 20;

/// The JSON of a [`crate::wire::transfer::Export`], in parts.
pub(crate) async fn export(
    permit: &Permit<Administer>,
    for_first_release: bool,
) -> Result<Redacted<Vec<Bytes>>> {
    let _turn = permit.kernel.memory.heavy().await;
    let (mut connection, rules) = permit.kernel.snapshot().await?;
    let Deployed { puppet, salt } = rules.deployed.clone();
    let (lists, policy) = (
        json!(EnvironmentLists { puppet, salt }),
        json!(rules.stored.document),
    );
    let shares =
        (rules.policy.rollouts()).map(|(_, group, it)| (group.name(), RolloutShare::from(it)));
    // Left out if there is none, so that the first release can read the export.
    let rollouts = match BTreeMap::from_iter(shares) {
        none if none.is_empty() => String::new(),
        shares => format!(r#""rollouts":{},"#, json!(shares)),
    };
    let delegated = rules
        .parts
        .iter()
        .filter(|(part, _)| rules.policy.delegates(part));
    let delegated = match BTreeMap::from_iter(delegated) {
        none if none.is_empty() => String::new(),
        documents => format!(r#""parts":{},"#, json!(documents)),
    };
    let mut text = format!(
        r#"{{"holdfast_export":{EXPORT_FORMAT},"environments":{lists},"policy":{policy},{delegated}{rollouts}"nodes":{{"#
    );
    let (mut parts, mut size, mut outcome) = (Vec::new(), 0, Ok(()));
    let mut has_content = false;
    let mut add = |name: &str, record: &str| {
        let choices = choices_of(&decode_choices(name, record)?.1, permit.now());
        has_content |= (choices.assignment.iter()).any(|it| !it.content().is_empty());
        if choices != Choices::default() {
            let entry = serde_json::to_string(&choices).map_err(Error::internal)?;
            text.extend([
                if size == 0 { "" } else { "," },
                &json!(name).to_string(),
                ":",
                &entry,
            ]);
            size += name.len() + entry.len();
        }
        if text.len() > PART_BYTES {
            parts.push(Bytes::copy_from_slice(text.as_bytes()));
            text.clear();
        }
        match size {
            ..=MAX_EXPORT_BYTES => Ok(()),
            _ => Err(
                Error::too_large("the export is larger than the limit of 256 MiB")
                    .remedy("use `holdfast backup`"),
            ),
        }
    };
    let take = |name: String, record: String| {
        outcome = add(&name, &record);
        outcome.is_ok()
    };
    connection.each_choice(take).await?;
    outcome?;
    text.push('}');
    // Likewise left out where it makes no difference.
    let policy = &rules.policy;
    let differs = match for_first_release {
        // Its command cannot carry the edition, and has always exported what is restored sorted.
        true => !policy.fits_first_format(),
        false => has_content || !policy.is_alike_in_first_edition(),
    };
    if policy.edition > Edition::First && differs {
        text += &format!(r#","policy_edition":{}"#, policy.edition as i32);
    }
    parts.push((text + r#","complete":true}"#).into());
    Ok(permit.reveal(parts))
}
