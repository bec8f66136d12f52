//! Accepts connections and answers the requests on them, within limits of time and number.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::seats::Seats;
use crate::config::Limits;
use crate::http::{Gate, Peer, Standing};
use crate::service::{Error, ErrorKind};
use crate::tls::Acceptor;

const BACKLOG: u32 = 4096;
const LARGEST_HEADERS: usize = 64 << 10;
/// This many excess connections get a refusal, or an answer to a health check. Further ones replace the oldest.
const REFUSALS_AT_ONCE: usize = 128;
/// After running out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A reserved address. Until `listen`, callers are refused at once and can try another replica.
pub struct Reserved(TcpSocket);

impl Reserved {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok(Self(socket))
    }

    pub fn listen(self, tls: Option<Arc<Acceptor>>, limits: Limits) -> io::Result<Listener> {
        let socket = self.0.listen(BACKLOG)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", socket.local_addr()?);
        Ok(Listener {
            socket,
            url,
            tls,
            limits,
        })
    }
}

pub struct Listener {
    socket: TcpListener,
    pub url: String,
    tls: Option<Arc<Acceptor>>,
    limits: Limits,
}

impl Listener {
    /// Serves until `shutdown`, then returns when the requests in flight have been answered.
    pub async fn serve(self, gate: Gate, shutdown: CancellationToken) {
        let gate = Arc::new(gate);
        let admission = |is_excess: bool, seats| {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(self.limits.header_timeout)
                .max_header_size(LARGEST_HEADERS)
                .keep_alive(!is_excess);
            Arc::new(Admission {
                gate: gate.clone(),
                is_excess,
                seats: Seats::new(seats),
                http,
                tls: self.tls.clone(),
                limits: self.limits.clone(),
            })
        };
        let admissions = [
            admission(false, self.limits.max_connections),
            admission(true, REFUSALS_AT_ONCE),
        ];
        let connections = TaskTracker::new();
        while let Some(accepted) = shutdown.run_until_cancelled(self.socket.accept()).await {
            let (stream, address) = match accepted {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                Err(error) => {
                    tracing::error!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let admitted = admissions
                .iter()
                .find_map(|it| Some((it.seats.take()?, it.clone())));
            if let Some((seat, admission)) = admitted {
                // A token of its own keeps connections from contending for one lock at every poll.
                let shutdown = shutdown.child_token();
                connections.spawn(async move {
                    let connecting = admission.connect(stream, address, &seat.standing, shutdown);
                    if seat.lost.run_until_cancelled(connecting).await.is_none() {
                        tracing::warn!(%address, "closed a connection without a credential, to stay within `limits.max_connections`");
                    }
                });
            }
        }
        drop(self.socket);
        connections.close();
        connections.wait().await;
    }
}

/// How a limited number of connections is treated: served, or refused.
struct Admission {
    gate: Arc<Gate>,
    is_excess: bool,
    seats: Arc<Seats>,
    http: http1::Builder,
    tls: Option<Arc<Acceptor>>,
    limits: Limits,
}

impl Admission {
    async fn connect(
        &self,
        stream: TcpStream,
        address: SocketAddr,
        standing: &Standing,
        shutdown: CancellationToken,
    ) {
        let _ = stream.set_nodelay(true);
        // Ends a connection whose caller has stopped reading.
        #[cfg(target_os = "linux")]
        let _ =
            socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.limits.body_timeout));
        let mut peer = Peer {
            address: SocketAddr::new(address.ip().to_canonical(), address.port()),
            certname: None,
            secure: self.tls.is_some(),
        };
        let Some(tls) = &self.tls else {
            return self.converse(stream, peer, standing, shutdown).await;
        };
        let handshake = tokio::time::timeout(self.limits.header_timeout, tls.accept(stream));
        match shutdown.run_until_cancelled(handshake).await {
            Some(Ok(Ok((stream, None)))) => self.converse(stream, peer, standing, shutdown).await,
            Some(Ok(Ok((stream, Some(mut caller))))) => {
                peer.certname = caller.certname.clone();
                let certname = caller.certname.clone();
                tokio::select! {
                    biased;
                    error = caller.distrusted() => {
                        let certname = certname.as_deref();
                        tracing::warn!(%address, certname, %error, "closed a connection whose certificate is no longer good");
                    }
                    () = self.converse(stream, peer, standing, shutdown) => {}
                }
            }
            // Other errors are not logged, since load balancers' checks connect and leave.
            Some(Ok(Err(error)))
                if matches!(
                    error.kind(),
                    io::ErrorKind::InvalidData | io::ErrorKind::Other
                ) =>
            {
                tracing::warn!(%address, %error, "refused a TLS handshake");
            }
            _ => {}
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: Peer,
        standing: &Standing,
        shutdown: CancellationToken,
    ) {
        let (address, peer) = (peer.address, &peer);
        let service = hyper::service::service_fn(|mut request: Request<Incoming>| async move {
            if self.is_excess
                && !self
                    .gate
                    .is_monitoring(request.method(), request.uri().path())
            {
                return Ok::<_, Infallible>(too_many_connections());
            }
            if !standing.is_confirmed() {
                request.extensions_mut().insert(standing.clone());
            }
            Ok(self.gate.answer(request.map(Body::new), peer).await)
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service));
        let outcome = match shutdown.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = outcome {
            tracing::debug!(%address, %error, "a connection ended early");
        }
    }
}

fn too_many_connections() -> Response {
    tracing::warn!("refused a connection beyond `limits.max_connections`");
    let detail = "the server has reached the limit `max_connections`";
    Error::new(ErrorKind::Overloaded, detail)
        .remedy("try again shortly")
        .into_response()
}
