//! Times and ages for people.

use chrono::{DateTime, TimeDelta, Utc};

pub fn exact(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// `2h 5m ago`, or `in 3d`.
pub fn relative(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    match now - time {
        // Allows for a difference between this machine's clock and the database's.
        gap if gap.abs() < TimeDelta::seconds(2) => "just now".to_owned(),
        gap if gap > TimeDelta::zero() => format!("{} ago", span(gap)),
        gap => format!("in {}", span(-gap)),
    }
}

/// `2h ago (2026-01-05 10:00:00 UTC)`.
pub fn both(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    format!("{} ({})", relative(time, now), exact(time))
}

/// Rounded to two units, so that a pin just made for four hours has `4h` left.
pub fn span(length: TimeDelta) -> String {
    let seconds = (length.num_milliseconds() + 500) / 1000;
    let minutes = (seconds + 30) / 60;
    let hours = (minutes + 30) / 60;
    let two = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match (seconds, minutes, hours) {
        (..60, _, _) => format!("{seconds}s"),
        (_, ..60, _) => format!("{minutes}m"),
        (_, ..1440, _) => two(minutes / 60, 'h', minutes % 60, 'm'),
        (_, _, ..168) => two(hours / 24, 'd', hours % 24, 'h'),
        _ => format!("{}d", (hours + 12) / 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_round_to_two_units() {
        for (seconds, text) in [
            (59, "59s"),
            (89, "1m"),
            (3599, "1h"),
            (14_399, "4h"),
            (5400, "1h 30m"),
            (86_399, "1d"),
            (93_600, "1d 2h"),
            (7_775_999, "90d"),
        ] {
            assert_eq!(span(TimeDelta::seconds(seconds)), text);
        }
    }
}
