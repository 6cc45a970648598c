//! What has been learned of one site at one class of lengths.

use super::surprise::Credit;
use super::tuner::Tuner;
use crate::platform::Nanos;

/// The class of `len`: the exponent of the power of two at or below it. It is at least 1, as loops of under two items
/// are not measured.
#[inline]
pub(crate) fn class(len: usize) -> usize {
    (len | 2).ilog2() as usize
}

/// A copy of one entry of the cost table. Times are nanoseconds for the least length in the class, or 0 if unknown.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// The time of a call on one thread.
    pub(crate) work: usize,
    /// The time of a call on all useful threads.
    pub(crate) parallel_time: usize,
    pub(crate) tuner: Tuner,
    /// How many threads took part in the last timed call.
    pub(crate) threads: u16,
    pub(crate) credit: Credit,
    /// For a loop, how many items the fast path runs between two offers of the rest.
    pub(crate) part_len: u16,
    /// For a recursion, whether its joins came so fast that its deep levels may be plain calls.
    pub(crate) is_fine: bool,
    /// For a recursion, how many levels offer every join while its site is wary.
    pub(crate) wary_levels: u8,
    pub(crate) budget: TimeBudget,
}

/// Which calls may take the fast path, and what the clock must show for them to stay on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TimeBudget {
    /// Calls that are shorter than this may take it.
    pub(crate) len_limit: u32,
    /// A call, or the first part of one that follows a pause, must end sooner than this. If it is 0, calls are not
    /// timed. While `len_limit` is 0, it only tells the constants below apart.
    pub(crate) max_ticks: u32,
    /// If this is not 0, calls tend to follow a pause of at least so many ticks.
    pub(crate) min_pause: u32,
}

impl TimeBudget {
    /// No call takes the fast path.
    pub(crate) const NONE: Self = Self { len_limit: 0, max_ticks: 0, min_pause: 0 };
    /// No call takes the fast path until one has been measured.
    pub(crate) const MEASURE_NEXT: Self = Self { max_ticks: 1, ..Self::NONE };
    /// No call takes the fast path, and the predicted work is not trusted either, as the last call stopped early. So the
    /// next is measured from its first item.
    pub(crate) const STOPPED: Self = Self { max_ticks: u32::MAX, ..Self::NONE };
    /// The same, where that call was over before a wake would have paid.
    pub(crate) const STOPPED_SOON: Self = Self { max_ticks: u32::MAX - 1, ..Self::NONE };

    #[inline]
    pub(super) fn follows_stop(self) -> bool {
        self == Self::STOPPED || self == Self::STOPPED_SOON
    }
}

impl Cost {
    pub(crate) const UNKNOWN: Self = Self {
        work: 0,
        parallel_time: 0,
        tuner: Tuner::INITIAL,
        threads: 0,
        credit: Credit::NONE,
        part_len: 0,
        is_fine: false,
        wary_levels: 0,
        budget: TimeBudget::NONE,
    };

    #[inline]
    pub(crate) fn levels_if_wary(&self) -> u8 {
        if self.credit.is_wary() { self.wary_levels } else { 0 }
    }

    pub(crate) fn work_for(&self, len: usize) -> Option<Nanos> {
        scale_up(self.work, len)
    }

    pub(super) fn parallel_time_for(&self, len: usize) -> Option<Nanos> {
        scale_up(self.parallel_time, len)
    }

    /// Learns that a call was `work`, and returns the new estimate. That rises at once, since an expensive loop loses
    /// much on one thread, and falls by halves. Small changes are ignored, which keeps the entry's cache line shared.
    pub(crate) fn learn_work(&mut self, len: usize, work: Nanos) -> Nanos {
        let estimate = match self.work_for(len) {
            Some(old) if old.abs_diff(work) <= old / 8 => return old,
            old => work.max(old.unwrap_or(0) / 2),
        };
        self.work = scale_down(estimate, len);
        estimate
    }

    /// Learns that a call on all useful threads took `elapsed`. The estimate falls at once and rises slowly, so that a
    /// preempted call does not make fewer threads look good.
    pub(crate) fn learn_parallel_time(&mut self, len: usize, elapsed: Nanos) {
        let most = self.parallel_time_for(len).map_or(elapsed, |old| old.saturating_add(old.div_ceil(8)));
        self.parallel_time = scale_down(elapsed.min(most), len);
    }
}

const RATIO_BITS: u32 = 8;

/// `len` over the least length of its class, from 1 to 2, with `RATIO_BITS` fraction bits.
fn ratio(len: usize) -> u64 {
    (((len | 1 << class(len)) << (len | 2).leading_zeros()) >> (usize::BITS - 1 - RATIO_BITS)) as u64
}

fn scale_up(nanos: usize, len: usize) -> Option<Nanos> {
    (nanos != 0).then(|| (nanos as Nanos).saturating_mul(ratio(len)) >> RATIO_BITS)
}

fn scale_down(nanos: Nanos, len: usize) -> usize {
    usize::try_from(nanos.saturating_mul(1 << RATIO_BITS) / ratio(len)).unwrap_or(usize::MAX).max(1)
}
