//! A thread together with its current pool. This gives types to the pointers in the thread's `Local`.

use core::ptr;

use super::pool::RawPool;
use super::task_node::TaskNode;
use crate::cost::{CostEntry, CostTable};
use crate::platform::{FloatMode, Local, Nanos, Panic, SignalMask, Stamp};
use crate::policy::IS_FULL;
use crate::queue::Gate;
use crate::sync::RelaxedU32;
use crate::unwind::Restore;

/// A thread and its current pool.
#[derive(Clone, Copy)]
pub struct ThreadContext<'a> {
    pub(crate) pool: &'a RawPool<'a>,
    pub(crate) local: &'a Local,
}

/// Whether the thread that owns `local` has a current pool.
#[inline]
pub fn has_pool(local: &Local) -> bool {
    !local.pool.get().is_null()
}

/// Makes `pool` current for good on the thread that owns `local`, if no pool is.
pub fn set_global_pool(local: &Local, pool: &'static RawPool<'static>) {
    if !has_pool(local) {
        local.pool.set(ptr::from_ref(pool).cast());
        local.costs.set(ptr::from_ref(pool.costs().0) as *const [()]);
    }
}

/// Calls `op` with the current pool of the thread that owns `local`, if it has one.
#[inline(always)]
pub fn with_context<R>(local: &Local, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
    // SAFETY: `op` cannot keep the reference.
    op(unsafe { ThreadContext::of(Some(local)) })
}

/// Counts a `join` on the thread that owns `local`, and says whether it may run as two plain calls.
#[inline(always)]
pub fn skips_join(local: &Local) -> bool {
    let countdown = local.join_countdown.get();
    if countdown != 0 {
        local.join_countdown.set(countdown - 1);
    }
    countdown != 0
}

impl<'a> ThreadContext<'a> {
    /// The current pool of the thread that owns `local`, if it has one.
    ///
    /// # Safety
    ///
    /// The result is used only within the call that asks for it.
    #[inline(always)]
    pub(super) unsafe fn of(local: Option<&'a Local>) -> Option<Self> {
        let local = local?;
        // SAFETY: the pool is static, or borrowed by a call of `enter` further up this stack.
        Some(Self { pool: unsafe { local.pool.get().cast::<RawPool<'a>>().as_ref() }?, local })
    }

    /// Calls `op` in `pool`, outside all of that pool's work: as the `worker` with that index, or else as a caller.
    pub(crate) fn enter<R>(
        pool: &RawPool<'_>,
        local: &Local,
        worker: Option<usize>,
        op: impl FnOnce(ThreadContext<'_>) -> R,
    ) -> R {
        // Only a heap pool, which can request threads, needs to know these.
        #[cfg(feature = "alloc")]
        let (held, _region, _entered) = (
            local.held_index(),
            Restore::set(&local.is_in_outer_region, local.is_in_parallel_region()),
            Restore::set(&local.is_entered, true),
        );
        #[cfg(feature = "std")]
        let _installed = Restore::set(&local.installed, ptr::null());
        let _pool = Restore::set(&local.pool, ptr::from_ref(pool).cast());
        let _costs =
            IS_FULL.then(|| Restore::set(&local.costs, ptr::from_ref(pool.costs().0) as *const [()]));
        let _index = Restore::set(&local.index, worker.unwrap_or(0));
        let _node = Restore::set(&local.node, ptr::null());
        let _gate = Restore::set(&local.saturated_gate, ptr::null());
        let _queue = Restore::set(&local.job_queue, ptr::null());
        let _last_queue = Restore::set(&local.last_job_queue, ptr::null());
        let _scope = Restore::set(&local.scope, (ptr::null(), 0));
        let context = ThreadContext { pool, local };
        let _recursion = context.switch_recursion(ptr::null());
        #[cfg(feature = "alloc")]
        let _state = context.carry_index(held.as_ref(), worker.is_some());
        op(context)
    }

    /// The current pool.
    #[inline]
    pub fn pool(self) -> &'a RawPool<'a> {
        self.pool
    }

    /// This thread's index in the pool, for a thread that is inside one of its calls.
    #[inline]
    pub fn index(self) -> usize {
        self.local.index.get()
    }

    /// The running total of nanoseconds by which the work of this thread's parallel calls, summed over all threads,
    /// has exceeded the time that they took. It wraps.
    #[inline]
    pub fn nested_work(self) -> Nanos {
        self.local.nested_work.get()
    }

    /// Whether this thread is one of the pool's workers, and not a caller.
    #[inline]
    pub(crate) fn is_worker(self) -> bool {
        #[cfg(feature = "alloc")]
        if self.pool.is_exclusive() {
            return self.local.index_state.get() == crate::platform::IndexState::Own;
        }
        self.index() != 0
    }

    /// The pool's cost table as this thread last knew it, which spares touching the pool. If the table has grown since,
    /// every lookup fails, and `new_cost_entry` brings the thread up to date.
    #[inline]
    pub(crate) fn costs(self) -> CostTable<'a> {
        if !IS_FULL || self.local.pool.get() != ptr::from_ref(self.pool).cast() {
            return self.pool.costs();
        }
        // SAFETY: under this policy, the pointer is always set together with the current pool's, to one of that pool's tables.
        CostTable(unsafe { &*(self.local.costs.get() as *const [CostEntry]) })
    }

    #[inline]
    pub(crate) fn now(self) -> Stamp {
        self.pool.now()
    }

    /// The innermost parallel work that this thread is inside.
    #[inline]
    pub(crate) fn node(self) -> Option<&'a TaskNode<'a>> {
        // SAFETY: the node is borrowed by a call of `inside` further up this stack, and this crate uses the result only
        // within the function that asked for it.
        unsafe { self.local.node.get().cast::<TaskNode<'a>>().as_ref() }
    }

    /// Whether an enclosing loop still has work for all the threads worth using, so that sharing small work gains
    /// nothing.
    #[inline]
    pub fn is_saturated(self) -> bool {
        // SAFETY: the gate is borrowed by a call of `inside` further up this stack.
        unsafe { self.local.saturated_gate.get().cast::<Gate>().as_ref() }.is_some_and(Gate::is_open)
    }

    /// Calls `op` as part of the work of `node`. A loop that has all the threads that it can use passes its gate too.
    #[inline]
    pub(crate) fn inside<R>(self, node: &TaskNode<'_>, gate: Option<&Gate>, op: impl FnOnce() -> R) -> R {
        let gate = gate.map_or(self.local.saturated_gate.get(), |gate| ptr::from_ref(gate).cast());
        let _gate = Restore::set(&self.local.saturated_gate, gate);
        let _node = Restore::set(&self.local.node, ptr::from_ref(node).cast());
        let _recursion = self.switch_recursion(ptr::null());
        op()
    }

    /// Calls `op`, which must not unwind, with another thread's signal `mask`. Thieves of this thread's jobs take it too.
    #[inline]
    pub(crate) fn with_signal_mask<R>(self, mask: SignalMask, op: impl FnOnce() -> R) -> R {
        let shared = (cfg!(unix) && self.is_worker())
            .then(|| self.job_queue())
            .flatten()
            .map(|queue| &queue.signal_mask);
        let outer = shared.map(|shared| (shared, shared.replace(mask)));
        let result = mask.run(self.pool.platform, op);
        outer.inspect(|&(shared, outer)| _ = shared.replace(outer));
        result
    }

    /// Calls `op` in place of a thread that has this `float_mode` and signal `mask`, and catches its panic.
    #[cfg(feature = "alloc")]
    pub(crate) fn as_caller(
        self,
        float_mode: FloatMode,
        mask: SignalMask,
        op: &mut dyn FnMut(),
    ) -> Result<(), Panic> {
        // The next check-in then records this mask for the thieves of the thread's jobs.
        if self.job_queue().is_none() {
            self.pool.job_queues[self.index()].expire();
        }
        self.with_signal_mask(mask, || {
            self.pool.in_mode_of_job(float_mode, || self.pool.platform.catch_panic(op))
        })
    }

    /// Makes joins belong to `recursion` until the result is dropped. If it is null, the next `join` starts its own.
    /// The countdown is cleared at both ends, as it belongs to one recursion.
    #[inline]
    pub(crate) fn switch_recursion(self, recursion: *const ()) -> impl Sized {
        struct ClearOnDrop<'a>(&'a RelaxedU32);
        impl Drop for ClearOnDrop<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(0);
            }
        }
        self.local.join_countdown.set(0);
        (Restore::set(&self.local.recursion, recursion), ClearOnDrop(&self.local.join_countdown))
    }
}
