//! Holds the jobs of a scope that cannot go on their thread's job queue, because that is full, has another kind of job
//! on top, or does not exist.
//!
//! Each scope has an overflow queue, and the pool lists the scopes that have used theirs. That list is linked through its
//! own elements, so nothing is allocated under a lock. Thieves reach a scope's queue only under the lock of the list,
//! and the scope takes that lock to unlist itself before it ends.

use core::ptr::{self, NonNull};

use super::job::Job;
use super::job_list::{End, JobList, LinkedJob, force_unlock};
use super::pool::RawPool;
use super::task_node::TaskNode;
use crate::platform::Platform;
use crate::queue::Lock;
use crate::sync::{AtomicBool, AtomicPtr, Ordering::Relaxed};

type Link = AtomicPtr<Overflow>;

/// One scope's overflow queue.
pub(crate) struct Overflow {
    jobs: JobList,
    /// Whether the scope's caller has no index in the pool, and so cannot be relied on to run these.
    is_from_outside: bool,
    /// `Relaxed`: the scope's count of pending jobs orders its last reading.
    is_listed: AtomicBool,
    /// The next queue in the pool's list. `Relaxed`: it is touched only under the list's lock.
    next: Link,
}

impl Overflow {
    #[inline]
    pub(crate) fn new(is_from_outside: bool) -> Self {
        Self {
            jobs: JobList::new(),
            is_from_outside,
            is_listed: AtomicBool::new(false),
            next: Link::new(ptr::null_mut()),
        }
    }

    /// Adds a job, and returns how many there are.
    ///
    /// # Safety
    ///
    /// As `JobList::push`. This queue stays where it is until it is removed from the pool's list.
    #[inline]
    pub(crate) unsafe fn push(&self, pool: &RawPool<'_>, job: NonNull<LinkedJob>) -> usize {
        let (list, platform) = (&pool.shared.overflows, pool.platform);
        // SAFETY: the contract is the same.
        let len = unsafe { self.jobs.push(platform, job) };
        let is_first_use = !self.is_listed.load(Relaxed) && !self.is_listed.swap(true, Relaxed);
        if is_first_use {
            let _lock = list.lock.lock(platform);
            self.next.store(list.first.swap(ptr::from_ref(self).cast_mut(), Relaxed), Relaxed);
        }
        len
    }

    /// Takes the oldest job, if it is `within` the node that is given.
    pub(crate) fn take(&self, platform: &dyn Platform, within: Option<&TaskNode<'_>>) -> Option<Job> {
        self.jobs.take(platform, End::Oldest, within)
    }
}

with_initial_values! {
    /// A pool's list of overflow queues. Its atomics are `Relaxed`: the lock orders their changes, and a parking thread
    /// looks after its fence.
    pub(crate) struct OverflowList {
        lock: Lock<()> = Lock::new(()),
        first: Link = AtomicPtr::new(ptr::null_mut()),
    }
}

impl OverflowList {
    /// Calls `visit` on each queue with the link that points to it, until it returns true. Returns whether it did.
    fn any(&self, platform: &dyn Platform, visit: &mut dyn FnMut(&Link, &Overflow) -> bool) -> bool {
        let mut link = &self.first;
        if link.load(Relaxed).is_null() {
            return false;
        }
        let _lock = self.lock.lock(platform);
        // SAFETY: a listed queue is alive until it has been removed, which needs the lock that we hold.
        while let Some(queue) = unsafe { link.load(Relaxed).as_ref() } {
            if visit(link, queue) {
                return true;
            }
            link = &queue.next;
        }
        false
    }

    fn take_with(&self, platform: &dyn Platform, take: &dyn Fn(&Overflow) -> Option<Job>) -> Option<Job> {
        let mut job = None;
        self.any(platform, &mut |_, queue| {
            job = take(queue);
            job.is_some()
        });
        job
    }

    pub(crate) fn take(&self, platform: &dyn Platform, within: Option<&TaskNode<'_>>) -> Option<Job> {
        self.take_with(platform, &|queue| queue.take(platform, within))
    }

    pub(crate) fn take_from_outside(&self, platform: &dyn Platform) -> Option<Job> {
        self.take_with(platform, &|queue| {
            if queue.is_from_outside { queue.take(platform, None) } else { None }
        })
    }

    pub(crate) fn has_jobs(&self, platform: &dyn Platform) -> bool {
        self.any(platform, &mut |_, queue| queue.jobs.has_jobs())
    }

    pub(crate) fn has_jobs_from_outside(&self, platform: &dyn Platform) -> bool {
        self.any(platform, &mut |_, queue| queue.is_from_outside && queue.jobs.has_jobs())
    }

    /// For a scope whose jobs have all ended.
    #[inline]
    pub(crate) fn remove(&self, platform: &dyn Platform, ended: &Overflow) {
        if ended.is_listed.load(Relaxed) {
            self.any(platform, &mut |link, queue| {
                ptr::eq(queue, ended).then(|| link.store(queue.next.load(Relaxed), Relaxed)).is_some()
            });
        }
    }

    /// After `fork`: hides the scopes that were open from thieves.
    ///
    /// # Safety
    ///
    /// This is the process's only thread.
    pub(crate) unsafe fn orphan(&self) {
        // SAFETY: the lock is never held across a call that could fork, and the list is emptied below.
        unsafe { force_unlock(&self.lock) };
        self.first.store(ptr::null_mut(), Relaxed);
    }
}
