//! Holds the jobs of a scope that cannot go on their thread's job queue, because that is full, has another kind of job
//! on top, or does not exist.
//!
//! Each scope has an overflow queue, and the pool lists the scopes that have used theirs. Both are linked through their
//! own elements, so nothing is allocated under a lock. Thieves reach a scope's queue only under the lock of the list,
//! and the scope takes that lock to unlist itself before it ends.

use core::ptr::{self, NonNull};

use super::job::{Job, JobHeader};
use super::pool::RawPool;
use super::task_node::TaskNode;
use crate::platform::Platform;
use crate::queue::Lock;
use crate::sync::{AtomicBool, AtomicPtr, Ordering::Relaxed};

type Link = AtomicPtr<Overflow>;

/// The start of a job on the heap.
#[repr(C)]
pub(crate) struct HeapJob {
    pub(crate) header: JobHeader,
    /// The next job in the overflow queue. It is touched only under that queue's lock.
    pub(crate) next: Option<NonNull<HeapJob>>,
}

with_initial_values! {
    /// One scope's overflow queue.
    pub(crate) struct Overflow {
        jobs: Lock<Jobs> = Lock::new(Jobs { oldest: None, newest: NonNull::dangling(), len: 0 }),
        /// Follows `jobs`. `Relaxed`: a thread sees its own changes, and a parking thread looks after its fence.
        has_jobs: AtomicBool = AtomicBool::new(false),
        /// `Relaxed`: the scope's count of pending jobs orders its last reading.
        is_listed: AtomicBool = AtomicBool::new(false),
        /// The next queue in the pool's list. `Relaxed`: it is touched only under the list's lock.
        next: Link = AtomicPtr::new(ptr::null_mut()),
    }
}

struct Jobs {
    oldest: Option<NonNull<HeapJob>>,
    /// Meaningful only while there is an oldest.
    newest: NonNull<HeapJob>,
    len: usize,
}

// SAFETY: a scope's jobs are `Send`.
unsafe impl Send for Jobs {}

impl Overflow {
    /// Adds a job, and returns how many there are.
    ///
    /// # Safety
    ///
    /// The job is this thread's to give, and has no `next`. This queue stays where it is until it is removed from the
    /// pool's list.
    #[inline]
    pub(crate) unsafe fn push(&self, pool: &RawPool<'_>, job: NonNull<HeapJob>) -> usize {
        let (list, platform) = (&pool.shared.overflows, pool.platform);
        let mut jobs = self.jobs.lock(platform);
        if jobs.oldest.is_some() {
            // SAFETY: the newest job is still queued, so it is alive, and we hold the lock.
            unsafe { (*jobs.newest.as_ptr()).next = Some(job) };
        }
        let len = jobs.len + 1;
        *jobs = Jobs { oldest: jobs.oldest.or(Some(job)), newest: job, len };
        self.has_jobs.store(true, Relaxed);
        drop(jobs);
        let is_first_use = !self.is_listed.load(Relaxed) && !self.is_listed.swap(true, Relaxed);
        if is_first_use && let Some(_lock) = list.lock(platform) {
            self.next.store(list.first.swap(ptr::from_ref(self).cast_mut(), Relaxed), Relaxed);
        }
        len
    }

    /// Takes the oldest job, if it is `within` the node that is given.
    pub(crate) fn take(&self, platform: &dyn Platform, within: Option<&TaskNode<'_>>) -> Option<Job> {
        if !self.has_jobs.load(Relaxed) {
            return None;
        }
        let mut jobs = self.jobs.lock(platform);
        // SAFETY: we hold the job, as its queue is locked.
        let oldest = jobs.oldest.filter(|job| unsafe { Job(job.cast()).is_within(within) })?;
        // SAFETY: as above.
        jobs.oldest = unsafe { oldest.as_ref() }.next;
        jobs.len -= 1;
        self.has_jobs.store(jobs.len > 0, Relaxed);
        Some(Job(oldest.cast()))
    }
}

with_initial_values! {
    /// A pool's list of overflow queues. Its atomics are `Relaxed`: the lock orders their changes, and a parking thread
    /// looks after its fence.
    pub(crate) struct OverflowList {
        lock: Lock<()> = Lock::new(()),
        first: Link = AtomicPtr::new(ptr::null_mut()),
        /// Whether `fork` caught the lock held. The list is then never touched again, and each scope runs its own
        /// overflow.
        is_orphaned: AtomicBool = AtomicBool::new(false),
    }
}

impl OverflowList {
    fn lock(&self, platform: &dyn Platform) -> Option<impl Sized> {
        (!self.is_orphaned.load(Relaxed)).then(|| self.lock.lock(platform))
    }

    /// Calls `visit` on each queue with the link that points to it, until it returns something.
    fn find<T>(&self, platform: &dyn Platform, visit: impl Fn(&Link, &Overflow) -> Option<T>) -> Option<T> {
        let mut link = Some(&self.first).filter(|first| !first.load(Relaxed).is_null())?;
        let _lock = self.lock(platform)?;
        loop {
            // SAFETY: a listed queue is alive until it has been removed, which needs the lock that we hold.
            let queue = unsafe { link.load(Relaxed).as_ref() }?;
            if let Some(found) = visit(link, queue) {
                return Some(found);
            }
            link = &queue.next;
        }
    }

    pub(crate) fn take(&self, platform: &dyn Platform, within: Option<&TaskNode<'_>>) -> Option<Job> {
        self.find(platform, |_, queue| queue.take(platform, within))
    }

    pub(crate) fn has_jobs(&self, platform: &dyn Platform) -> bool {
        self.find(platform, |_, queue| queue.has_jobs.load(Relaxed).then_some(())).is_some()
    }

    /// For a scope whose jobs have all ended.
    pub(crate) fn remove(&self, platform: &dyn Platform, ended: &Overflow) {
        if ended.is_listed.load(Relaxed) {
            self.find(platform, |link, queue| {
                ptr::eq(queue, ended).then(|| link.store(queue.next.load(Relaxed), Relaxed))
            });
        }
    }

    /// After `fork`: hides the scopes that were open from thieves.
    pub(crate) fn orphan(&self) {
        self.is_orphaned.store(self.lock.is_locked(), Relaxed);
        self.first.store(ptr::null_mut(), Relaxed);
    }
}
