//! Checks on the small inputs that many use cases share.

use chrono::{DateTime, Datelike, TimeDelta, Utc};

use super::{Error, Result};
use crate::engine::names::quoted;
use crate::engine::rule::parse_time;
use crate::wire::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, Page};

const MAX_REASON_CHARACTERS: usize = 2000;

pub fn reason(reason: Option<String>) -> Result<Option<String>> {
    match reason.as_deref().map(str::trim) {
        None | Some("") => Ok(None),
        Some(text) if text.contains('\0') => Err(Error::invalid("the reason contains NUL")),
        Some(text) if text.chars().count() > MAX_REASON_CHARACTERS => Err(Error::invalid(format!(
            "the reason is longer than the limit of {MAX_REASON_CHARACTERS} characters"
        ))),
        Some(text) => Ok(Some(text.to_owned())),
    }
}

/// When something begins: now, unless it is scheduled.
pub fn start(at: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
    match at {
        Some(at) if at.year() > 9999 => Err(Error::invalid("the start is after the year 9999")),
        Some(at) if at <= now => Err(Error::invalid(format!(
            "the start {at} is in the past; by the database's clock it is {now}"
        ))
        .remedy("leave it out to begin now")),
        at => Ok(at.unwrap_or(now)),
    }
}

pub fn expiry(
    at: Option<DateTime<Utc>>,
    seconds: Option<u64>,
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    expiry_from(now, at, seconds, now)
}

/// As [`expiry`], with `seconds` counted from `start`.
pub fn expiry_from(
    start: DateTime<Utc>,
    at: Option<DateTime<Utc>>,
    seconds: Option<u64>,
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    let after =
        |seconds: u64| start.checked_add_signed(TimeDelta::try_seconds(seconds.try_into().ok()?)?);
    let end = match (at, seconds) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(Error::invalid(
                "give `expires_at` or `expires_in`, not both",
            ));
        }
        (Some(at), None) => Some(at),
        (None, Some(seconds)) => after(seconds),
    };
    match end.filter(|end| end.year() <= 9999) {
        None => Err(Error::invalid("the expiry is after the year 9999")
            .remedy("leave it out for no expiry")),
        Some(end) if end <= now => Err(Error::invalid(format!(
            "the expiry {end} is in the past; by the database's clock it is {now}"
        ))),
        Some(end) if end <= start => Err(Error::invalid(format!(
            "the expiry {end} is not after the start {start}"
        ))),
        end => Ok(end),
    }
}

pub fn time(
    parameter: &str,
    text: Option<&str>,
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    let parsed = text.map(|text| parse_time(text, now)).transpose();
    parsed.map_err(|message| Error::malformed(format!("`{parameter}`: {message}")))
}

pub fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
        size @ 1..=MAX_PAGE_SIZE => Ok(size),
        _ => Err(Error::malformed(format!(
            "`limit` must be from 1 to {MAX_PAGE_SIZE}"
        ))),
    }
}

pub fn numeric_cursor(cursor: Option<&str>) -> Result<Option<i64>> {
    let parse = |text: &str| {
        text.parse()
            .map_err(|_| Error::malformed(format!("{} is not a cursor of this list", quoted(text))))
    };
    cursor.map(parse).transpose()
}

/// Makes a page from up to `size + 1` items, the last of which only shows that there are more.
pub fn page<T>(mut items: Vec<T>, size: usize, cursor_of: impl Fn(&T) -> String) -> Page<T> {
    let has_more = items.len() > size;
    items.truncate(size);
    Page {
        next: items.last().filter(|_| has_more).map(cursor_of),
        items,
    }
}

/// As [`page`], for items that were read until `room` for them was used up.
pub fn page_within<T>(
    items: Vec<T>,
    size: usize,
    room: usize,
    cursor_of: impl Fn(&T) -> String,
) -> Page<T> {
    let mut page = page(items, size, &cursor_of);
    page.next = page
        .next
        .or(page.items.last().filter(|_| room == 0).map(cursor_of));
    page
}

/// One page of a short list that is in order of name.
pub fn page_by_name<T>(
    items: impl Iterator<Item = T>,
    paging: &crate::wire::Paging,
    name_of: impl Fn(&T) -> &str,
) -> Result<Page<T>> {
    let size = page_size(paging.limit)?;
    let rest = items
        .filter(|item| Some(name_of(item)) > paging.cursor.as_deref())
        .take(size + 1)
        .collect();
    Ok(page(rest, size, |item| name_of(item).to_owned()))
}
