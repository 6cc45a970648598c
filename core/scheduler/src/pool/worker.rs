//! How threads become a pool's workers: for good, when summoned, and again after `fork`.

use core::ptr;

use super::local::Restore;
use super::sleep::Bell;
use super::{COMPACT, RawPool, helper};
use crate::platform::Local;
use crate::sync::{AtomicBool, Ordering};

/// One worker's slot. Its flags are `Relaxed`: they publish nothing, and `free` is set before the sleeper's
/// fence, so a waker that matters sees it.
pub(super) struct Worker {
    pub(super) bell: Bell,
    /// Whether a thread has come for it, or comes when summoned.
    filled: AtomicBool,
    /// Filled and in no loop.
    free: AtomicBool,
}

impl Worker {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            Self { bell: Bell::new(), filled: AtomicBool::new(false), free: AtomicBool::new(false) }
        }
    }

    #[inline]
    pub(super) fn is_free(&self) -> bool {
        self.free.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn set_free(&self, free: bool) {
        self.free.store(free, Ordering::Relaxed);
    }
}

/// Finds threads for a pool whose workers start on demand. No method may unwind.
pub trait ThreadSource: Send + Sync {
    /// Finds a thread for worker `index`. It must see to one call of [`RawPool::run_worker`] or
    /// [`RawPool::cancel_request`] for that worker.
    fn request(&self, index: usize);

    /// The pool is limited to one thread, has room for more, and is starting work that it could share. The source may
    /// answer with [`RawPool::raise_thread_limit`]. It is called often, so it should usually return at once.
    fn reconsider_limit(&self) {}
}

impl RawPool<'_> {
    /// Raises a limit of one thread to `threads`, or to as many as there is room for. The new workers are requested
    /// when they are first wanted. Only the first such call does anything.
    pub fn raise_thread_limit(&self, threads: usize) {
        let threads = threads.min(self.workers.len());
        if threads > 1 && !self.workers[1].filled.swap(true, Ordering::Relaxed) {
            self.shared.sleepers.idle.fetch_add(threads - 1, Ordering::Relaxed);
            self.shared.staffed.set(threads - 1);
            for worker in &self.workers[1..threads] {
                worker.filled.store(true, Ordering::Relaxed);
                worker.bell.vacate();
                worker.set_free(true);
            }
            self.shared.thread_limit.set(threads);
        }
    }

    /// Lets the thread source raise a limit of one thread.
    #[inline]
    pub fn reconsider_limit(&self) {
        if let Some(source) = self.summon.filter(|_| self.threads() == 1 && self.workers.len() > 1) {
            source.reconsider_limit();
        }
    }

    /// Serves as worker number `index` until [`shut_down`](Self::shut_down).
    ///
    /// # Panics
    ///
    /// If `index` is not in `1..threads()`, that worker is already present, or the platform has no
    /// [`Local`] for this thread.
    pub fn work(&self, index: usize) {
        assert!((1..self.threads()).contains(&index), "a worker's index is at least 1 and below `threads()`");
        let worker = &self.workers[index];
        assert!(
            !worker.filled.swap(true, Ordering::Relaxed),
            "two threads entered a pool as the same worker"
        );
        worker.set_free(true);
        if !COMPACT {
            self.shared.staffed.add(1);
        }
        self.serve(index, false);
    }

    fn serve(&self, index: usize, is_lent: bool) {
        let local = self.local().expect("a worker needs its thread's `Local`");
        local.enter(self, index, |context| helper::serve(context, &self.workers[index], is_lent));
    }

    /// Calls `op` as worker `index` would, but without serving as it: for what its thread does before and after.
    pub fn as_worker(&self, index: usize, op: &mut dyn FnMut()) {
        match self.local().filter(|_| index < self.workers.len()) {
            Some(local) => local.enter(self, index, |_| op()),
            None => op(),
        }
    }

    /// Makes every call of [`work`](Self::work) return. Loops still finish, on their callers.
    pub fn shut_down(&self) {
        // Relaxed: publishes nothing; the fence orders it against each worker's last look before sleep.
        self.shared.stopping.store(true, Ordering::Relaxed);
        super::sleep::before_ringing();
        for worker in self.workers {
            worker.bell.ring(self);
        }
    }

    /// Undoes [`shut_down`](Self::shut_down). Each worker that has left is summoned when it is next wanted.
    pub fn reopen(&self) {
        // Relaxed: a caller that sees this late runs one more loop without help.
        self.shared.stopping.store(false, Ordering::Relaxed);
    }

    /// While no thread works for the pool: has each worker summoned when it is first wanted.
    pub fn detach_threads(&self) {
        for worker in &self.workers[1..self.threads()] {
            worker.filled.store(true, Ordering::Relaxed);
            worker.set_free(true);
            worker.bell.vacate();
        }
        self.shared.sleepers.idle.store(self.threads() - 1, Ordering::Relaxed);
        self.shared.staffed.set(self.threads() - 1);
    }

    pub(super) fn summon(&self, bell: &Bell) {
        if let Some(summon) = self.summon.filter(|_| cfg!(feature = "alloc"))
            && let Some(index) = self.workers.iter().position(|worker| ptr::eq(&worker.bell, bell))
        {
            if self.shared.stopping.load(Ordering::Relaxed) {
                return self.cancel_request(index);
            }
            // A host that runs the job on this very thread must not make a worker of it.
            let _engaged = self.local().map(|local| Restore::set(&local.also_engaged, true));
            summon.request(index);
        }
    }

    /// Answers a summons, on the thread that came: until shutdown or, if it `is_lent`, until it runs out of
    /// work. A thread that is already inside some parallel work declines, as it may hold a lock that
    /// unrelated items want.
    pub fn run_worker(&self, index: usize, is_lent: bool) {
        if self.local().is_none_or(Local::is_engaged) {
            return self.cancel_request(index);
        }
        self.workers[index].bell.note_latency(self);
        self.shared.sleepers.idle.fetch_sub(1, Ordering::Relaxed);
        self.serve(index, is_lent);
    }

    /// Answers a summons for which no thread came. The worker is summoned again when it is next wanted.
    pub fn cancel_request(&self, index: usize) {
        self.workers[index].bell.vacate();
    }

    /// In the child of a `fork`: forgets the threads that stayed behind, and the work that they had started.
    ///
    /// # Safety
    ///
    /// This is the process's only thread.
    pub unsafe fn after_fork(&self) {
        self.set_tracing(false);
        self.boards.iter().for_each(|board| board.notice.door.close());
        self.orphan_desks();
        #[cfg(feature = "alloc")]
        self.shared.spills.orphan(self);
        self.shared.callers.set(0);
        self.shared.sleepers.waiting.store(0, Ordering::Relaxed);
        self.detach_threads();
    }
}

impl<F: Fn(usize) + Send + Sync> ThreadSource for F {
    fn request(&self, index: usize) {
        self(index);
    }
}
