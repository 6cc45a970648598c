//! Tells a site and the pool's watcher of a call that has proved far longer than predicted.

use crate::platform::Nanos;
use crate::policy::{self, Cost, WatchCycle};
use crate::state::ThreadContext;

/// Changes a site's credit for a call of `len` items that proved to be `work`, and took `elapsed`. The site must not have
/// learned that work yet.
pub(super) fn learn_credit(
    context: ThreadContext<'_>,
    cost: &mut Cost,
    len: usize,
    work: Nanos,
    elapsed: Nanos,
) {
    let timing = context.pool.platform.timing();
    if policy::is_surprise(context.pool.thresholds(timing), cost.work_for(len), work, elapsed) {
        learn_surprise(context, cost, work);
    } else if cost.credit.is_wary() {
        cost.credit = cost.credit.after_call(timing, elapsed);
    }
}

#[cold]
pub(super) fn learn_surprise(context: ThreadContext<'_>, cost: &mut Cost, work: Nanos) {
    let (timing, cycle) = (context.pool.platform.timing(), &context.pool.shared.watch.cycle);
    let delay = context.pool.timed_park().map_or(Nanos::MAX, |timed| timed.resolution().as_nanos() as Nanos);
    cost.wary_levels = policy::wary_levels(timing, work).max(cost.levels_if_wary());
    cost.credit = cost.credit.after_surprise(timing, work, delay);
    cycle.set(WatchCycle::from_word(cycle.get()).hurry(timing, work).to_word());
}
