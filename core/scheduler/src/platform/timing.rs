//! Turns a platform's tick counter into nanoseconds.

use core::time::Duration;

/// A length of time in nanoseconds.
pub type Nanos = u64;

/// A reading of the tick counter.
#[derive(Clone, Copy, Debug)]
pub struct Stamp(pub u64);

/// Fraction bits of `nanos_per_tick`. Spans saturate at 2^44 ns, about five hours.
const FRACTION_BITS: u32 = 20;

/// A platform's tick rate, and the scale of its overheads.
///
/// ```
/// use core::time::Duration;
/// # mod granule { pub use granule_scheduler::platform as embedded; }
/// use granule::embedded::Timing;
///
/// // A 24-bit counter at 1 MHz, on a chip where sharing a loop costs about 40 µs.
/// const TIMING: Timing = Timing::new(1_000_000, 24).with_hand_off(Duration::from_micros(40));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    nanos_per_tick: u64,
    counter_mask: u64,
    hand_off: Nanos,
}

impl Timing {
    /// No clock: nothing is learned, and every loop of two or more items is shared.
    pub const NO_CLOCK: Self = Self { nanos_per_tick: 0, counter_mask: 0, hand_off: 2_000 };

    /// A counter that advances `ticks_per_second` times a second and wraps after `bits` bits.
    ///
    /// # Panics
    ///
    /// If the rate is 0 or over 10^12, or `bits` is not from 8 to 64.
    pub const fn new(ticks_per_second: u64, bits: u32) -> Self {
        Self::checked(ticks_per_second, bits)
            .expect("a clock ticks 1 to 10^12 times a second, and has 8 to 64 bits")
    }

    /// Like [`new`](Self::new), but it gives `None` where that panics.
    #[inline]
    pub const fn checked(ticks_per_second: u64, bits: u32) -> Option<Self> {
        let (1..=1_000_000_000_000, 8..=64) = (ticks_per_second, bits) else { return None };
        Some(Self {
            nanos_per_tick: divide(1_000_000_000 << FRACTION_BITS, ticks_per_second),
            counter_mask: u64::MAX >> (64 - bits),
            ..Self::NO_CLOCK
        })
    }

    /// Sets a first guess at the least work worth sharing with a spinning core: about 5,000 cycles, and by
    /// default 2 µs. The pool measures the true figure, but scales its chunks and spins by this one.
    /// It is held between 100 ns and 10 ms.
    pub const fn with_hand_off(self, hand_off: Duration) -> Self {
        let hand_off = match (hand_off.as_secs(), hand_off.subsec_nanos()) {
            (0, ..100) => 100,
            (0, nanos @ ..10_000_000) => nanos as Nanos,
            _ => 10_000_000,
        };
        Self { hand_off, ..self }
    }

    /// Whether there is a clock.
    #[doc(hidden)]
    #[inline]
    pub fn has_clock(self) -> bool {
        self.nanos_per_tick != 0
    }

    /// The hand-off, in nanoseconds.
    #[doc(hidden)]
    #[inline]
    pub fn hand_off(self) -> Nanos {
        self.hand_off
    }

    /// The time from `start` to `end`, across a wrap too. A step back, as between two cores' counters, is 0.
    #[doc(hidden)]
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub fn between(self, start: Stamp, end: Stamp) -> Nanos {
        let ticks = end.0.wrapping_sub(start.0) & self.counter_mask;
        if ticks > self.counter_mask / 2 { 0 } else { self.nanos(ticks) }
    }

    /// Like `between`, for a start of which one word was kept.
    pub(crate) fn since_word(self, start: usize, end: Stamp) -> Nanos {
        let counter_mask = self.counter_mask & usize::MAX as u64;
        Self { counter_mask, ..self }.between(Stamp(start as u64), end)
    }

    #[inline]
    pub(crate) fn nanos(self, ticks: u64) -> Nanos {
        ticks.saturating_mul(self.nanos_per_tick) >> FRACTION_BITS
    }

    /// The ticks in `nanos`, rounded up.
    pub(crate) fn ticks(self, nanos: Nanos) -> u64 {
        nanos.saturating_mul(1 << FRACTION_BITS).div_ceil(self.nanos_per_tick.max(1))
    }
}

/// `dividend / divisor`, for a divisor below 2^63. On a 32-bit chip the operator would link 900 bytes, for this one use.
const fn divide(mut dividend: u64, divisor: u64) -> u64 {
    let (mut remainder, mut bits) = (0, u64::BITS);
    while bits > 0 {
        // The quotient's bits enter at the bottom, as the dividend's leave at the top.
        (remainder, dividend, bits) = (remainder << 1 | dividend >> 63, dividend << 1, bits - 1);
        if remainder >= divisor {
            (remainder, dividend) = (remainder - divisor, dividend | 1);
        }
    }
    dividend
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converts_fast_and_slow_clocks() {
        let second = |rate| Timing::new(rate, 64).between(Stamp(7), Stamp(7 + rate));
        for rate in [1, 32_768, 10_000_000, 2_445_000_000] {
            assert!(second(rate).abs_diff(1_000_000_000) < 10_000, "{rate} Hz");
        }
    }

    #[test]
    fn measures_across_a_wrap() {
        let timing = Timing::new(1_000_000, 24);
        assert_eq!(timing.between(Stamp(0xff_fffe), Stamp(3)), 5_000);
    }

    #[test]
    fn a_step_back_is_no_time() {
        assert_eq!(Timing::new(1_000_000, 64).between(Stamp(10), Stamp(9)), 0);
    }

    #[test]
    fn a_span_below_one_tick_rounds_up() {
        assert_eq!(Timing::new(32_768, 32).ticks(4_000), 1);
    }
}
