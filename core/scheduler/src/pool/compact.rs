//! The policy for microcontrollers, in a fifth of the code of `measured` and with no arithmetic wider than a word.
//!
//! A loop is timed, learned and shared on the same boards, and kappa is measured. What goes is what answers to a
//! large machine: waking costs a core as little as spinning does, so there is one kappa; no cache is contended, so
//! fewer threads are never tried; and chunks keep the size that the estimate gave them. Times saturate at 4 s.

use super::job::Task;
use super::measured::{run_piece, run_untimed};
use super::policy::{self, Crew, Kappa, Supply};
use super::publish::{self, Outcome, Plan};
use super::site::Origin;
use super::stopwatch::Stopwatch;
use super::{Flow, PoolLocator, ThreadContext};
use crate::chunk::{Pace, Schedule, eighth};
use crate::platform::{Nanos, SignalMask};

/// Whether loops take this path.
pub(crate) const COMPACT: bool = cfg!(all(target_pointer_width = "32", not(feature = "std")));

const UNKNOWN: usize = usize::MAX;

/// Runs a whole loop.
///
/// # Safety
///
/// `task.unrun` is all of the loop's positions, and is unused.
#[inline(never)]
pub(super) unsafe fn run(handle: impl PoolLocator, origin: Origin, task: &mut Task<'_>) {
    handle.with_context(|context| match context {
        // SAFETY: the caller's duty is the same.
        Some(context) if task.unrun.end >= 2 => unsafe { run_timed(context, origin, task) },
        _ => run_untimed(task),
    });
}

/// # Safety
///
/// As [`run`].
#[inline(never)]
unsafe fn run_timed(context: ThreadContext<'_>, origin: Origin, task: &mut Task<'_>) {
    let (limits, len) = (task.limits, task.unrun.end);
    let (pool, record, least_len) = (context.pool, context.record(origin, len), 1 << len.ilog2());
    let timing = pool.platform.timing();
    let (hand_off, is_auto) = (word(timing.hand_off()), limits.schedule() == Schedule::Auto);
    let kappa = pool.shared.kappa.single(hand_off);
    // An enclosing loop has work for every thread, so only a large one is worth sharing too.
    let least_share = if context.is_sheltered() { 16 * kappa } else { kappa / 2 };

    // The work of `least_len` items, or 0 while nothing is known.
    let mut estimate = record.least_work();
    if !is_auto || estimate == 0 && policy::shares_unseen(timing, len, pool.threads()) {
        estimate = UNKNOWN;
    }
    let (mut watch, mut work, mut threads) = (Stopwatch::start(context, timing), 0_usize, 1);
    let mut wanted = if estimate == 0 { 1 } else { eighth(len) };
    loop {
        let left = task.unrun.len();
        let rest = if estimate == UNKNOWN { UNKNOWN } else { scale(estimate, left, least_len) };
        let seats = pool.threads().min(limits.most_shares(left));
        let shares = if rest == UNKNOWN { seats } else { seats.min(rest / least_share) };
        if shares > 1 {
            let plan = Plan {
                origin,
                crew: Crew { useful: shares, wanted: shares, shares, wake: true },
                supply: Supply { seats: shares, cpus: usize::MAX, awake: 0, portion: shares },
                work: if rest == UNKNOWN { policy::UNKNOWN_WORK } else { rest as Nanos },
                timing,
                kappa: Kappa { awake: kappa as Nanos, asleep: kappa as Nanos },
                start: watch.last(),
                narrow_for: 0,
                signal_mask: SignalMask::NONE,
            };
            // SAFETY: the caller has run the positions before `unrun`.
            let outcome = unsafe { publish::share(context, task, plan) };
            if let Some(Outcome { work: shared, threads: present, .. }) = outcome {
                let (elapsed, shared) = (word(watch.settle(shared)), word(shared));
                (work, threads) = (work.saturating_add(shared), present);
                if is_auto && threads > 1 && shared / 8 < kappa && timing.has_clock() {
                    // Two threads break even when half the work equals the overhead.
                    let overhead = elapsed.saturating_sub(shared / threads);
                    pool.shared.kappa.follow_single(hand_off, overhead.saturating_mul(2));
                }
                break;
            }
        } else if left < len && estimate != 0 && rest < kappa {
            wanted = left;
        }

        let flow = run_piece(task, wanted);
        let (items, lap) = (left - task.unrun.len(), watch.lap());
        work = work.saturating_add(word(lap));
        if flow != Flow::Continue || task.unrun.start == len {
            break;
        }
        if policy::is_evidence(timing, lap) {
            estimate = scale(word(lap), least_len, items).max(1);
        }
        wanted = policy::next_probe(items, len);
    }

    // A full table picks its victim by this.
    context.local.stamp.set(watch.last());
    if timing.has_clock() {
        // It rises at once and falls by halves.
        record.set_least_work(scale(work, least_len, len).max(record.least_work() / 2).max(1), threads);
        // Only sharing measures kappa, so one that has risen above a plausible loop creeps down until that retries.
        if threads == 1 && (hand_off / 2..kappa).contains(&work) {
            pool.shared.kappa.follow_single(hand_off, kappa - kappa / 32);
        }
    }
}

/// Chunks of one kappa, for `len` items shared as planned.
#[inline]
pub(super) fn pace(plan: &Plan, len: usize) -> Pace {
    let in_kappa = scale(len, plan.kappa.awake as usize, plan.work as usize);
    if plan.work == policy::UNKNOWN_WORK { Pace::CAUTIOUS } else { Pace::fixed(in_kappa) }
}

#[inline]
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
