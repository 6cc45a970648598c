//! Which thread index a thread has, also while it is in a call on another pool.
//!
//! A thread keeps its index while another pool is current, and has it again when it calls the first from there. It hands
//! its calls on the other pool over, so it has a second exclusive index only where it stands in for an absent worker.

use core::ptr;

use super::context::ThreadContext;
use super::pool::RawPool;
use crate::platform::{HeldIndex, IndexState, Local};
use crate::queue::IndexLock;
use crate::unwind::Restore;

impl Local {
    /// The innermost exclusive index that the thread has, in whichever pool.
    pub(crate) fn held_index(&self) -> Option<HeldIndex> {
        let outer = self.outer_index.get();
        match self.index_state.get() {
            // SAFETY: it is null, or points into a call of `enter` further up this stack.
            IndexState::None | IndexState::Shared => unsafe { outer.as_ref() }.copied(),
            state => {
                let (pool, index, job_queue) = (self.pool.get(), self.index.get(), self.job_queue.get());
                Some(HeldIndex { pool, index, state, job_queue, outer })
            }
        }
    }
}

/// The innermost index in `pool` that is `wanted`, starting from one that the thread has just been found to hold.
fn find_held(mut next: Option<HeldIndex>, pool: &RawPool<'_>, wanted: Option<usize>) -> Option<HeldIndex> {
    loop {
        let held = next?;
        // SAFETY: the pool and the next link each belong to a call further up this stack.
        unsafe {
            if held.pool().is(pool) && wanted.is_none_or(|index| index == held.index) {
                return Some(held);
            }
            next = held.outer.as_ref().copied();
        }
    }
}

impl HeldIndex {
    /// # Safety
    ///
    /// This has just been read from the calling thread's `Local`, and the result is used only within the current call.
    pub(crate) unsafe fn pool<'a>(self) -> &'a RawPool<'a> {
        // SAFETY: the pool is static, or borrowed by a call of `enter` further up this stack.
        unsafe { &*self.pool.cast() }
    }
}

impl<'a> ThreadContext<'a> {
    /// For `enter`: sets the thread's standing in its new pool, until the result is dropped. It `held` this index before.
    pub(super) fn carry_index(self, held: Option<&HeldIndex>, is_worker: bool) -> impl Sized {
        let local = self.local;
        let state = match find_held(held.copied(), self.pool, None) {
            Some(own) if !is_worker => {
                local.index.set(own.index);
                local.job_queue.set(own.job_queue);
                own.state
            }
            _ if !self.pool.is_exclusive() => IndexState::Shared,
            _ if is_worker => IndexState::Own,
            _ => IndexState::None,
        };
        let outer = held.map_or(ptr::null(), ptr::from_ref);
        (Restore::set(&local.index_state, state), Restore::set(&local.outer_index, outer))
    }

    /// This thread's index, unless it is outside all of the pool's calls.
    #[inline]
    pub fn thread_index(self) -> Option<usize> {
        (self.local.index_state.get() != IndexState::None).then(|| self.index())
    }

    /// Whether the thread may start work without taking an index first.
    #[inline(always)]
    pub(crate) fn may_work(self) -> bool {
        !matches!(self.local.index_state.get(), IndexState::None | IndexState::Reserved)
    }

    /// Whether the thread has an index, but must leave all further work to that index's worker.
    pub(crate) fn is_reserved(self) -> bool {
        self.local.index_state.get() == IndexState::Reserved
    }

    /// Makes `index` the thread's, whose lock it has just taken.
    pub(crate) fn set_index(self, index: usize, state: IndexState) {
        self.local.index.set(index);
        self.local.index_state.set(state);
        self.local.last_queue_number.set(index);
        self.local.last_job_queue.set(ptr::from_ref(&*self.pool.job_queues[index]).cast());
    }
}

impl<'a> RawPool<'a> {
    #[inline]
    pub(crate) fn index_lock(&self, index: usize) -> &'a IndexLock {
        self.job_queues[index].index_lock()
    }

    /// The index that the calling thread has in this pool, if indices are exclusive there.
    pub fn held_index(&self) -> Option<usize> {
        Some(find_held(self.local()?.held_index(), self, None)?.index)
    }

    /// Whether the calling thread has `index`, in this call or an enclosing one.
    pub(crate) fn holds(&self, index: usize) -> bool {
        find_held(self.local().and_then(Local::held_index), self, Some(index)).is_some()
    }

    /// Before any thread starts: keeps index 0 for [`adopt_thread`](Self::adopt_thread).
    pub fn reserve_first_index(&self) {
        self.index_lock(0).reset(true);
    }

    /// Has every later caller hand over, so that only the pool's own threads run its work.
    #[inline]
    pub fn close_to_callers(&self) {
        for index in 0..self.workers.len() {
            self.index_lock(index).close();
        }
    }

    /// Like [`install`](Self::install), for a thread whose loops run none of the user's code. It works as thread 0, beside
    /// whichever thread has that index.
    #[inline]
    pub fn install_without_index<R>(&self, op: impl FnOnce() -> R) -> R {
        self.install(|| {
            let local = self.local().filter(|local| local.index_state.get() == IndexState::None);
            let _state = local.map(|local| Restore::set(&local.index_state, IndexState::Shared));
            op()
        })
    }

    /// After `reserve_first_index`, and once only: makes this thread worker 0 for good, and the pool its default. It returns
    /// false, having done nothing, if the thread is inside any pool's call.
    #[inline]
    pub fn adopt_thread(&'static self) -> bool {
        let is_outside =
            |local: &&Local| !local.is_entered.get() && local.index_state.get() == IndexState::None;
        let adopt = |local: &&Local| {
            local.pool.set(ptr::null());
            super::set_global_pool(local, self);
            ThreadContext { pool: self, local }.set_index(0, IndexState::Own);
        };
        self.local().filter(is_outside).inspect(adopt).is_some()
    }
}
