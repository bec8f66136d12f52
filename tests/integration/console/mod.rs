//! The console over plain HTTP. tests/e2e/console drives it in a browser.

mod admin;
mod changes;
mod figures;
mod finding;
mod pages;
mod runs;
mod sessions;

use regex::Regex;

use crate::harness::{Api, Reply};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn encode(fields: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish()
}

fn try_sign_in(api: &Api, headers: &[(&str, &str)], more: &[(&str, &str)]) -> Reply {
    let fields = [&[("token", api.token.as_deref().unwrap())], more].concat();
    api.with_token(None).send(
        "POST",
        "/console/sign-in",
        &[&[FORM], headers].concat(),
        encode(&fields),
    )
}

/// Someone with a session's cookie, and no token.
pub struct Visitor {
    api: Api,
    cookie: String,
}

impl Visitor {
    #[track_caller]
    pub fn sign_in(api: &Api) -> Self {
        let reply = try_sign_in(api, &[], &[]);
        assert_eq!(reply.status, 303, "{}", reply.text);
        let cookie = reply
            .header("set-cookie")
            .unwrap()
            .split(';')
            .next()
            .unwrap();
        Self {
            api: api.with_token(None),
            cookie: cookie.to_owned(),
        }
    }

    fn at(&self, replica: &Api) -> Self {
        Self {
            api: replica.with_token(None),
            cookie: self.cookie.clone(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.api.send("GET", path, &[("cookie", &self.cookie)], "")
    }

    /// The page to which a reply sends the browser, with the cookie that the reply sets.
    #[track_caller]
    fn follow(&self, reply: &Reply) -> Reply {
        assert_eq!(reply.status, 303, "{}", reply.text);
        let news = reply.header("set-cookie").unwrap_or_default();
        let cookie = format!("{}; {}", self.cookie, news.split(';').next().unwrap());
        let address = reply.header("location").unwrap();
        self.api.send("GET", address, &[("cookie", &cookie)], "")
    }

    fn open(&self, path: &str) -> Reply {
        match self.get(path) {
            reply if reply.status == 303 => self.follow(&reply),
            reply => reply,
        }
    }

    fn post_with(&self, path: &str, headers: &[(&str, &str)], fields: &[(&str, &str)]) -> Reply {
        let headers = [&[FORM, ("cookie", &self.cookie)], headers].concat();
        self.api.send("POST", path, &headers, encode(fields))
    }

    fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.post_with(path, &[], fields)
    }

    #[track_caller]
    fn is_signed_in(&self) -> bool {
        let reply = self.get("/console");
        let is_sent_away = reply.header("location") == Some("/console/sign-in?ended=1");
        assert!(reply.status == 200 || is_sent_away, "{reply:?}");
        !is_sent_away
    }
}

/// Asserts a page with this status, in whose text these phrases stand.
#[track_caller]
fn assert_page(reply: &Reply, status: u16, phrases: &[&str]) {
    let bare = Regex::new("</?code>").unwrap().replace_all(&reply.text, "");
    let bare = Regex::new("<[^>]*>").unwrap().replace_all(&bare, " ");
    let text = bare.split_whitespace().collect::<Vec<_>>().join(" ");
    let kind = Some("text/html; charset=utf-8");
    assert_eq!(
        (reply.status, reply.header("content-type")),
        (status, kind),
        "{text}"
    );
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in: {text}");
    }
}

/// The value of the page's first field with this name.
#[track_caller]
fn field(page: &Reply, name: &str) -> String {
    let pattern = Regex::new(&format!(r#"name="{name}" value="([^"]*)""#)).unwrap();
    pattern.captures(&page.text).expect(name)[1].to_owned()
}
