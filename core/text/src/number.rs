//! Numbers and times for people. The formatter's precision is the number of significant digits, and defaults to 4.
//! Its width is ignored, so pad the resulting string instead.

use core::fmt::{self, Display, Formatter};

const DEFAULT_DIGITS: usize = 4;

/// The least value that rounds to 1 at `digits` significant digits.
fn rounds_to_one(digits: usize) -> f64 {
    let mut half = 0.5;
    for _ in 0..digits {
        half /= 10.0;
    }
    1.0 - half
}

/// A number to some significant digits, with an exponent if it is below 0.001 or from 10,000.
#[derive(Clone, Copy, Debug)]
pub struct Significant(pub f64);

impl Display for Significant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (value, digits) = (self.0, f.precision().unwrap_or(DEFAULT_DIGITS).max(1));
        match value.abs() {
            0.0 => f.write_str("0"),
            size @ 0.001..10_000.0 => {
                // From 0.001, two zeros follow the point. Each further power of ten takes a decimal away.
                let powers = match size / rounds_to_one(digits) {
                    ..0.01 => 0,
                    ..0.1 => 1,
                    ..1.0 => 2,
                    ..10.0 => 3,
                    ..100.0 => 4,
                    ..1_000.0 => 5,
                    _ => 6,
                };
                write!(f, "{value:.*}", (digits + 2).saturating_sub(powers))
            }
            _ => write!(f, "{value:.*e}", digits - 1),
        }
    }
}

/// A time, shown to some significant digits in the unit that suits it.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    /// The time in microseconds.
    pub micros: f64,
}

impl Time {
    /// The time of so many nanoseconds.
    pub fn from_nanos(nanos: f64) -> Self {
        Self { micros: nanos / 1e3 }
    }

    /// The time as a number and its unit. Where a unit allows, the number is from 1 to under 1,000 once it is
    /// rounded to `digits` significant digits.
    pub fn in_unit(self, digits: usize) -> (f64, &'static str) {
        match self.micros / rounds_to_one(digits) {
            0.0 | 1.0..1e3 => (self.micros, "µs"),
            ..1.0 => (self.micros * 1e3, "ns"),
            ..1e6 => (self.micros / 1e3, "ms"),
            _ => (self.micros / 1e6, "s"),
        }
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(DEFAULT_DIGITS);
        let (value, unit) = self.in_unit(digits);
        write!(f, "{:.digits$} {unit}", Significant(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits_across_powers_of_ten() {
        let numbers = [0.0, 0.001, -0.012_345_6, 9.9994, 9.9996, 1234.5678, 12_345.6];
        let expected = ["0", "0.001000", "-0.01235", "9.999", "10.00", "1235", "1.235e4"];
        assert_eq!(numbers.map(|value| Significant(value).to_string()), expected);
    }

    #[test]
    fn the_unit_is_chosen_after_rounding() {
        let times = [0.0, 0.0791, 999.4, 999.6, 4.08e6].map(|micros| format!("{:.3}", Time { micros }));
        assert_eq!(times, ["0 µs", "79.1 ns", "999 µs", "1.00 ms", "4.08 s"]);
    }
}
