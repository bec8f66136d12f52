//! Faults and oddities of PuppetDB, played by a stand-in. The real one is in tests/e2e/puppet.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{TIERS, cached, is_unknown, last_event};
use crate::harness::{Database, Server, sample};

struct StandIn {
    url: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    /// `reply` gets the request's number and address. Its clock is years behind ours. With status 0 it hangs.
    fn start(reply: impl Fn(usize, &reqwest::Url) -> (u16, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let (seen, base) = (requests.clone(), url.clone());
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let address = format!("{base}{}", head[0].split(' ').nth(1).unwrap());
                seen.lock().unwrap().push(head.join("\n"));
                match reply(number, &address.parse().unwrap()) {
                    (0, _) => hanging.push(stream),
                    (status, body) => {
                        let date = "Date: Mon, 01 Jan 2001 12:00:00 GMT";
                        write!(
                            stream,
                            "HTTP/1.1 {status} X\r\n{date}\r\nConnection: close\r\n\r\n{body}"
                        )
                        .unwrap();
                    }
                }
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Ten minutes old.
fn fact_set(name: &str) -> Value {
    let data =
        json!([{"name": "tier", "value": "dev"}, {"name": "trusted", "value": {"certname": name}}]);
    json!({"certname": name, "timestamp": "2001-01-01T11:50:00.000Z", "facts": {"data": data}})
}

fn page(names: &[&str], address: &reqwest::Url) -> String {
    let query: HashMap<_, _> = address.query_pairs().collect();
    let number = |key| query[key].parse::<usize>().unwrap();
    let chosen = names.iter().skip(number("offset")).take(number("limit"));
    chosen
        .map(|name| fact_set(name))
        .collect::<Value>()
        .to_string()
}

#[test]
fn paging_survives_an_outage_a_cut_page_and_a_node_that_leaves() {
    const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];
    let puppetdb = StandIn::start(|number, address| match number {
        0 => (
            503,
            "PuppetDB is currently down. Try again later.".to_owned(),
        ),
        1 => (200, page(&NAMES, address)),
        2 => (200, page(&NAMES, address)[..200].to_owned()),
        _ => (200, page(&NAMES[1..], address)),
    });
    let server = Server::with_policy(TIERS);
    let import = ["import", "puppetdb", &puppetdb.url, "--page-size", "4"];
    let output = server.cli(&import).fails(0, "503").fails(0, "cut short");
    assert_eq!(output.stdout, "Stored the facts of 7 nodes.\n");
    let facts = cached(&server, "e");
    assert_eq!(
        (&facts["facts"], &facts["trusted"]),
        (&json!({"tier": "dev"}), &json!({"certname": "e"}))
    );
    let before = last_event(&server);
    server
        .cli(&[&import[..], &["--since", "2000-06-01"]].concat())
        .ok();
    assert_eq!(last_event(&server), before);
    let requests = puppetdb.requests();
    assert!(
        requests
            .last()
            .unwrap()
            .contains("timestamp%22%2C%222000-06-01T00")
    );
    assert!(!requests.concat().to_lowercase().contains("authorization"));
}

#[test]
fn ages_go_by_puppetdbs_own_clock_and_older_facts_bring_only_missing_trusted_data() {
    let puppetdb =
        StandIn::start(|_, address| (200, page(&["hour", "minute", "no name"], address)));
    let server = Server::start();
    for (name, age) in [("hour", 3600), ("minute", 60)] {
        server
            .post_report(name, json!({"facts": {"tier": "live"}, "age": age}))
            .ok();
    }
    server
        .cli(&["import", "puppetdb", &puppetdb.url])
        .fails(1, "skipped `no name`");
    assert_eq!(cached(&server, "hour")["facts"]["tier"], "dev");
    let newer = cached(&server, "minute");
    assert_eq!(
        (&newer["facts"]["tier"], &newer["trusted"]["certname"]),
        (&json!("live"), &json!("minute"))
    );
}

#[test]
fn a_real_page_is_read_and_a_refusal_is_not_retried() {
    let real = std::fs::read_to_string(sample("puppet/puppetdb-factsets-query-one.json")).unwrap();
    let puppetdb = StandIn::start(move |number, _| match number {
        0 => (403, "Permission denied".to_owned()),
        1 | 2 => (503, String::new()),
        _ => (200, real.clone()),
    });
    let server = Server::start();
    let import = ["import", "puppetdb", &puppetdb.url, "--retries", "1"];
    server.cli(&import).fails(1, "certificate-allowlist");
    server
        .cli(&import)
        .fails(1, "error: cannot read from PuppetDB");
    assert_eq!(puppetdb.requests().len(), 3);
    server.cli(&[&import[..], &["--dry-run"]].concat()).ok();
    assert!(is_unknown(&server, "web01.example.test"));
    server.cli(&import).ok();
    assert_eq!(
        cached(&server, "web01.example.test")["facts"]["os"]["family"],
        "Debian"
    );
}

#[test]
fn the_server_asks_only_about_nodes_without_facts_and_rests_after_a_failure() {
    let puppetdb = StandIn::start(
        |_, address| match address.path().rsplit('/').next().unwrap() {
            "new" => (404, "{}".to_owned()),
            "slow" => (0, String::new()),
            name => (200, fact_set(name).to_string()),
        },
    );
    let server = Server::on(
        &Database::new(),
        &[("HOLDFAST_PUPPETDB_URL", &puppetdb.url)],
    );
    server.apply(TIERS);
    assert_eq!(server.ask("web1").placement(), "development by rule");
    assert_eq!(
        server.event_kinds("node=web1"),
        ["facts.imported", "node.moved"]
    );
    assert_eq!(
        server.report("web2", json!({"tier": "live"})).placement(),
        "production by default"
    );
    server.apply(&format!("{TIERS}\n# changed"));
    server.ask("web1").ok();
    server.get("/minion/web3").ok();
    assert_eq!(puppetdb.requests().len(), 2);

    for name in ["new", "slow", "web4"] {
        assert_eq!(server.ask(name).placement(), "- by provisional");
    }
    assert_eq!(puppetdb.requests().len(), 4);
    assert!(server.log().contains("no answer from PuppetDB"));
}
