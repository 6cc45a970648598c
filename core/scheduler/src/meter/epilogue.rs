//! Work that follows a loop only because the loop was shared, such as concatenating its partial results.

use crate::state::PoolLocator;

/// Calls `op`, and adds its time to the parallel time of the loop that this thread has just run. A loop whose epilogue
/// costs what sharing gained then settles on fewer threads.
pub fn charge_epilogue<R>(pool: impl PoolLocator, op: impl FnOnce() -> R) -> R {
    pool.with_context(|context| {
        let call = context.and_then(|context| context.local.last_parallel_call.take());
        let Some((context, call)) = context.zip(call) else { return op() };
        let (start, result) = (context.now(), op());
        let elapsed =
            call.elapsed.saturating_add(context.pool.platform.timing().between(start, context.now()));
        if let Some(entry) = context.costs().at(call.entry) {
            entry.update(|cost| {
                cost.parallel_time = call.time_before;
                cost.learn_parallel_time(call.len, elapsed);
            });
        }
        result
    })
}
