//! How threads become a pool's workers, and how they leave.
//!
//! A worker gets its thread in one of two ways. The thread calls `work`, and stays until shutdown. Or the worker is
//! *absent*: it counts as parked, and waking it makes a request to the pool's `ThreadSource`, which answers with
//! `run_worker` or `cancel_request`. Workers are absent on a host's threads, after `fork`, and after shutdown.
//! `lend` has the workers that are tasks of an executor.

use super::search::{Stay, worker_loop};
use super::wake::{learn_latency, unpark};
use crate::platform::Local;
use crate::queue::fence_before_waking;
use crate::state::{RawPool, ThreadContext, as_installed};
use crate::sync::Ordering::Relaxed;

impl RawPool<'_> {
    /// As [`Pool::work`](crate::Pool::work), for a pool that is named by its loops or whose platform gives the thread's home.
    pub fn work(&self, index: usize) {
        self.assign(index);
        self.enter_as(index, |context| worker_loop(context, Stay::ForGood));
    }

    /// Like `work`, for a pool whose loops may have to be found from the thread's home.
    #[inline]
    pub(crate) fn work_installed(&self, index: usize) {
        self.assign(index);
        self.serve(index, Stay::ForGood);
    }

    /// Makes worker `index` one that wakers count on, for a thread that is about to serve as it.
    #[inline]
    pub(super) fn assign(&self, index: usize) {
        let first = usize::from(!self.is_exclusive());
        assert!(
            (first..self.threads()).contains(&index),
            "a worker's index is below `threads()`, and 0 is for callers"
        );
        let worker = &self.workers[index];
        assert!(!worker.is_assigned.swap(true, Relaxed), "two threads entered a pool as the same worker");
        worker.parker.mark_running();
        worker.is_free.store(true, Relaxed);
    }

    fn serve(&self, index: usize, stay: Stay) {
        self.enter_as(index, |context| as_installed(Some(context), || worker_loop(context, stay)));
    }

    fn enter_as(&self, index: usize, op: impl FnOnce(ThreadContext<'_>)) {
        ThreadContext::enter(
            self,
            self.local().expect("a worker needs its thread's `Local`"),
            Some(index),
            op,
        );
    }

    /// Calls `op` with the index of worker `index`, for what that worker's own thread does before and after it works.
    pub fn as_worker(&self, index: usize, op: &mut dyn FnMut()) {
        match self.local().filter(|_| index < self.workers.len()) {
            Some(local) => ThreadContext::enter(self, local, Some(index), |_| op()),
            None => op(),
        }
    }

    /// Answers a request, on the thread that came. It works until shutdown or, if it `is_borrowed`, until it runs out
    /// of work. A thread that is already in a parallel region cancels the request, as it may hold a lock that unrelated
    /// items want.
    pub fn run_worker(&self, index: usize, is_borrowed: bool) {
        self.answer_request(index, if is_borrowed { Stay::UntilIdle } else { Stay::ForGood });
    }

    #[inline]
    pub(super) fn answer_request(&self, index: usize, stay: Stay) {
        if self.local().is_none_or(Local::is_in_parallel_region) {
            return self.cancel_request(index);
        }
        if self.workers[index].parker.is_waking() {
            learn_latency(self, &self.workers[index].parker);
        }
        self.shared.parked.workers.fetch_sub(1, Relaxed);
        self.serve(index, stay);
    }

    /// Answers a request for which no thread came. The worker is requested again when it is next wanted.
    pub fn cancel_request(&self, index: usize) {
        #[cfg(feature = "alloc")]
        self.inbox.inspect(|inbox| inbox.was_refused.store(true, Relaxed));
        self.workers[index].parker.set_absent();
    }

    /// As [`Pool::shut_down`](crate::Pool::shut_down).
    pub fn shut_down(&self) {
        // Relaxed: it publishes nothing, and the fence orders it against each worker's last look before parking.
        self.shared.is_stopping.store(true, Relaxed);
        fence_before_waking();
        let assigned = self.workers.iter().filter(|worker| worker.is_assigned.load(Relaxed));
        assigned.for_each(|worker| _ = unpark(self, &worker.parker));
    }

    /// Undoes [`shut_down`](Self::shut_down). Each worker that has left is requested when it is next wanted.
    pub fn reopen(&self) {
        // Relaxed: a caller that sees this late runs one more loop without help.
        self.shared.is_stopping.store(false, Relaxed);
        // Requests that met the shutdown were cancelled, and callers would otherwise go on standing in for workers.
        #[cfg(feature = "alloc")]
        self.inbox.inspect(|inbox| inbox.was_refused.store(false, Relaxed));
        self.stop_watch();
    }

    /// After [`reopen`](Self::reopen): requests threads for the work that was queued while none could be had.
    pub fn resume_work(&self) {
        #[cfg(feature = "alloc")]
        for index in 0..self.exclusive().map_or(0, |_| self.threads()) {
            super::wake::wake_for_pending(self, index);
        }
    }

    /// While no thread works for the pool: makes every worker absent.
    pub fn detach_threads(&self) {
        self.shared.parked.workers.store(0, Relaxed);
        #[cfg(feature = "alloc")]
        if self.has_first_worker() {
            self.assign_absent(0);
        }
        self.assign_absent_below(self.threads());
    }

    /// Raises a limit of one thread to `threads`, or to as many as there is room for. The new workers are absent. Only
    /// the first such call does anything.
    pub fn raise_thread_limit(&self, threads: usize) {
        if let Ok(threads) = core::num::NonZeroUsize::try_from(threads.min(self.workers.len()))
            && threads.get() > 1
            && !self.workers[1].is_assigned.swap(true, Relaxed)
        {
            self.assign_absent_below(threads.get());
            self.limit_threads(threads);
        }
    }

    fn assign_absent_below(&self, threads: usize) {
        for index in 1..threads {
            self.assign_absent(index);
        }
        self.stop_watch();
    }

    /// Lets wakers request a thread for worker `index`, which has none.
    pub(super) fn assign_absent(&self, index: usize) {
        let worker = &self.workers[index];
        self.shared.parked.workers.fetch_add(1, Relaxed);
        worker.is_assigned.store(true, Relaxed);
        worker.parker.set_absent();
        worker.is_free.store(true, Relaxed);
    }

    /// In the child of a `fork`: forgets the threads that stayed behind, and the work that they had started.
    ///
    /// # Safety
    ///
    /// This is the process's only thread.
    pub unsafe fn after_fork(&self) {
        self.set_tracing(false);
        self.loop_slots.iter().for_each(|slot| slot.header.gate.close());
        self.orphan_job_queues();
        // SAFETY: the contract is the same.
        unsafe { self.shared.overflows.orphan() };
        #[cfg(feature = "alloc")]
        if let Some(inbox) = self.inbox {
            // SAFETY: the contract is the same.
            unsafe { inbox.forget_jobs() };
            let own = self.held_index();
            for index in 0..self.workers.len() {
                self.index_lock(index).reset(own == Some(index));
            }
        }
        self.shared.watch.is_looking.store(0, Relaxed);
        self.shared.active_callers.set(0);
        self.shared.parked.callers.store(0, Relaxed);
        self.detach_threads();
    }
}
