//! The policy for microcontrollers, which must take little flash. It divides nothing wider than a word. `full`
//! documents each item.
//!
//! It leaves out what only a large machine needs. Waking costs a core as little as spinning does, so there is one
//! kappa. No cache is contended, so fewer threads are never tried. Chunks keep the size that the estimate gave them.
//! Times saturate at a word of nanoseconds, which is 4 s.

use super::call::{
    Availability, Calibration, Call, Outcome, Plan, Step, Thresholds, UNKNOWN_WORK, Width, next_probe,
};
use super::cost::{Cost, class};
// Of these functions, only `resume` is called under this policy, as `GROWS`, `WATCHES` and `counts_callers` are false.
pub(crate) use super::full::{
    Knowledge, grown_width, longest_chunk, longest_claim, needs_help, occupies_cpu, resume, skips_lap,
};
use crate::chunk::{ChunkSize, Rate, eighth};
use crate::platform::{Nanos, Timing};

pub(crate) const IS_FULL: bool = false;
pub(crate) const HAS_FAST_PATH: bool = false;
pub(crate) const WATCHES: bool = false;
pub(crate) const QUEUE_CAPACITY: usize = if cfg!(loom) { 2 } else { 16 };
pub(crate) const GROWS: bool = false;
pub(crate) const CALIBRATION_WORDS: usize = 1;
pub(crate) const POLLS_PER_ROUND: u32 = 16;
/// This is a few hand-offs.
pub(crate) const MAX_POLLS: u32 = 1 << 8;

/// The policy's state for one call: so many `indices` are predicted to be so much `work`, or that is 0.
pub(crate) struct Planner {
    work: usize,
    indices: usize,
}

impl Planner {
    pub(crate) fn new(call: &Call, cost: &Cost) -> Self {
        Self { work: scale(cost.work, call.len, 1 << class(call.len)), indices: call.len }
    }

    pub(crate) fn expect(&mut self, work: Nanos) {
        self.work = word(work);
    }

    pub(crate) fn first_step(&mut self, call: &Call, len: usize) -> Step {
        self.indices = len;
        match self.work {
            0 => Step { work: call.shares_unseen(len).then_some(UNKNOWN_WORK), chunk: 1 },
            work => Step { work: Some(work as Nanos), chunk: eighth(len) },
        }
    }

    pub(crate) fn next_step(
        &mut self,
        call: &Call,
        len: usize,
        items: usize,
        lap: Nanos,
        left: usize,
    ) -> Step {
        if call.is_evidence(lap) {
            (self.work, self.indices) = (word(lap), items);
        }
        let work = (self.work != 0).then(|| scale(self.work, left, self.indices) as Nanos);
        let work = work.or((!call.timing.has_clock()).then_some(UNKNOWN_WORK));
        let is_tiny = work.is_some_and(|work| work < call.thresholds.spinning);
        Step { work, chunk: if is_tiny { left } else { next_probe(items, len) } }
    }

    pub(crate) fn width(
        &mut self,
        call: &Call,
        available: Availability,
        work: Nanos,
        _: usize,
        _: Knowledge<'_>,
    ) -> Width {
        let kappa = word(call.thresholds.spinning);
        // While an enclosing loop has work for every thread, only a large loop is worth sharing too.
        let work_per_thread = if available.is_saturated { 16 * kappa } else { kappa / 2 };
        Width::exactly(available.max_threads.min(word(work) / work_per_thread.max(1)))
    }

    pub(crate) fn learn(&self, call: &Call, cost: &mut Cost, (_, calibration): Knowledge<'_>) {
        let (work, kappa) = (word(call.work), kappa(calibration, call.timing));
        // The estimate rises at once and falls by halves.
        cost.work = scale(work, 1 << class(call.len), call.len).max(cost.work / 2).max(1);
        cost.threads = call.threads as u16;
        // Only sharing measures kappa, so one that has risen above a plausible loop falls until that is tried again.
        if call.threads <= 1 && (word(call.timing.hand_off()) / 2..kappa).contains(&work) {
            follow_median(calibration, call.timing, kappa - kappa / 32);
        }
    }
}

/// Chunks take one kappa.
pub(crate) fn first_chunk_size(plan: &Plan, len: usize) -> (ChunkSize, bool) {
    let items = scale(len, word(plan.thresholds.spinning), word(plan.work));
    (ChunkSize::fixed(if plan.work == UNKNOWN_WORK { 1 } else { items }), false)
}

pub(crate) fn next_chunk_size(_: &Plan, last: ChunkSize, _: Rate, _worked: Nanos) -> ChunkSize {
    last
}

pub(crate) fn items_before_retry(_: &Plan, left: usize) -> usize {
    left
}

pub(crate) fn spin_time(_: &Calibration, _: Timing, _threads: usize, _is_caller: bool) -> Option<Nanos> {
    None
}

pub(crate) fn counts_callers(_: &Call) -> bool {
    false
}

pub(crate) fn entry_delay(_index: usize) -> usize {
    0
}

pub(crate) fn thresholds(calibration: &Calibration, timing: Timing) -> Thresholds {
    let kappa = kappa(calibration, timing) as Nanos;
    Thresholds { spinning: kappa, parked: kappa }
}

pub(crate) fn learn_wake_latency(_: &mut Calibration, _: Timing, _latency: Nanos) {}

pub(crate) fn learn_wake_cost(_: &mut Calibration, _: Timing, _cost: Nanos) {}

pub(crate) fn learn_sharing(
    calibration: &mut Calibration,
    timing: Timing,
    kappas: Thresholds,
    outcome: &Outcome,
    elapsed: Nanos,
) {
    if outcome.threads > 1 && outcome.work / 8 < kappas.spinning {
        // Two threads break even when half the work equals the overhead.
        let overhead = word(elapsed).saturating_sub(word(outcome.work) / outcome.threads);
        follow_median(calibration, timing, overhead.saturating_mul(2));
    }
}

fn kappa(calibration: &Calibration, timing: Timing) -> usize {
    if calibration.spinning == 0 { timing.hand_off() as usize } else { calibration.spinning }
}

/// Moves kappa by at most a sixteenth towards `sample`, and keeps it within a factor of eight of the hand-off.
fn follow_median(calibration: &mut Calibration, timing: Timing, sample: usize) {
    let (old, hand_off) = (kappa(calibration, timing), timing.hand_off() as usize);
    let step = old / 16 + 1;
    calibration.spinning = sample.max(old - step).min(old + step).max(hand_off / 8).min(hand_off * 8);
}

fn word(nanos: Nanos) -> usize {
    nanos.try_into().unwrap_or(usize::MAX)
}

/// `value * numerator / denominator`, approximate or saturated where the product overflows.
#[inline(never)]
fn scale(mut value: usize, mut numerator: usize, mut denominator: usize) -> usize {
    loop {
        if let Some(product) = value.checked_mul(numerator) {
            return product.checked_div(denominator).unwrap_or(usize::MAX);
        }
        (value, numerator, denominator) = (value.max(numerator) / 2, value.min(numerator), denominator / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_is_exact_then_close_then_saturated() {
        let half = 1 << (usize::BITS / 2);
        assert_eq!(scale(1_000, 3, 7), 428);
        assert!(scale(100 * half, 77 * half, 11 * half).abs_diff(700 * half) < half);
        assert_eq!([scale(usize::MAX, 8, 2), scale(1, 1, 0)], [usize::MAX; 2]);
    }
}
