//! Finds out whether a loop that updates cells with atomics is faster on one thread, where it needs none.
//!
//! Threads that update the same cache lines can take many times as long as one. That depends on the data, so it is
//! measured. The scheduler's own trials do not find it: they halve the threads, and the gain comes only with the last.
//!
//! The first call is shared, and timed. The next starts *alone*, and shares its rest as soon as it falls behind that
//! time. Whichever way has lost is tried again only when that costs little beside the time that has passed.

#![forbid(unsafe_code)]

use core::ops::Range;

use granule_core::chunk::even_range;
use granule_core::raw::RelaxedU32;

use super::ranges::Code;

/// The nanoseconds of work between two readings of the clock, if each thread of a shared call did its full part.
const SHORTEST_PIECE: f32 = 20_000.0;
/// A piece that runs alone then takes at most a sixteenth of the shared time.
const PIECES_PER_THREAD: usize = 16;
/// How far a loop that runs alone may fall behind, as a part of the shared time. Its caches start cold.
const SLACK: f32 = 1.0 / 8.0;
/// The shared calls after one that fell behind. Trying again then costs about a hundredth.
const CALLS_AFTER_LOSS: u32 = 16;
/// Calls stay alone for 2, 8, 32 and then 128 shared times. The first are few, as one slow shared call proves little.
const MOST_WINS: u32 = 3;

/// How a part of the loop is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Alone,
    Shared,
}

/// What is known of a site's loop, for each power of two of its length. Callers that race here affect only speed.
pub(super) struct Contention([Record; usize::BITS as usize]);

struct Record {
    /// The bits of the nanoseconds for each item of a shared call, or 0 if the next call is to measure that.
    shared_item: RelaxedU32,
    /// How many calls are shared before one tries running alone.
    shared_calls: RelaxedU32,
    /// The bits of how long calls have run alone since the last shared one, counted in shared times.
    time_alone: RelaxedU32,
    /// How many measurements in a row running alone has beaten.
    wins: RelaxedU32,
}

impl Contention {
    pub(super) fn new() -> Self {
        let zero = || RelaxedU32::new(0);
        let record =
            |_| Record { shared_item: zero(), shared_calls: zero(), time_alone: zero(), wins: zero() };
        Self(core::array::from_fn(record))
    }

    /// Covers `0..len` by calls of `run`, up to the first that fails. `elapsed` gives the nanoseconds since the start.
    pub(super) fn run(
        &self,
        len: usize,
        threads: usize,
        elapsed: impl Fn() -> f32,
        mut run: impl FnMut(Range<usize>, Way) -> Code,
    ) -> Code {
        let most_pieces = PIECES_PER_THREAD * threads;
        if len < most_pieces {
            return run(0..len, Way::Shared);
        }
        let record = &self.0[len.ilog2() as usize];
        let shared_time = f32::from_bits(record.shared_item.get()) * len as f32;
        let shared_calls = record.shared_calls.get();
        if shared_time == 0.0 || shared_calls > 0 {
            let code = run(0..len, Way::Shared);
            if code == 0 {
                record.shared_item.set((elapsed() / len as f32).to_bits());
                record.shared_calls.set(shared_calls.saturating_sub(1));
            }
            return code;
        }

        let pieces = ((shared_time * threads as f32 / SHORTEST_PIECE) as usize).clamp(1, most_pieces);
        let mut spent = 0.0;
        for piece in 0..pieces {
            let range = even_range(len, pieces, piece);
            if spent > range.start as f32 / len as f32 + SLACK {
                record.lose();
                return run(range.start..len, Way::Shared);
            }
            match run(range, Way::Alone) {
                0 => spent = elapsed() / shared_time,
                code => return code,
            }
        }
        if spent > 1.0 {
            record.lose()
        } else {
            record.win(spent)
        }
        0
    }
}

impl Record {
    fn lose(&self) {
        // After wins, the cause may be a preemption, so the next call but one tries again.
        self.shared_calls.set(if self.wins.get() > 0 { 1 } else { CALLS_AFTER_LOSS });
        self.time_alone.set(0);
        self.wins.set(0);
    }

    /// A call has run alone in `spent` shared times.
    fn win(&self, spent: f32) {
        let (time_alone, wins) = (f32::from_bits(self.time_alone.get()) + spent, self.wins.get());
        if time_alone < (2 << (2 * wins)) as f32 {
            return self.time_alone.set(time_alone.to_bits());
        }
        self.shared_item.set(0);
        self.time_alone.set(0);
        self.wins.set((wins + 1).min(MOST_WINS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::cell::Cell;

    const LEN: usize = 100_000;

    /// The time of so many `calls` on a fake clock, over that of the best way. `alone` gives an item's time, linear in
    /// its index, and an item takes `shared` when it is shared.
    fn regret(
        site: &Contention,
        calls: u32,
        threads: usize,
        alone: impl Fn(usize) -> f32,
        shared: f32,
    ) -> f32 {
        let time_alone = |range: Range<usize>| alone(range.start.midpoint(range.end)) * range.len() as f32;
        let call = |_| {
            let (clock, mut next) = (Cell::new(0.0), 0);
            let run = |range: Range<usize>, way| {
                assert_eq!(core::mem::replace(&mut next, range.end), range.start);
                let time = if way == Way::Alone { time_alone(range) } else { shared * range.len() as f32 };
                clock.set(clock.get() + time);
                0
            };
            assert_eq!((site.run(LEN, threads, || clock.get(), run), next), (0, LEN));
            clock.get()
        };
        (0..calls).map(call).sum::<f32>() / calls as f32 / time_alone(0..LEN).min(shared * LEN as f32)
    }

    #[test]
    fn a_loop_that_gains_from_threads_loses_little_to_the_trials() {
        for threads in [2, 8, 96] {
            let (shared, uneven) = (1000.0 / threads as f32, |index| 2000.0 * index as f32 / LEN as f32);
            assert!(regret(&Contention::new(), 2, threads, |_| 1000.0, shared) < 1.1);
            assert!(regret(&Contention::new(), 200, threads, |_| 1000.0, shared) < 1.02);
            assert!(regret(&Contention::new(), 200, threads, uneven, shared) < 1.05);
        }
    }

    #[test]
    fn a_contended_loop_runs_alone_until_that_changes() {
        let site = Contention::new();
        assert!(regret(&site, 1000, 8, |_| 10.0, 50.0) < 1.03);
        assert!(regret(&site, 200, 8, |_| 400.0, 50.0) < 1.02);
    }

    #[test]
    fn one_slow_shared_call_is_soon_forgotten() {
        let site = Contention::new();
        regret(&site, 1, 2, |_| 100.0, 500.0);
        assert!(regret(&site, 100, 2, |_| 100.0, 50.0) < 1.15);
    }

    #[test]
    fn a_failure_ends_the_loop_and_teaches_nothing() {
        let (site, mut ways) = (Contention::new(), vec![]);
        for code in [2, 0, 3, 0] {
            let run = |_, way| {
                ways.push(way);
                code
            };
            assert_eq!(site.run(LEN, 2, || 100.0, run), code);
        }
        assert_eq!(ways, [Way::Shared, Way::Shared, Way::Alone, Way::Alone]);
    }
}
