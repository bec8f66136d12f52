//! A route is declared once: its handler, its OpenAPI entry and its lane. The type of its body limits that body's size.

use std::collections::HashMap;

use axum::http::Method;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::App;

/// Where a route runs, so that slow work never holds up answers from memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    /// Requests without facts, on the threads that keep the connections.
    Answers,
    /// Requests with facts.
    Reports,
    /// Facts and events that want no answer, on the same threads.
    Uploads,
    /// On threads of its own. A request ends with 503 when the database goes away under it.
    Administration,
    /// The console, and addresses without a route, on the threads of administration.
    Pages,
    /// Quick, and works in an outage.
    Static,
    /// Exempt from `max_requests`: an overloaded replica that failed its health checks would be restarted.
    Monitoring,
}

impl Lane {
    /// Each of three kinds of caller has `max_requests` of its own: compilers and masters, the API, and browsers with strangers.
    pub(super) fn share(self, has_credential: bool) -> Option<usize> {
        match self {
            Self::Monitoring => None,
            Self::Answers | Self::Reports | Self::Uploads if has_credential => Some(0),
            Self::Administration | Self::Static if has_credential => Some(1),
            _ => Some(2),
        }
    }

    /// The label `kind` in metrics.
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Answers => "classify",
            Self::Reports => "report",
            Self::Monitoring => "monitoring",
            Self::Uploads | Self::Administration | Self::Pages | Self::Static => "other",
        }
    }
}

pub type Route = (Lane, UtoipaMethodRouter<App>);

/// Lists handlers by lane, as `Lane: handler, handler; …`.
macro_rules! routes {
    ($($lane:ident: $($handler:ident),+;)+) => {
        vec![$($({
            $crate::http::reply::assert_safe($handler);
            ($crate::http::routes::Lane::$lane, utoipa_axum::routes!($handler))
        }),+),+]
    };
}
pub(crate) use routes;

#[derive(Default)]
pub struct Lanes(HashMap<Method, matchit::Router<Lane>>);

impl Lanes {
    pub(super) fn of(&self, method: &Method, path: &str) -> Lane {
        let method = if method == Method::HEAD {
            &Method::GET
        } else {
            method
        };
        let found = self.0.get(method).and_then(|paths| paths.at(path).ok());
        found.map_or(Lane::Pages, |found| *found.value)
    }
}

pub fn assemble(mut router: OpenApiRouter<App>, routes: Vec<Route>) -> (OpenApiRouter<App>, Lanes) {
    let mut lanes = Lanes::default();
    for (lane, route) in routes {
        for (path, item) in &route.1.paths {
            let operations = [&item.get, &item.post, &item.put, &item.patch, &item.delete];
            let methods = [
                Method::GET,
                Method::POST,
                Method::PUT,
                Method::PATCH,
                Method::DELETE,
            ];
            for (method, _) in methods
                .into_iter()
                .zip(operations)
                .filter(|it| it.1.is_some())
            {
                // axum refuses two routes that collide, just below.
                let _ = lanes.0.entry(method).or_default().insert(path, lane);
            }
        }
        router = router.routes(route);
    }
    (router, lanes)
}
