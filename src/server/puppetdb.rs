//! Lets the service ask PuppetDB about nodes that have no cached facts.

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;

use crate::client::{Options, PuppetDb};
use crate::config;
use crate::engine::names::NodeName;
use crate::service::FactSource;
use crate::wire::transfer::ImportedReport;

pub fn connect(settings: &config::PuppetDb) -> Result<PuppetDb> {
    let files = settings.certificates.clone();
    let options = Options {
        ssldir: files.ssldir,
        certname: files.certname,
        ca_file: files.ca,
        cert_file: files.cert,
        key_file: files.key,
        ..Options::default()
    };
    PuppetDb::new(settings.url.as_str(), options, settings.timeout)
        .context("cannot use the settings in `[puppetdb]`")
}

impl FactSource for PuppetDb {
    fn facts_of<'a>(
        &'a self,
        name: &'a NodeName,
    ) -> BoxFuture<'a, Result<Option<ImportedReport>, String>> {
        Box::pin(async move {
            let found = self.node(name).await.map_err(|error| error.to_string())?;
            // One node's odd facts are no reason to stop asking about the others.
            Ok(found.and_then(|fetched| {
                let warn = |error: &String| tracing::warn!(node = %name, error, "cannot use the facts from PuppetDB");
                fetched.report.inspect_err(warn).ok()
            }))
        })
    }
}
