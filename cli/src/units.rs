//! Numbers for people, to four significant digits.

use granule::raw::text::{Significant, Time};

pub(crate) fn number(value: f64) -> String {
    Significant(value).to_string()
}

pub(crate) fn time(micros: f64) -> String {
    Time { micros }.to_string()
}

pub(crate) fn nanos(nanos: u64) -> String {
    Time::from_nanos(nanos as f64).to_string()
}
