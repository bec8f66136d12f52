//! A node's pin and freeze, and the forms that its visitor may use on it.

use askama::Template;
use askama::filters::HtmlSafe;
use chrono::{DateTime, Utc};

use crate::console::change::{Deed, Inputs, is_allowed};
use crate::console::parts::{Env, When, printable};
use crate::engine::names::NodeName;
use crate::engine::node::Pin;
use crate::service::nodes::tags;
use crate::service::{Permit, Read, Result};
use crate::wire::nodes::NodeDetail;

/// A form of one button, for the state that the page shows.
#[derive(Template)]
#[template(path = "node_undo.html", config = "src/console/askama.toml")]
pub struct Undo {
    name: NodeName,
    state: String,
    deed: Deed,
}

impl HtmlSafe for Undo {}

impl Undo {
    /// Nothing if there is no such thing to undo, or the visitor may not.
    pub async fn offered(
        permit: &Permit<Read>,
        name: &NodeName,
        deed: Deed,
        tag: Option<String>,
    ) -> Option<Self> {
        let is_offered = tag.is_some() && is_allowed(permit, deed, name.as_str()).await;
        is_offered.then(|| Self {
            name: name.clone(),
            state: tags::state(tag),
            deed,
        })
    }
}

/// A pin, a scheduled pin or a freeze.
struct Card {
    title: String,
    env: Option<Env>,
    reason: Option<String>,
    /// With the word before it.
    start: (&'static str, When),
    end: Option<When>,
    until_deleted: bool,
}

impl Card {
    fn of_pin(
        title: &str,
        verb: &'static str,
        pin: &Pin,
        until_deleted: bool,
        now: DateTime<Utc>,
    ) -> Self {
        Self {
            title: format!("{title} by {}", pin.owner),
            env: Some(Env::named(&pin.environment)),
            reason: pin.reason.as_deref().map(printable),
            start: (verb, When::new(pin.created_at, now)),
            end: pin.expires_at.map(|end| When::new(end, now)),
            until_deleted,
        }
    }
}

/// A form that sets something, behind a heading that opens it.
struct Offer {
    title: &'static str,
    is_open: bool,
    /// Set if it could replace something whose terms it does not show.
    needs_review: bool,
    state: String,
    inputs: Inputs,
}

#[derive(Template)]
#[template(path = "node_choices.html", config = "src/console/askama.toml")]
pub struct Choices {
    name: NodeName,
    cards: Vec<(Card, Option<Undo>)>,
    offers: Vec<Offer>,
}

impl HtmlSafe for Choices {}

impl Choices {
    pub async fn of(permit: &Permit<Read>, detail: &NodeDetail) -> Result<Self> {
        let (node, now) = (&detail.summary, permit.now());
        let (name, overrides) = (&node.name, &node.overrides);
        let (pin_tag, freeze_tag) = (
            tags::of_pin(node.pin.as_ref(), overrides),
            tags::of_freeze(overrides),
        );
        let mut cards = Vec::new();
        if let Some(it) = &overrides.freeze {
            let card = Card {
                title: format!("Frozen by {}", it.owner),
                env: None,
                reason: it.reason.as_deref().map(printable),
                start: ("Since", When::new(it.created_at, now)),
                end: it.expires_at.map(|end| When::new(end, now)),
                until_deleted: false,
            };
            cards.push((
                card,
                Undo::offered(permit, name, Deed::Thaw, freeze_tag.clone()).await,
            ));
        }
        let present = node
            .pin
            .iter()
            .map(|it| Card::of_pin("Pinned", "Set", it, overrides.until_deleted, now));
        let coming = overrides.scheduled_pin.iter().map(|it| {
            Card::of_pin(
                "Pin scheduled",
                "Begins",
                &it.begun(),
                it.until_deleted,
                now,
            )
        });
        cards.extend(present.chain(coming).map(|card| (card, None)));
        // One form ends both pins, so it follows the last of them.
        let unpin = Undo::offered(permit, name, Deed::Unpin, pin_tag.clone()).await;
        let may_replace_pin = unpin.is_some() || pin_tag.is_none();
        if let Some(last) = cards.last_mut().filter(|_| pin_tag.is_some()) {
            last.1 = unpin;
        }

        let mut offers = Vec::new();
        if may_replace_pin
            && permit.may_change(
                Some(name),
                detail
                    .assignment
                    .as_ref()
                    .and_then(|it| it.environment.as_ref()),
            )
        {
            let inputs = Inputs::blank(permit, Deed::Pin).await?;
            let (title, inputs) = match &node.pin {
                Some(pin) => (
                    "Change the pin",
                    inputs.of_pin(pin, overrides.until_deleted),
                ),
                None => ("Pin this node", inputs),
            };
            offers.push(Offer {
                title,
                is_open: cards.is_empty(),
                needs_review: overrides.scheduled_pin.is_some(),
                state: tags::state(pin_tag.clone()),
                inputs,
            });
            if let Some(pin) = &overrides.scheduled_pin {
                offers.push(Offer {
                    title: "Change the scheduled pin",
                    is_open: false,
                    needs_review: node.pin.is_some(),
                    state: tags::state(pin_tag),
                    inputs: Inputs::blank(permit, Deed::Pin)
                        .await?
                        .of_scheduled_pin(pin),
                });
            }
        }
        if freeze_tag.is_none() && is_allowed(permit, Deed::Freeze, name.as_str()).await {
            let inputs = Inputs::blank(permit, Deed::Freeze).await?;
            offers.push(Offer {
                title: "Freeze this node",
                is_open: false,
                needs_review: false,
                state: tags::state(None),
                inputs,
            });
        }
        Ok(Self {
            name: name.clone(),
            cards,
            offers,
        })
    }
}
