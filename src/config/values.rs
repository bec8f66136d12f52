//! Parsers for settings' values. Each fails with what it expected.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    /// Text on a terminal, else JSON.
    Auto,
    Json,
    Text,
}

type Parsed<T> = Result<T, &'static str>;

const LONGEST_TIME: Duration = Duration::from_secs(24 * 3600);
const LARGEST_COUNT: u32 = 1_000_000;
/// Room for one fact report of the largest size.
const LEAST_MEMORY: usize = 32 << 20;

pub(super) fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub(super) fn address(text: &str) -> Parsed<SocketAddr> {
    let found = text.to_socket_addrs().ok();
    (found.and_then(|found| found.min_by_key(SocketAddr::is_ipv6)))
        .ok_or("an address and port such as `127.0.0.1:8144` or `[::]:8144`")
}

pub(super) fn boolean(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err("`true` or `false`"),
    }
}

pub(super) fn count(text: &str) -> Parsed<u32> {
    (text
        .parse()
        .ok()
        .filter(|count| (1..=LARGEST_COUNT).contains(count)))
    .ok_or("a whole number from 1 to 1000000")
}

pub(super) fn duration(text: &str) -> Parsed<Duration> {
    (humantime::parse_duration(text)
        .ok()
        .filter(|time| !time.is_zero() && *time <= LONGEST_TIME))
    .ok_or("a time of up to a day, such as `500ms` or `10s`")
}

pub(super) fn memory(text: &str) -> Parsed<usize> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let unit: Option<usize> = match unit.trim().to_ascii_lowercase().as_str() {
        "" => Some(1),
        "mib" => Some(1 << 20),
        "gib" => Some(1 << 30),
        "mb" => Some(1_000_000),
        "gb" => Some(1_000_000_000),
        _ => None,
    };
    (unit.and_then(|unit| unit.checked_mul(number.parse().ok()?)))
        .filter(|bytes| (LEAST_MEMORY..=usize::MAX >> 8).contains(bytes))
        .ok_or("a size of at least 32 MiB, such as `256MiB` or `1GiB`")
}

pub(super) fn http_url(text: &str) -> Parsed<reqwest::Url> {
    (reqwest::Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https")))
    .ok_or("a URL such as `https://puppetdb.example.com:8081`")
}

pub(super) fn log_format(text: &str) -> Parsed<LogFormat> {
    match text.to_ascii_lowercase().as_str() {
        "auto" => Ok(LogFormat::Auto),
        "json" => Ok(LogFormat::Json),
        "text" => Ok(LogFormat::Text),
        _ => Err("`auto`, `json` or `text`"),
    }
}

pub(super) fn log_level(text: &str) -> Parsed<tracing::Level> {
    (text.parse()).map_err(|_| "`error`, `warn`, `info`, `debug` or `trace`")
}

pub(crate) fn is_loopback(url: &reqwest::Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}
