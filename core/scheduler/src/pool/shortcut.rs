//! Runs a loop that is known to be too small to share, looking at the clock just enough to prove that it
//! still is. All of this is inlined into the user's code.
//!
//! Back to back, one reading does: it follows the first eighth, and is compared with the thread's last. The
//! rest goes untimed, and the next loop blames this one if it finds a long gap. After a pause that would prove
//! nothing, so a loop that usually follows one is timed from its start to its end.

#![forbid(unsafe_code)]

use super::record::{Proof, Record};
use super::site::Origin;
use super::{Flow, PoolLocator, ThreadContext};
use crate::chunk::{Limits, eighth};
use crate::platform::Stamp;

pub(super) struct Shortcut<'a> {
    /// `None` once no more readings are due.
    check: Option<Check<'a>>,
    has_failed: bool,
}

#[derive(Clone, Copy)]
struct Check<'a> {
    context: ThreadContext<'a>,
    record: &'a Record,
    proof: Proof,
    /// The reading before the loop.
    before: u64,
    first_piece_passed: bool,
}

impl<'a> Shortcut<'a> {
    const UNCHECKED: Self = Self { check: None, has_failed: false };

    /// `None` if the loop must be measured.
    #[inline(always)]
    pub(super) fn open(
        handle: impl PoolLocator,
        context: Option<ThreadContext<'a>>,
        origin: Origin,
        len: usize,
    ) -> Option<Self> {
        let Some(context) = context else { return Some(Self::UNCHECKED) };
        if len < 2 {
            return context.pool.tracer().is_none().then_some(Self::UNCHECKED);
        }
        let record = context.sites().find(origin, len)?;
        let proof = record.proof_for(len)?;
        if context.is_sheltered() {
            return Some(Self::UNCHECKED);
        }
        // Read before the body runs, as inner loops move the stamp.
        let Stamp(mut before) = context.local.stamp.get();
        if proof.least_pause != 0 {
            let now = handle.now(context);
            if now.wrapping_sub(before) >= proof.least_pause {
                context.local.burst_start.set(Stamp(now));
            }
            // A long burst may deserve other terms, and an untimed loop before this one may deserve blame.
            let burst = now.wrapping_sub(context.local.burst_start.get().0);
            if burst >= proof.most_ticks || context.local.untimed.get() != 0 {
                return None;
            }
            context.local.stamp.set(Stamp(now));
            before = now;
        }
        Some(Self {
            check: Some(Check { context, record, proof, before, first_piece_passed: false }),
            has_failed: false,
        })
    }

    #[inline(always)]
    pub(super) fn first_piece(&self, limits: Limits, len: usize) -> usize {
        if self.check.is_some() { limits.piece(eighth(len), len) } else { len }
    }

    /// After each piece: whether to run all the rest.
    #[inline(always)]
    pub(super) fn goes_on(&mut self, handle: impl PoolLocator, flow: Flow) -> bool {
        let Some(check) = self.check.take().filter(|_| flow == Flow::Continue) else { return false };
        let (local, now) = (check.context.local, handle.now(check.context));
        let ticks = now.wrapping_sub(check.before);
        if !check.first_piece_passed && ticks >= check.proof.most_ticks {
            self.has_failed = true;
            return false;
        }
        local.stamp.set(Stamp(now));
        if check.first_piece_passed {
            if ticks / 8 >= check.proof.most_ticks {
                check.record.suspect();
            }
            return false;
        }
        if check.proof.least_pause == 0 {
            local.untimed.set(core::ptr::from_ref(check.record).addr());
        } else {
            self.check = Some(Check { first_piece_passed: true, ..check });
        }
        true
    }

    /// Whether the first piece was too slow, so that the rest is still to be run and measured.
    #[inline(always)]
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed
    }
}
