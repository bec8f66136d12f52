//! What happens to the made-up fleet, all through the API.

use std::time::Duration;

use anyhow::{Context, Result};
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::fleet::{self, Machine};
use crate::client::{Client, Method, Options, Request, Settings};
use crate::wire::access::Credential;

pub const PINNED: &str = "web07.demo.test";
const POLICY: &str = include_str!("policy.yaml");
pub const RUN_INTERVAL: Duration = Duration::from_secs(30);

pub struct Story {
    pub machines: Vec<Machine>,
    compiler: Client,
}

fn client(url: &str, token: &str) -> Result<Client> {
    let options = Options {
        url: vec![url.to_owned()],
        token: Some(token.to_owned()),
        ..Options::default()
    };
    Ok(Client::new(&Settings::from_options(options)?)?)
}

async fn put(client: &Client, route: &[&str], body: Value) -> Result<()> {
    client
        .send(Request::api(Method::PUT, route)?.json(&body)?)
        .await?;
    Ok(())
}

/// Applies the policy, in which the roll-outs that have not begun yet take no node.
async fn apply(client: &Client, begun: usize, reason: &str) -> Result<()> {
    let mut document = POLICY.to_owned();
    for terms in POLICY
        .lines()
        .filter(|it| it.contains("rollout:"))
        .skip(begun)
    {
        document = document.replace(terms.trim(), "percent: 0");
    }
    let request = Request::api(Method::PUT, &["policy"])?.query("reason", reason);
    client
        .send(request.body("application/yaml", document))
        .await?;
    Ok(())
}

async fn deploy(client: &Client, branches: &[&str], reason: &str) -> Result<()> {
    let names = [
        &[
            "production",
            "canary",
            "staging",
            "development",
            "feature_ntp",
            "feature_tls",
            "feature_redis8",
        ],
        branches,
    ]
    .concat();
    put(
        client,
        &["environments", "puppet"],
        json!({"names": names, "reason": reason}),
    )
    .await
}

impl Story {
    pub async fn begin(url: &str, admin_token: &str) -> Result<Self> {
        let admin = client(url, admin_token)?;
        let cast = async |name: &str, role: &str| {
            let request = Request::api(Method::POST, &["tokens"])?
                .json(&json!({"name": name, "role": role}))?;
            let made: Credential = admin.json(request).await?;
            client(url, &made.token.context("the server made no token")?)
        };
        let ci = cast("demo-ci", "deployer").await?;
        let operator = cast("demo-operator", "operator").await?;
        let mut story = Self {
            machines: fleet::machines(),
            compiler: cast("demo-compiler", "classifier").await?,
        };

        deploy(&ci, &["feature_old"], "first deployment").await?;
        apply(&ci, 0, "first policy").await?;
        story.run("").await?;
        let factless = Request::new(Method::GET, &["node", "new01.demo.test"])?;
        story.compiler.send(factless).await?;

        for _ in 0..4 {
            story.run(fleet::FLIPPING).await?;
        }

        apply(&ci, 1, "start the web roll-out").await?;
        story.run("web").await?;
        let assignment = json!({"environment": "feature_old", "labels": {"team": "reports"}, "reason": "needs the old report module"});
        put(
            &operator,
            &["nodes", "app05.demo.test", "assignment"],
            assignment,
        )
        .await?;
        story.run("app05").await?;
        deploy(&ci, &[], "merged feature_old").await?;
        let pin = json!({"environment": "feature_tls", "reason": "try the new TLS settings", "expires_in": 4 * 3600});
        put(&operator, &["nodes", PINNED, "pin"], pin).await?;
        story.run(PINNED).await?;
        // Applied last, so that it halts while the console is open.
        apply(&ci, 2, "upgrade the caches to Redis 8").await?;
        Ok(story)
    }

    async fn run(&mut self, prefix: &str) -> Result<()> {
        let chosen = self
            .machines
            .iter_mut()
            .filter(|machine| machine.name.starts_with(prefix));
        let mut chosen: Vec<_> = chosen.collect();
        for few in chosen.chunks_mut(8) {
            futures_util::future::try_join_all(
                few.iter_mut().map(|machine| machine.run(&self.compiler)),
            )
            .await?;
        }
        Ok(())
    }

    /// Runs every machine in turn, for ever.
    pub async fn go_on(mut self) {
        self.machines.shuffle(&mut rand::rng());
        let pause = RUN_INTERVAL.div_f64(self.machines.len() as f64);
        loop {
            for machine in &mut self.machines {
                tokio::time::sleep(pause).await;
                if let Err(error) = machine.run(&self.compiler).await {
                    tracing::debug!(%error, "a made-up run failed");
                }
            }
        }
    }
}
