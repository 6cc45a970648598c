//! Joins an indexed source to a consumer in a loop body, and has the scheduler run that.

mod items;
mod pairwise;
mod ranges;
mod reproducible;
mod short_sum;
mod tree;

pub(super) use self::items::Discard;
use self::pairwise::Pairwise;
use self::ranges::InRanges;
use self::reproducible::{InLeaves, InlineNodes};
use crate::iter::layer::stoppable;
use crate::iter::{Consumer, Indexed};
use crate::raw::{self, CallSite, LoopBody, PoolLocator, after_dropping};

/// The `Pipeline::drive` of a chain that is read by index.
#[inline]
pub(crate) fn drive_indexed<S, H, C>(source: S, call: CallSite<H>, consumer: C) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    if C::MAY_STOP {
        choose_body(source, call, stoppable(consumer))
    } else {
        choose_body(source, call, consumer)
    }
}

/// Runs the loop in the body that groups its items as `consumer` needs.
#[inline]
fn choose_body<S, H, C>(mut source: S, call: CallSite<H>, consumer: C) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    let (len, call) = (source.index_count(), call.with(source.options()));
    // SAFETY: this function owns the source and releases it once, so its indices are all unused.
    unsafe {
        source.release();
        if C::REPRODUCIBLE {
            run_in_leaves(call, InRanges { source, consumer }, len)
        } else if C::MAY_BE_PAIRWISE && consumer.is_pairwise() {
            if len <= tree::FEW {
                short_sum::run(call, source, consumer, len)
            } else {
                run_long_sum(call, Pairwise { source, consumer }, len)
            }
        } else {
            run_and_drop(call, InRanges { source, consumer }, len)
        }
    }
}

/// This is not inlined, so that the frame of a short sum does not hold a long one's trees.
///
/// # Safety
///
/// As [`raw::run`].
#[inline(never)]
unsafe fn run_long_sum<H: PoolLocator, J: LoopBody>(call: CallSite<H>, body: J, len: usize) -> J::Output {
    // SAFETY: this function's contract is that of `raw::run`.
    unsafe { run_and_drop(call, body, len) }
}

/// Runs a `reproducible` loop.
///
/// # Safety
///
/// The source is released, and none of its indices has been used.
#[inline]
unsafe fn run_in_leaves<S, H, C>(call: CallSite<H>, ranges: InRanges<S, C>, len: usize) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    let leaf_len = reproducible::leaf_len(len).max(call.options.limits.min_len());
    // An empty loop has one leaf too, whose output is the result.
    let (call, leaves) = (call.keeping_name_and_schedule(), len.div_ceil(leaf_len).max(1));
    // SAFETY: each leaf stands for indices of its own, which the caller says are unused.
    unsafe {
        // Two dozen large accumulators, and their copies, would not fit a stack.
        #[cfg(feature = "alloc")]
        if size_of::<C::Output>() > 64 {
            let body = InLeaves::<_, _, alloc::vec::Vec<_>>::new(ranges, len, leaf_len);
            return run_in_pool(call, body, leaves);
        }
        run_in_pool(call, InLeaves::<_, _, InlineNodes<_>>::new(ranges, len, leaf_len), leaves)
    }
}

/// Like `run_and_drop`, for a body whose `conclude` calls the user's closures, which may rely on a thread index.
///
/// # Safety
///
/// As [`raw::run`].
#[inline(always)]
unsafe fn run_in_pool<H: PoolLocator, J>(call: CallSite<H>, body: J, len: usize) -> J::Output
where
    J: LoopBody<Output: Send>,
{
    // SAFETY: this function's contract is that of `raw::run`, and `in_pool` calls its closure once.
    let output = raw::in_pool(call.pool, || unsafe { raw::run(call, &body, len) });
    after_dropping(body, output)
}

/// Runs `body`, and then drops it, with the user's closures.
///
/// # Safety
///
/// As [`raw::run`].
#[inline(always)]
unsafe fn run_and_drop<H: PoolLocator, J: LoopBody>(call: CallSite<H>, body: J, len: usize) -> J::Output {
    // SAFETY: this function's contract is that of `raw::run`.
    let output = unsafe { raw::run(call, &body, len) };
    after_dropping(body, output)
}
