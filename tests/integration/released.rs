//! Public items of the first release that have moved or been renamed, as a program of that time uses them.

#[expect(unused_imports, reason = "only the paths are checked")]
use holdfast::{
    api::{App, Gate, Payload, Peer, Shared, Workers, end_in_outage},
    client::Report as LocalReport,
    console::Room,
    engine::answer::{AnswerId, groups_id},
    engine::classify::Source,
    engine::node::{Cause, FactChange, Signature, Status, WarningKind},
    engine::rule::Scope,
    formats::text::{one_line, steers_terminal},
    formats::wording::{cells, events, reasons, time, words},
    service::{Few, NamedReport, Presented, Question, Report, Service},
    store::{Lane, LockedNode, Projection, Session, Store},
    wire::{changes::Action, migration::Export, reports::FactReport},
};

use crate::harness::{ADMIN_TOKEN, Server, block_on};

#[test]
fn the_first_releases_methods_still_work() {
    let server = Server::start();
    server.pin("mill1", "development").ok();
    block_on(async {
        let options = server.database.url().parse().unwrap();
        let store = Store::open(options, 2).await.unwrap();
        let mut session: Session = store.read(Lane::Administration).await.unwrap();
        let (names, nothing) = (["mill1".parse().unwrap()], Projection::default());
        assert!(session.nodes_named(&names, &nothing).await.unwrap()[0].exists);

        let service = Service::start(store).await.unwrap();
        let caller = service.authenticate(Presented::Token(ADMIN_TOKEN)).await;
        let caller = caller.unwrap();
        let node = service
            .node(&caller.clone().permit().unwrap(), "mill1")
            .await;
        assert_eq!(node.unwrap().summary.source, Source::Pin);
        let operator = caller.permit().unwrap();
        let change = service.change_node(&operator, "mill1", Action::Unpin, None);
        assert!(change.await.unwrap().changed);
    });
    assert_eq!(server.ask("mill1").placement(), "production by default");
}
