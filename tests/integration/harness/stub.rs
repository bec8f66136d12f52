//! A stand-in for a webhook's receiver, or for a replica or a proxy that misbehaves in ways that the real server cannot be made to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

pub struct Stub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    reply: Reply,
    requests: Vec<Received>,
}

#[derive(Clone)]
pub enum Reply {
    Raw(String),
    Hang,
}

#[derive(Debug)]
pub struct Received {
    /// Such as `GET /node/a`.
    pub route: String,
    pub headers: Vec<String>,
    pub body: Value,
}

impl Reply {
    pub fn new(status: u16, headers: &str, body: &str) -> Self {
        let length = body.len();
        Self::Raw(format!(
            "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
        ))
    }

    pub fn answer(environment: &str) -> Self {
        Self::new(
            200,
            "holdfast-source: rule\r\n",
            &format!("environment: {environment}\n"),
        )
    }

    pub fn stale(environment: &str) -> Self {
        Self::new(
            200,
            "holdfast-source: rule\r\nholdfast-stale: true\r\n",
            &format!("environment: {environment}\n"),
        )
    }

    pub fn problem(status: u16) -> Self {
        Self::new(
            status,
            "",
            r#"{"type": "x", "title": "t", "detail": "the cause", "remedy": "the remedy"}"#,
        )
    }
}

impl Stub {
    pub fn new(reply: Reply) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            reply,
            requests: Vec::new(),
        }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(request) = receive(&stream) else {
                    continue;
                };
                let mut state = shared.lock();
                state.requests.push(request);
                match &state.reply {
                    Reply::Raw(reply) => drop(stream.write_all(reply.as_bytes())),
                    Reply::Hang => hanging.push(stream),
                }
            }
        });
        Self { url, state }
    }

    pub fn reply(&self, reply: Reply) {
        self.state.lock().reply = reply;
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Received> {
        std::mem::take(&mut self.state.lock().requests)
    }
}

/// A port that refuses connections, and that no other test can take while the socket lives.
pub fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

fn receive(stream: &TcpStream) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(Received {
        route: head.first()?.trim_end_matches(" HTTP/1.1").to_owned(),
        headers: head[1..].to_vec(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}
