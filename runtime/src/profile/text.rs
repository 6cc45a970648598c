//! Keeps users' names text, and writes times for people.

use std::fmt::{self, Display, Write};
use std::time::Duration;

/// Text on one line, with nothing that a terminal would act on.
pub(super) struct Printable<'a>(pub(super) &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '"' | '\'' | '\\' => f.write_char(character),
            _ => write!(f, "{}", character.escape_debug()),
        })
    }
}

/// A time in nanoseconds, to three figures in a unit that suits it.
pub(super) struct Time(pub(super) f64);

impl From<Duration> for Time {
    fn from(time: Duration) -> Self {
        Self(time.as_nanos() as f64)
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.0 {
            ..999.5 => (self.0, "ns"),
            ..999.5e3 => (self.0 / 1e3, "µs"),
            ..999.5e6 => (self.0 / 1e6, "ms"),
            _ => (self.0 / 1e9, "s"),
        };
        let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
        f.pad(&format!("{value:.decimals$} {unit}"))
    }
}
