//! Work that follows a loop only because it was shared, such as joining its runs' results.
//!
//! It is charged to the loop's time at full width, so that a loop whose sequel eats the gain settles on fewer
//! threads.

#![forbid(unsafe_code)]

use super::{PoolLocator, policy};
use crate::platform::Nanos;

/// A thread's last call at full width, as its record took it in.
#[derive(Clone, Copy)]
pub(super) struct WideCall {
    /// The record's address.
    pub(super) record: usize,
    pub(super) len: usize,
    /// The record's time at full width before the call.
    pub(super) before: Option<Nanos>,
    pub(super) elapsed: Nanos,
}

/// Calls `op`, as the sequel of the loop that this thread has just run.
pub fn charge_epilogue<R>(handle: impl PoolLocator, op: impl FnOnce() -> R) -> R {
    handle.with_context(|context| {
        let Some((context, call)) =
            context.and_then(|context| Some((context, context.local.wide_call.take()?)))
        else {
            return op();
        };
        let (start, result) = (context.now(), op());
        let elapsed =
            call.elapsed.saturating_add(context.pool.platform.timing().between(start, context.now()));
        if let Some(record) = context.sites().at(call.record) {
            record.set_wide(call.len, policy::next_wide(call.before, elapsed));
        }
        result
    })
}
