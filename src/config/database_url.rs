//! PostgreSQL's URLs as `psql` reads them, with several hosts.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;

/// Any other is refused: sqlx would log it with its value, and carry on without it.
const PARAMETERS: [&str; 14] = [
    "application_name",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "target_session_attrs",
    "user",
];
/// These take a value for each host.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

/// Several hosts move into the parameters `host` and `port`, since a [`Url`] can have only one.
pub(super) fn parse(text: &str) -> Result<Url, String> {
    let url = Url::parse(&with_hosts_in_query(text).unwrap_or_else(|| text.to_owned())).ok();
    let url = url
        .filter(|url| matches!(url.scheme(), "postgres" | "postgresql") && url.has_authority())
        .ok_or(
            "must read `postgres://USER:PASSWORD@HOST/DATABASE`, with the password percent-encoded",
        )?;
    let mut names = url.query_pairs().map(|(name, _)| name);
    if let Some(name) = names.find(|name| !PARAMETERS.contains(&&**name)) {
        let name = name.escape_debug();
        return Err(format!(
            "has the parameter `{name}`, which is not supported; remove it"
        ));
    }
    let wanted = parameter(&url, "target_session_attrs");
    if !matches!(
        wanted.as_deref(),
        None | Some("any" | "primary" | "read-write")
    ) {
        return Err(
            "has a `target_session_attrs` that does not allow writing; set it to `read-write`"
                .into(),
        );
    }
    let counts = LISTS.map(|name| list(&url, name).len());
    let hosts = counts[0].max(counts[1]).max(1);
    if ![0, hosts].contains(&counts[0])
        || ![0, hosts].contains(&counts[1])
        || ![0, 1, hosts].contains(&counts[2])
    {
        return Err("has lists of hosts and ports of different lengths".into());
    }
    Ok(url)
}

fn with_hosts_in_query(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let split = |host: &'_ str| {
        let pair = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
        let (name, port) = pair.unwrap_or((host, ""));
        let name = percent_decode_str(name.trim_matches(['[', ']'])).decode_utf8_lossy();
        (encoded(&name), port.to_owned())
    };
    let (names, ports): (Vec<_>, Vec<_>) = hosts
        .contains(',')
        .then(|| hosts.split(',').map(split).unzip())?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (names, ports) = (names.join(","), ports.join(","));
    Some(format!(
        "{scheme}://{user}localhost{path}?host={names}&port={ports}&{query}"
    ))
}

fn encoded(value: &str) -> String {
    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// The last value given for it.
pub(crate) fn parameter(url: &Url, name: &str) -> Option<String> {
    let given = url.query_pairs().filter(|(key, _)| key == name).last();
    given.map(|(_, value)| value.into_owned())
}

fn list(url: &Url, name: &str) -> Vec<String> {
    parameter(url, name).map_or(Vec::new(), |text| {
        text.split(',').map(String::from).collect()
    })
}

/// The URL without these parameters. The others keep their spelling.
pub(crate) fn without(url: &Url, names: &[&str]) -> Url {
    let is_kept = |pair: &&str| {
        pair.split('=')
            .next()
            .is_some_and(|name| !name.is_empty() && !names.contains(&name))
    };
    let query =
        Vec::from_iter(url.query().unwrap_or_default().split('&').filter(is_kept)).join("&");
    let mut url = url.clone();
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url
}

/// A URL for each host, in order, with only the parameters that sqlx knows.
pub(crate) fn each_host(url: &Url) -> Vec<Url> {
    let lists = LISTS.map(|name| (name, list(url, name)));
    let count = lists
        .iter()
        .map(|(_, values)| values.len())
        .fold(1, usize::max);
    let shared = without(
        &without(url, &LISTS),
        &["target_session_attrs", "connect_timeout"],
    );
    let of_host = |index: usize| {
        let own = lists.iter().filter_map(|(name, values)| {
            let value = values.get(index).or(values.first());
            value
                .filter(|it| !it.is_empty())
                .map(|it| format!("{name}={}", encoded(it)))
        });
        let query = Vec::from_iter(shared.query().map(String::from).into_iter().chain(own));
        let mut url = shared.clone();
        url.set_query(Some(query.join("&").as_str()).filter(|it| !it.is_empty()));
        url
    };
    (0..count).map(of_host).collect()
}

#[cfg(test)]
mod tests {
    use sqlx::postgres::PgConnectOptions;

    use super::*;

    fn hosts(text: &str) -> Vec<String> {
        let place = |url: Url| {
            let options: PgConnectOptions = url.as_str().parse().unwrap();
            assert_eq!(
                (options.get_username(), options.get_database()),
                ("app", Some("x"))
            );
            let socket = options.get_socket().map(|path| path.display().to_string());
            format!(
                "{} {}",
                socket.unwrap_or(options.get_host().into()),
                options.get_port()
            )
        };
        each_host(&parse(text).unwrap())
            .into_iter()
            .map(place)
            .collect()
    }

    #[test]
    fn several_hosts_are_read_in_each_of_psqls_forms() {
        for text in [
            "postgres://app:a%2Cb@one:1,[::1]:2,%2Frun%2Fpg:3/x?target_session_attrs=read-write",
            "postgresql:///x?user=app&host=one,::1,/run/pg&port=1,2,3&connect_timeout=2",
        ] {
            assert_eq!(hosts(text), ["one 1", "::1 2", "/run/pg 3"]);
        }
        assert_eq!(hosts("postgres://app@one,two/x?port=7"), ["one 7", "two 7"]);
        assert_eq!(hosts("postgres://app:a,b@one:1/x"), ["one 1"]);
    }

    #[test]
    fn what_cannot_work_is_named() {
        let refusal = |query| parse(&format!("postgres://a,b/x?{query}")).unwrap_err();
        assert!(refusal("target_session_attrs=standby").contains("`read-write`"));
        assert!(refusal("port=1,2,3").contains("different lengths"));
    }
}
