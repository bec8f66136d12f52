//! A TCP proxy in front of Postgres, to cut or freeze one replica's connections.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::{TcpListener, UnixStream};
use tokio::sync::watch;
use tokio_util::io::InspectReader;
use tokio_util::task::AbortOnDropHandle;

use super::{Database, block_on};

/// Longer than the pause between two reads of a replica's feed.
const IDLE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Open,
    Cut,
    Frozen,
}

pub struct Proxy {
    /// The database's URL through the proxy.
    pub url: String,
    mode: watch::Sender<Mode>,
    forgetting: watch::Sender<()>,
    _listener: AbortOnDropHandle<()>,
}

impl Proxy {
    pub fn to(database: &Database) -> Self {
        let (mode, socket) = (
            watch::Sender::new(Mode::Open),
            database.socket_folder().join(".s.PGSQL.5432"),
        );
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!(
            "postgres://holdfast@{}/{}?sslmode=disable",
            listener.local_addr().unwrap(),
            database.name()
        );
        let (modes, forgetting) = (mode.subscribe(), watch::Sender::new(()));
        let sweeps = forgetting.clone();
        let accept = async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let (mut modes, socket) = (modes.clone(), socket.clone());
                let mut sweeps = sweeps.subscribe();
                tokio::spawn(async move {
                    let Ok(server) = UnixStream::connect(socket).await else {
                        return;
                    };
                    client.set_nodelay(true).unwrap();
                    let (last_used, (reader, writer)) =
                        (Mutex::new(Instant::now()), server.into_split());
                    let reader = InspectReader::new(reader, |_| *last_used.lock() = Instant::now());
                    let mut server = tokio::io::join(reader, writer);
                    let forgotten = async {
                        while sweeps.changed().await.is_ok() && last_used.lock().elapsed() < IDLE {}
                    };
                    let fault = tokio::select! {
                        biased;
                        () = forgotten => Some(Mode::Frozen),
                        mode = modes.wait_for(|mode| *mode != Mode::Open) => mode.map(|mode| *mode).ok(),
                        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => None,
                    };
                    if fault == Some(Mode::Frozen) {
                        // As after a lost route: the server's side ends in time, and the client's never learns.
                        drop(modes.wait_for(|mode| *mode != Mode::Frozen).await);
                        drop(server);
                        while modes.changed().await.is_ok() {}
                    }
                });
            }
        };
        Self {
            url,
            mode,
            forgetting,
            _listener: block_on(async { Some(AbortOnDropHandle::new(tokio::spawn(accept))) })
                .unwrap(),
        }
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.mode.send_replace(Mode::Cut);
    }

    /// Stops all traffic without closing anything. These connections stay silent for ever.
    pub fn freeze(&self) {
        self.mode.send_replace(Mode::Frozen);
    }

    /// Does as a firewall does to idle connections: they stay silent for ever, and the others go on.
    pub fn forget_idle(&self) {
        self.forgetting.send_replace(());
    }

    /// Lets new connections through.
    pub fn heal(&self) {
        self.mode.send_replace(Mode::Open);
    }
}
