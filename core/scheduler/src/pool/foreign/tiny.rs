//! An operation that is known to be too small to share. It is timed only to prove that it still is: back to
//! back by one reading of the clock, as in `shortcut`, and otherwise by two.

#![forbid(unsafe_code)]

use super::Site;
use crate::platform::Stamp;
use crate::pool::record::Record;
use crate::pool::{PoolLocator, ThreadContext};

pub(super) struct Tiny<'c> {
    record: &'c Record,
    len: usize,
    most_ticks: u64,
    before: Reading,
}

#[derive(Clone, Copy)]
enum Reading {
    /// Inside a loop that has work for every thread, nothing could be gained.
    None,
    /// The thread's last.
    Earlier(u64),
    AtStart(u64),
}

impl<'c> Tiny<'c> {
    /// `None` if the operation must be measured.
    #[inline(always)]
    pub(super) fn open(
        handle: impl PoolLocator,
        context: ThreadContext<'c>,
        site: &'static Site,
        len: usize,
    ) -> Option<Self> {
        let record = context.sites().find(site.origin(), len)?;
        let proof = record.proof_for(len)?;
        let before = if context.is_sheltered() {
            Reading::None
        } else if site.caution.is_wary() {
            return None;
        } else if proof.least_pause == 0 && !site.caution.is_doubtful() {
            Reading::Earlier(context.local.stamp.get().0)
        } else {
            let (local, now, timing) = (context.local, handle.now(context), context.pool.platform.timing());
            let pause = now.wrapping_sub(local.stamp.get().0);
            // Terms for after a pause admit operations that are worth sharing once they come in a burst. And
            // after a long pause, a measured call must blame the untimed loop before this one.
            if pause < proof.least_pause || (local.untimed.get() != 0 && pause >= proof.most_ticks) {
                return None;
            }
            site.caution.pay_for_reading(timing);
            Reading::AtStart(now)
        };
        // Terms for after a pause are for the first eighth of a loop.
        let most_ticks = if proof.least_pause == 0 { proof.most_ticks } else { 8 * proof.most_ticks };
        Some(Self { record, len, most_ticks, before })
    }

    #[inline(always)]
    pub(super) fn close(self, handle: impl PoolLocator, context: ThreadContext<'_>, site: &Site) {
        let (Reading::Earlier(before) | Reading::AtStart(before)) = self.before else { return };
        let now = handle.now(context);
        context.local.stamp.set(Stamp(now));
        let untimed = context.local.untimed.replace(0);
        if now.wrapping_sub(before) >= self.most_ticks {
            self.overran(context, site, untimed, [before, now].map(Stamp));
        }
    }

    #[cold]
    fn overran(self, context: ThreadContext<'_>, site: &Site, untimed: usize, [before, now]: [Stamp; 2]) {
        let timing = context.pool.platform.timing();
        let nanos = timing.between(before, now);
        self.record.forbid_inline();
        if let Reading::AtStart(_) = self.before {
            self.record.learn_work(self.len, nanos, 1);
            site.caution.observe(timing, 0, nanos);
        } else {
            site.caution.doubt(timing, nanos);
            // The untimed loop before this one may be to blame instead.
            if nanos >= context.pool.shared.kappa.get(timing).asleep
                && let Some(previous) = context.pool.sites.at(untimed)
            {
                previous.suspect();
            }
        }
    }
}
