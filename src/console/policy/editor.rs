//! The editor. A text always travels with the version that it began as, so that it can never undo a later one unseen.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::heading::Heading;
use crate::console::fields::{Fields, link};
use crate::console::frame::Frame;
use crate::console::merge::{Merged, merge, require_settled, with_excerpt};
use crate::console::parts::{Diff, Notice};
use crate::engine::names::{PartName, quoted};
use crate::engine::policy::EMPTY_PART;
use crate::service::policy::versions;
use crate::service::{Error, Permit, Read, Result, compute};

const EXAMPLE: &str = "groups:
  - name: common
    classes: [profile::base]
  - name: web
    rule: name ~ '^web' or labels.role = \"web\"
    classes: {role::web: {workers: 8}}
    groups:
      - name: web canaries
        rule: facts.os.release.major >= 12
        rollout: {steps: [10, 50, 100], soak: 1h}
        environment: canary";

/// What a visitor has typed.
pub struct Draft {
    pub part: Option<PartName>,
    pub document: String,
    pub based_on: i64,
    pub reason: String,
}

#[derive(Template)]
#[template(path = "policy_edit.html", config = "src/console/askama.toml")]
struct Editor<'a> {
    heading: Heading,
    part: &'a str,
    document: &'a str,
    based_on: i64,
    reason: &'a str,
    is_redacted: bool,
    shows_example: bool,
    notice: Option<Notice>,
    /// A later version, and its author.
    overtaken_by: Option<(i64, String)>,
    /// A later version that cannot be merged for this visitor, and its changes.
    unmerged: Option<(i64, Diff)>,
}

/// How a draft stands to the versions since it began.
pub enum Standing {
    /// With a remark, if another's edit was merged into it.
    Current(Option<String>),
    /// The page on which the visitor must settle it.
    Unsettled(Response),
}

impl Draft {
    pub async fn of(permit: &Permit<Read>, fields: &Fields) -> Result<Self> {
        let named = fields
            .number("settled")?
            .or(fields.number("based_on")?)
            .or(fields.number("base_version")?);
        Ok(Self {
            part: fields.parsed("part")?,
            document: fields.document("document"),
            based_on: named.unwrap_or(versions::version_in_force(permit).await?),
            reason: fields.text("reason").to_owned(),
        })
    }

    pub fn part_name(&self) -> &str {
        self.part.as_ref().map_or("", PartName::as_str)
    }

    async fn editor(&self, permit: &Permit<Read>) -> Result<Editor<'_>> {
        Ok(Editor {
            heading: Heading::new(
                "Edit",
                versions::version_in_force(permit).await?,
                self.part.as_ref(),
            ),
            part: self.part_name(),
            document: &self.document,
            based_on: self.based_on,
            reason: &self.reason,
            is_redacted: false,
            shows_example: self.document == EMPTY_PART,
            notice: None,
            overtaken_by: None,
            unmerged: None,
        })
    }

    /// Hands the text back with the error, so that no work is lost.
    pub async fn refused(
        &self,
        permit: &Permit<Read>,
        error: Error,
        unmerged: Option<(i64, Diff)>,
    ) -> Result<Response> {
        let error = with_excerpt(&self.document, error);
        let editor = Editor {
            notice: Some(Notice::of(&error)),
            unmerged,
            ..self.editor(permit).await?
        };
        Frame::new(permit, "Policy", "Edit the policy").refusing(&editor, Some(error))
    }

    /// Merges in what others have applied since the draft began.
    pub async fn catch_up(&mut self, permit: &Permit<Read>) -> Result<Standing> {
        let (part, mut remark) = (self.part.clone(), None);
        let (latest, author) = versions::last_change(permit, part.as_ref()).await?;
        if latest > self.based_on {
            let base = versions::show_in(permit, part.as_ref(), Some(self.based_on), false)
                .await?
                .into_inner();
            let theirs = versions::show_in(permit, part.as_ref(), Some(latest), false)
                .await?
                .into_inner();
            let (yours, label) = (
                self.document.clone(),
                format!("version {latest}, by {author}"),
            );
            let merging = compute(move || match base.is_redacted || theirs.is_redacted {
                true => Merged::Impossible,
                false => merge(&base.text, &yours, &theirs.text, &label),
            });
            let news = format!(
                "{} has applied version {latest} since you began",
                quoted(&author)
            );
            match merging.await? {
                Merged::Text(text) => (self.document, self.based_on) = (text, latest),
                Merged::Impossible => {
                    let changes =
                        versions::changes_between(permit, part.as_ref(), [self.based_on, latest])
                            .await?;
                    let error = Error::conflict(format!(
                        "{news}, and the two cannot be merged here, since values are hidden from your role or the texts are too long"
                    ));
                    let error =
                        error.remedy("bring their changes into your text, and tick the box");
                    return self
                        .refused(permit, error, Some((latest, Diff::of(&changes))))
                        .await
                        .map(Standing::Unsettled);
                }
            }
            remark = Some(news);
        }
        match require_settled(&self.document) {
            Ok(()) => Ok(Standing::Current(remark.map(|news| {
                format!("{news}. This plan has both their changes and yours")
            }))),
            Err(mut error) => {
                error.detail.extend(remark.map(|news| format!("\n{news}")));
                self.refused(permit, error, None)
                    .await
                    .map(Standing::Unsettled)
            }
        }
    }
}

/// The address names the version, since Back fetches the page anew and then puts the typed text into it.
pub async fn edit(permit: Permit<Read>, fields: Fields) -> Result<Response> {
    let part = fields.parsed::<PartName>("part")?;
    let Some(based_on) = fields.number("version")? else {
        let version = versions::version_in_force(&permit).await?.to_string();
        let fields = [("part", fields.text("part")), ("version", &version)];
        return Ok(Redirect::to(&link("/console/policy/edit", &fields)).into_response());
    };
    let shown = versions::show_in(&permit, part.as_ref(), Some(based_on), false)
        .await?
        .into_inner();
    let latest = versions::last_change(&permit, part.as_ref()).await?;
    let draft = Draft {
        part,
        document: shown.text,
        based_on,
        reason: String::new(),
    };
    let editor = Editor {
        is_redacted: shown.is_redacted,
        overtaken_by: Some(latest).filter(|(version, _)| *version > based_on),
        ..draft.editor(&permit).await?
    };
    Frame::new(&permit, "Policy", "Edit the policy").around(&editor)
}
