//! What a pool on the heap keeps for work that no thread of its own waits for: calls that were handed over, detached
//! tasks and broadcasts.

use alloc::boxed::Box;
use core::ops::Deref;

use super::heap_pool::filled;
use super::job::Job;
use super::job_list::{End, JobList, force_unlock};
use super::pool::RawPool;
use crate::policy;
use crate::queue::{Lock, Parker};
use crate::sync::{
    AtomicBool, AtomicPtr, AtomicUsize, CachePadded, Newest, Ordering, Ordering::Relaxed, RelaxedUsize,
};

/// Its atomics are `Relaxed`: they publish nothing, and a parking thread looks after its fence.
pub(crate) struct Inbox {
    /// Whether a thread index belongs to one thread at a time. If not, every caller works, as thread 0.
    pub(super) is_exclusive: bool,
    /// As `HeapPool::follow_rayon`.
    pub(crate) follows_rayon: bool,
    /// Held while a broadcast's jobs are listed. Two broadcasts whose closures meet at a barrier would deadlock if workers
    /// began them in different orders.
    pub(crate) broadcasting: Lock<()>,
    /// Calls and detached tasks from threads that have no index.
    pub(crate) from_outside: JobList,
    /// Calls from the threads of other pools, which a thread of this one may be waiting for.
    pub(crate) from_pools: JobList,
    /// By thread index.
    pub(crate) mailboxes: Box<[CachePadded<Mailbox>]>,
    /// How many jobs any worker may take. It rises before a job is listed, and falls after one is taken.
    pub(crate) queued: AtomicUsize,
    /// How many of those have ever been taken. It wraps.
    pub(crate) taken: RelaxedUsize,
    /// The nanoseconds after which the pool counts as stalled, or 0 for the longest.
    pub(crate) patience: RelaxedUsize,
    /// Whether worker 0 is assigned, or soon will be.
    pub(crate) has_first_worker: AtomicBool,
    /// Whether a request for a thread has been cancelled since the pool was last opened.
    pub(crate) was_refused: AtomicBool,
    /// Where callers park while their calls run. The thread that ends a call wakes its caller, who may have left by then,
    /// so these belong to the pool. There are as many as have ever been needed at once.
    pub(crate) parkers: Newest<(AtomicBool, Parker)>,
    /// As `RawPool::user_data`. Whatever hands a thread work in this pool orders its setting before that thread's look.
    user_data: AtomicPtr<()>,
}

with_initial_values! {
    /// The jobs that belong to one thread index.
    pub(crate) struct Mailbox {
        /// The detached tasks that were spawned under it. Its holder takes the newest, and other workers the oldest.
        pub(crate) spawned: JobList = JobList::new(),
        /// Tasks that must start in order. Each has a job in `spawned`, which runs whichever of these is oldest.
        pub(crate) in_order: JobList = JobList::new(),
        /// Jobs that only this worker may run.
        pub(crate) broadcasts: JobList = JobList::new(),
        /// The job that the caller who has this index is waiting for this worker to run.
        pub(crate) delegated: JobList = JobList::new(),
        /// Where that caller parks meanwhile.
        pub(crate) delegator: Parker = Parker::new(),
    }
}

impl Inbox {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            is_exclusive: false,
            follows_rayon: false,
            broadcasting: Lock::new(()),
            from_outside: JobList::new(),
            from_pools: JobList::new(),
            mailboxes: filled(threads, || CachePadded(Mailbox::new())),
            queued: AtomicUsize::new(0),
            taken: RelaxedUsize::new(0),
            patience: RelaxedUsize::new(0),
            has_first_worker: AtomicBool::new(false),
            was_refused: AtomicBool::new(false),
            parkers: Newest::none(),
            user_data: AtomicPtr::new(core::ptr::null_mut()),
        }
    }

    pub(crate) fn queued(&self) -> usize {
        self.queued.load(Relaxed)
    }

    /// Takes a job from a `list` that `queued` counts.
    pub(crate) fn take(&self, pool: &RawPool<'_>, list: &JobList, end: End) -> Option<Job> {
        let job = list.take(pool.platform, end, None)?;
        self.queued.fetch_sub(1, Relaxed);
        self.taken.add(1);
        Some(job)
    }

    /// Takes a job that belongs to worker `index`.
    pub(crate) fn take_own(&self, pool: &RawPool<'_>, index: usize) -> Option<Job> {
        let mailbox = &self.mailboxes[index];
        match self.take(pool, &mailbox.spawned, End::Newest) {
            None => mailbox.broadcasts.take(pool.platform, End::Oldest, None),
            job => job,
        }
    }

    /// Takes a job that any worker may run. Calls come before other threads' tasks, as their callers wait.
    pub(crate) fn take_any(&self, pool: &RawPool<'_>) -> Option<Job> {
        if self.queued() == 0 {
            return None;
        }
        for number in 0..2 + self.mailboxes.len() {
            let list = match number {
                0 => &self.from_pools,
                1 => &self.from_outside,
                _ => &self.mailboxes[number - 2].spawned,
            };
            if let Some(job) = self.take(pool, list, End::Oldest) {
                return Some(job);
            }
        }
        None
    }

    /// Like `take_any`, or else a task of a scope whose caller is outside the pool.
    pub(crate) fn take_from_outside(&self, pool: &RawPool<'_>) -> Option<Job> {
        self.take_any(pool).or_else(|| pool.shared.overflows.take_from_outside(pool.platform))
    }

    /// As `JobList::forget`, for all of them.
    ///
    /// # Safety
    ///
    /// This is the process's only thread.
    pub(crate) unsafe fn forget_jobs(&self) {
        self.queued.store(0, Relaxed);
        // SAFETY: the contract is the same.
        unsafe {
            force_unlock(&self.broadcasting);
            self.from_outside.forget();
            self.from_pools.forget();
            for mailbox in &self.mailboxes {
                mailbox.spawned.forget();
                mailbox.in_order.forget();
                mailbox.broadcasts.forget();
                mailbox.delegated.forget();
            }
        }
    }
}

impl<'a> RawPool<'a> {
    /// The inbox, if each thread index belongs to one thread at a time.
    #[inline]
    pub(crate) fn exclusive(&self) -> Option<&'a Inbox> {
        self.inbox.filter(|inbox| policy::WATCHES && inbox.is_exclusive)
    }

    /// Whether worker 0 has a thread, or can be given one.
    pub fn has_first_worker(&self) -> bool {
        self.exclusive().is_some_and(|inbox| inbox.has_first_worker.load(Relaxed))
    }
}

impl RawPool<'_> {
    /// The pointer that a front end has kept with this pool, or null.
    #[inline]
    pub fn user_data(&self) -> *mut () {
        self.inbox.map_or(core::ptr::null_mut(), |inbox| inbox.user_data.load(Relaxed))
    }

    /// Before a pool on the heap is used: sets its [`user_data`](Self::user_data).
    #[inline]
    pub fn set_user_data(&self, data: *mut ()) {
        self.inbox.inspect(|inbox| inbox.user_data.store(data, Relaxed));
    }
}

/// One of an inbox's parkers, which no other caller has until this is dropped.
pub(crate) struct SpareParker<'a>(&'a (AtomicBool, Parker));

impl Inbox {
    #[inline]
    pub(crate) fn take_parker(&self) -> SpareParker<'_> {
        // Acquire: pairs with `drop` below, ordering the last caller's use of the parker before ours.
        SpareParker(match self.parkers.find(|(is_in_use, _)| !is_in_use.swap(true, Ordering::Acquire)) {
            Some(free) => free,
            None => self.parkers.set((AtomicBool::new(true), Parker::new())),
        })
    }
}

impl Deref for SpareParker<'_> {
    type Target = Parker;

    #[inline]
    fn deref(&self) -> &Parker {
        &self.0.1
    }
}

impl Drop for SpareParker<'_> {
    #[inline]
    fn drop(&mut self) {
        let (is_in_use, _) = self.0;
        // Release: pairs with `take_parker`.
        is_in_use.store(false, Ordering::Release);
    }
}
