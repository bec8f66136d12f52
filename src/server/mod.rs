//! The process around the service: start-up, the listener, and shutdown.

pub mod backup;
mod database;
mod json_line;
mod listener;
mod logs;
mod process;
mod puppetdb;
mod seats;
mod threads;
pub mod token_file;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use database::Database;
use listener::Reserved;
use process::StopSignals;
use threads::Threads;
use tokio_util::sync::CancellationToken;

use crate::config::{self, Config};
use crate::http::Workers;
use crate::kernel::provider::Provider;
use crate::kernel::receivers::Receivers;
use crate::kernel::upkeep;
use crate::service::access::credentials;
use crate::service::webhooks::delivery;
use crate::service::{ErrorKind, Service};
use crate::store::Store;
use crate::{api, console, tls};

/// For the service's last writes, which a hung database must not hold up for ever.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves until SIGTERM or SIGINT.
pub fn run(config: &Config) -> Result<()> {
    run_beside(config, async |_: &Service, _: &str| Ok(()))
}

/// The same, with a companion that gets the service and its URL once it listens. If that fails, so does the server.
pub fn run_beside(
    config: &Config,
    companion: impl AsyncFnOnce(&Service, &str) -> Result<()>,
) -> Result<()> {
    config.check_exposure()?;
    let _logs = logs::start(config.log);
    process::allow_open_files(config.limits.max_connections);
    // What can fail quickly comes before the database is made.
    let acceptor = config.tls.as_ref().map(acceptor).transpose()?;
    let address = Reserved::bind(config.listen).with_context(|| cannot_listen(config))?;
    log_database(&config.database);
    let database = Database::start(config)?;
    let threads = Threads::start()?;
    let serving = serve(
        config,
        &database,
        address,
        acceptor,
        threads.workers(),
        companion,
    );
    let outcome = threads.answers.block_on(serving);
    threads.stop();
    drop(database);
    outcome.inspect(|()| tracing::info!("stopped"))
}

async fn serve(
    config: &Config,
    database: &Database,
    address: Reserved,
    acceptor: Option<Arc<tls::Acceptor>>,
    workers: Workers,
    companion: impl AsyncFnOnce(&Service, &str) -> Result<()>,
) -> Result<()> {
    let mut signals = StopSignals::catch()?;
    let service = tokio::select! {
        service = start_service(config, database) => service?,
        () = signals.next() => return Ok(()),
    };
    let bootstrap = first_token(service.clone(), config.admin_token.clone());
    let mut bootstrap = workers.administration.spawn(bootstrap);
    // On a database that takes no writes, it goes on trying while the last answers are served.
    if service.is_ready().await {
        tokio::select! {
            outcome = &mut bootstrap => outcome??,
            () = signals.next() => return Ok(()),
        }
    }
    let (stop_requests, stop_work) = (CancellationToken::new(), CancellationToken::new());
    let mut work = workers.administration.spawn({
        let (service, stop) = (Arc::clone(&service), stop_work.clone());
        async move {
            let delivering = stop.run_until_cancelled(delivery::run(&service));
            tokio::join!(upkeep::run(&service, stop.clone()), delivering);
        }
    });
    if service.is_ready().await {
        tokio::select! {
            () = service.roster.filled() => {}
            () = signals.next() => return Ok(()),
        }
    }
    if let Some(acceptor) = &acceptor {
        tokio::spawn(Arc::clone(acceptor).follow_files());
    }
    let gate = api::gate(
        Arc::clone(&service),
        &config.limits,
        workers,
        console::pages,
    );
    let listener =
        (address.listen(acceptor, config.limits.clone())).with_context(|| cannot_listen(config))?;
    tracing::info!(url = %listener.url, version = env!("CARGO_PKG_VERSION"), "listening");
    let url = listener.url.to_string();
    let requests = tokio::spawn(listener.serve(gate, stop_requests.clone()));
    process::announce_ready();

    tokio::select! {
        () = signals.next() => tracing::info!("stopping"),
        Err(error) = companion(&service, &url) => return Err(error),
        // Without it, pins would not expire and nothing would be kept for an outage.
        _ = &mut work => bail!("the background work ended unexpectedly; see the log above"),
    }
    stop_requests.cancel();
    tokio::select! {
        _ = requests => {}
        () = signals.next() => {}
        () = tokio::time::sleep(config.shutdown_timeout) => {
            tracing::warn!("requests were still running after `shutdown_timeout`");
        }
    }
    stop_work.cancel();
    if tokio::time::timeout(FLUSH_TIMEOUT, work).await.is_err() {
        tracing::warn!("the database did not take the last writes in time");
    }
    Ok(())
}

async fn start_service(config: &Config, database: &Database) -> Result<Arc<Service>> {
    let puppetdb = config
        .puppetdb
        .as_ref()
        .map(puppetdb::connect)
        .transpose()?;
    let provider = config.oidc.clone().map(Provider::new).transpose();
    let provider = provider.context("cannot use the settings in `[oidc]`")?;
    let receivers = (!config.webhooks.allow.is_empty()).then(|| Receivers::new(&config.webhooks));
    let receivers = receivers
        .transpose()
        .context("cannot use the settings in `[webhooks]`")?;
    let store = Store::connect(database.target(config)?, config.pool_size).await?;
    let service = Service::start(store).await?;
    if let Some(provider) = provider {
        service.provider.get_or_init(|| provider);
    }
    if let Some(receivers) = receivers {
        service.receivers.get_or_init(|| receivers);
    }
    if let Some(puppetdb) = puppetdb {
        service.look_up_facts_in(puppetdb);
    }
    Ok(service)
}

async fn first_token(service: Arc<Service>, supplied: Option<String>) -> Result<()> {
    loop {
        match credentials::bootstrap_admin(&service, supplied.as_deref()).await {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                tokio::time::sleep(Duration::from_secs(1)).await
            }
            outcome => {
                outcome?.inspect(|token| save_first_token(token));
                return Ok(());
            }
        }
    }
}

fn cannot_listen(config: &Config) -> String {
    format!(
        "cannot listen on `{}` (`--listen` chooses another address)",
        config.listen
    )
}

fn log_database(database: &config::Database) {
    match database {
        config::Database::Private { data_dir } => {
            tracing::info!(data_dir = %data_dir.display(), "starting the private database");
        }
        config::Database::External { options, .. } => {
            let host = options.get_host();
            let port = options.get_port();
            let name = options.get_database();
            tracing::info!(host, port, name, "connecting to the database");
        }
    }
}

fn acceptor(settings: &config::Tls) -> Result<Arc<tls::Acceptor>> {
    let given = settings.certificates.clone();
    let host = (given.ssldir)
        .map(|dir| tls::HostFiles::from_ssldir(dir, given.certname.as_deref()))
        .transpose()?;
    let or_hosts =
        |given: Option<_>, file: fn(tls::HostFiles) -> _| given.or_else(|| host.clone().map(file));
    let clients = or_hosts(given.ca, |host| host.ca).map(|ca| tls::ClientTrust {
        ca,
        crl: or_hosts(settings.crl.clone(), |host| host.crl),
        refuse_expired_crl: settings.refuse_expired_crl,
    });
    if clients
        .as_ref()
        .is_some_and(|clients| clients.crl.is_none())
    {
        tracing::warn!("`tls.crl` is not set, so revoked certificates are accepted");
    }
    let files = tls::ServerFiles {
        cert: or_hosts(given.cert, |host| host.cert).context("`tls.cert` is not set")?,
        key: or_hosts(given.key, |host| host.key).context("`tls.key` is not set")?,
        clients,
    };
    Ok(Arc::new(tls::Acceptor::load(files)?))
}

/// A failure is only logged: the token is already in the database, and a restart would not make another.
fn save_first_token(token: &str) {
    let Some(path) = config::admin_token_path() else {
        return tracing::error!(
            "no home folder to save the admin token in; run `holdfast token recover`"
        );
    };
    let file = path.display();
    match token_file::save(&path, token) {
        Ok(None) => tracing::info!(%file, "saved the first admin token"),
        Ok(Some(earlier)) => {
            let earlier = earlier.display();
            tracing::warn!(%file, %earlier, "saved the first admin token, and set an earlier token aside");
        }
        Err(error) => {
            tracing::error!(%file, %error, "cannot save the admin token; run `holdfast token recover`")
        }
    }
}
