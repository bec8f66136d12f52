//! A TCP proxy in front of Postgres, to cut or freeze one replica's connections.

use tokio::net::{TcpListener, UnixStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Database, block_on};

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
        let modes = mode.subscribe();
        let accept = async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let (mut modes, socket) = (modes.clone(), socket.clone());
                tokio::spawn(async move {
                    let Ok(mut server) = UnixStream::connect(socket).await else {
                        return;
                    };
                    client.set_nodelay(true).unwrap();
                    let fault = tokio::select! {
                        biased;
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

    /// Lets new connections through.
    pub fn heal(&self) {
        self.mode.send_replace(Mode::Open);
    }
}
