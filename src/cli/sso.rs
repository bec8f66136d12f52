//! `holdfast sso`: roles for the identity provider's groups and people.

use serde_json::json;

use super::arguments::Reason;
use super::credentials::{self, Terms};
use super::output::list::{Cell, Layout, List};
use super::output::{self, Json, say, words};
use super::{exit, search};
use crate::client::{Client, Method, Request};
use crate::engine::names::Title;
use crate::wire::access::Role;
use crate::wire::sso::{Grantee, SsoGrant};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a role to a group or a person
    #[command(
        after_help = "Someone with several grants may do what any one of them allows.

Examples:
  holdfast sso grant --group platform --role admin
  holdfast sso grant --group web-team --role deployer --parts web
  holdfast sso grant --person alice@example.com --role operator --names 'web*' --for 30d"
    )]
    Grant {
        #[command(flatten)]
        holder: Holder,
        #[command(flatten)]
        terms: Terms,
    },
    /// List the grants
    #[command(after_help = "Examples:\n  holdfast sso list --format csv")]
    List(Layout),
    /// Take roles from a group or a person, from their next request
    #[command(after_help = "Examples:\n  holdfast sso revoke --group web-team --role deployer")]
    Revoke {
        #[command(flatten)]
        holder: Holder,
        /// Only this role
        #[arg(long, short, value_enum)]
        role: Option<Role>,
        #[command(flatten)]
        reason: Reason,
        #[command(flatten)]
        json: Json,
    },
    /// End a person's logins, so that the provider is asked about their groups again
    #[command(
        after_help = "Examples:\n  holdfast sso sign-out alice@example.com --reason 'left the team'"
    )]
    SignOut {
        /// Their name, as the audit trail shows it
        person: Title,
        #[command(flatten)]
        reason: Reason,
        #[command(flatten)]
        json: Json,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Holder {
    /// A group, spelt as the provider sends it
    #[arg(long, value_name = "NAME")]
    group: Option<Title>,
    /// A person, usually by their email address
    #[arg(long, value_name = "NAME")]
    person: Option<Title>,
}

impl Holder {
    fn named(self) -> anyhow::Result<(&'static str, Title)> {
        let group = self.group.map(|name| (Grantee::Group.as_str(), name));
        let person = self.person.map(|name| (Grantee::Person.as_str(), name));
        group
            .or(person)
            .ok_or_else(|| exit::usage("give `--group` or `--person`"))
    }
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    let (json, outcome, sentence) = match command {
        Command::List(layout) => return list(layout, client).await,
        Command::Grant { holder, terms } => {
            let ((kind, name), json) = (holder.named()?, terms.json);
            let request = Request::api(Method::POST, &["grants", kind])?;
            let it: SsoGrant = client.json(request.json(&terms.for_holder(name))?).await?;
            let terms = credentials::terms(it.role, it.scope.as_ref(), it.expires_at);
            (
                json,
                json!(it),
                format!("The {kind} {} now has {terms}.", it.name),
            )
        }
        Command::Revoke {
            holder,
            role,
            reason,
            json,
        } => {
            let ((kind, name), role) = (holder.named()?, role.map(Role::as_str));
            let request = Request::api(Method::DELETE, &["grants", kind, name.as_str()])?;
            let request = request.optional_query("role", role);
            client
                .send(request.optional_query("reason", reason.text))
                .await?;
            let lost = role.map_or("a role".to_owned(), |role| format!("the role {role}"));
            (
                json,
                json!({"revoked": name}),
                format!("The {kind} {name} no longer has {lost}."),
            )
        }
        Command::SignOut {
            person,
            reason,
            json,
        } => {
            let request = Request::api(Method::DELETE, &["logins", person.as_str()])?;
            client
                .send(request.optional_query("reason", reason.text))
                .await?;
            (
                json,
                json!({"signed_out": person}),
                format!("Signed {person} out."),
            )
        }
    };
    match json.wanted {
        true => output::json(&outcome),
        false => Ok(say!("{sentence}")?),
    }
}

async fn list(layout: Layout, client: &Client) -> anyhow::Result<()> {
    let headings = [
        "kind",
        "name",
        "role",
        "scope",
        "created",
        "created_by",
        "ends",
    ];
    let mut list = List::new(layout.format(), headings);
    let request = Request::api(Method::GET, &["grants"])?;
    search::each(client, request, None, |grant: SsoGrant| {
        let cells = [
            Cell::text(grant.kind.as_str()),
            Cell::text(&grant.name),
            Cell::text(grant.role.as_str()),
            Cell::optional(grant.scope.as_ref().map(words::scope)),
            Cell::Relative(grant.created_at),
            Cell::text(&grant.created_by),
            Cell::relative(grant.expires_at),
        ];
        list.push(&grant, cells)
    })
    .await?;
    list.finish("There are no grants, so nobody can sign in through the identity provider.")
}
