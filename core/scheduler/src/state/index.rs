//! Which thread index a thread has, also while it is in a call on another pool.
//!
//! A thread has an exclusive index in one pool at most, as it hands its calls on any other over. It keeps that index
//! while another pool is current, and has it again when it calls the first from there.

use core::ptr;

use super::context::ThreadContext;
use super::pool::RawPool;
use crate::platform::{HeldIndex, IndexState, Local};
use crate::queue::IndexLock;
use crate::unwind::Restore;

impl Local {
    /// The exclusive index that the thread has, in whichever pool.
    pub(crate) fn held_index(&self) -> Option<HeldIndex> {
        match self.index_state.get() {
            IndexState::None | IndexState::Shared => self.outer_index.get(),
            state => Some(HeldIndex {
                pool: self.pool.get(),
                index: self.index.get(),
                state,
                job_queue: self.job_queue.get(),
            }),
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
    pub(super) fn carry_index(self, held: Option<HeldIndex>, is_worker: bool) -> impl Sized {
        let local = self.local;
        let (state, outer) = match held {
            // SAFETY: `enter` has just read it.
            Some(held) if !is_worker && unsafe { held.pool() }.is(self.pool) => {
                local.index.set(held.index);
                local.job_queue.set(held.job_queue);
                (held.state, None)
            }
            _ if !self.pool.is_exclusive() => (IndexState::Shared, held),
            _ if is_worker => (IndexState::Own, None),
            _ => (IndexState::None, held),
        };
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
        let held = self.local()?.held_index()?;
        // SAFETY: it has just been read.
        unsafe { held.pool() }.is(self).then_some(held.index)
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

    /// Before another thread calls the pool: makes this thread worker 0 for good, and the pool its default. It returns false,
    /// having done nothing, if the thread is inside any pool's call.
    #[inline]
    pub fn adopt_thread(&'static self) -> bool {
        let is_outside =
            |local: &&Local| !local.is_entered.get() && local.index_state.get() == IndexState::None;
        let adopt = |local: &&Local| {
            self.index_lock(0).reset(true);
            local.pool.set(ptr::null());
            super::set_default_pool(local, self);
            ThreadContext { pool: self, local }.set_index(0, IndexState::Own);
        };
        self.local().filter(is_outside).inspect(adopt).is_some()
    }
}
