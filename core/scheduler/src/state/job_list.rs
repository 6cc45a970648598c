//! A list of jobs under a lock. It is linked through the jobs themselves, so nothing is allocated while that is held.

use core::ptr::NonNull;

use super::job::{Job, JobHeader};
use super::task_node::TaskNode;
use crate::platform::Platform;
use crate::queue::Lock;
use crate::sync::{AtomicBool, Ordering::Relaxed};

/// An end of a list.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Oldest,
    Newest,
}

/// For each `End`, the job that is at it or next towards it.
type Links = [Option<NonNull<LinkedJob>>; 2];

/// The start of a job that can go on a list.
#[repr(C)]
pub(crate) struct LinkedJob {
    header: JobHeader,
    /// Touched only under its list's lock.
    neighbours: Links,
}

impl LinkedJob {
    #[inline]
    pub(crate) fn new(header: JobHeader) -> Self {
        Self { header, neighbours: [None; 2] }
    }
}

with_initial_values! {
    pub(crate) struct JobList {
        jobs: Lock<Jobs> = Lock::new(Jobs::NONE),
        /// Follows `jobs`. `Relaxed`: a thread sees its own changes, and a parking thread looks after its fence.
        has_jobs: AtomicBool = AtomicBool::new(false),
    }
}

struct Jobs {
    ends: Links,
    len: usize,
}

impl Jobs {
    const NONE: Self = Self { ends: [None; 2], len: 0 };
}

// SAFETY: any thread of the pool may run a job.
unsafe impl Send for Jobs {}

impl JobList {
    pub(crate) fn has_jobs(&self) -> bool {
        self.has_jobs.load(Relaxed)
    }

    /// Adds a job as the newest, and returns how many there are.
    ///
    /// # Safety
    ///
    /// The job is this thread's to give, is on no list, and lives until it has run.
    pub(crate) unsafe fn push(&self, platform: &dyn Platform, job: NonNull<LinkedJob>) -> usize {
        let jobs = &mut *self.jobs.lock(platform);
        let older = jobs.ends[End::Newest as usize].replace(job);
        // SAFETY: the new job is ours, a listed one is alive, and we hold the lock.
        unsafe {
            (*job.as_ptr()).neighbours = [older, None];
            match older {
                Some(older) => (*older.as_ptr()).neighbours[End::Newest as usize] = Some(job),
                None => jobs.ends[End::Oldest as usize] = Some(job),
            }
        }
        jobs.len += 1;
        self.has_jobs.store(true, Relaxed);
        jobs.len
    }

    /// Takes the job at one `end`, if it is `within` the node that is given.
    pub(crate) fn take(
        &self,
        platform: &dyn Platform,
        end: End,
        within: Option<&TaskNode<'_>>,
    ) -> Option<Job> {
        if !self.has_jobs() {
            return None;
        }
        let (jobs, near, far) = (&mut *self.jobs.lock(platform), end as usize, 1 - end as usize);
        let job = jobs.ends[near]?;
        // SAFETY: we hold every listed job, as the list is locked.
        unsafe {
            if !Job(job.cast()).is_within(within) {
                return None;
            }
            jobs.ends[near] = (*job.as_ptr()).neighbours[far];
            match jobs.ends[near] {
                Some(next) => (*next.as_ptr()).neighbours[near] = None,
                None => jobs.ends[far] = None,
            }
        }
        jobs.len -= 1;
        self.has_jobs.store(jobs.len > 0, Relaxed);
        Some(Job(job.cast()))
    }

    /// In the child of a `fork`: forgets the jobs, which stay the parent's.
    ///
    /// # Safety
    ///
    /// This is the process's only thread.
    pub(crate) unsafe fn forget(&self) {
        // SAFETY: the lock is never held across a call that could fork, and its value is replaced below.
        unsafe { force_unlock(&self.jobs) };
        if let Some(mut jobs) = self.jobs.try_lock() {
            *jobs = Jobs::NONE;
        }
        self.has_jobs.store(false, Relaxed);
    }
}

/// In the child of a `fork`: opens a lock whose holder has stayed behind.
///
/// # Safety
///
/// This is the process's only thread, it does not hold the lock, and it will not rely on the value being whole.
pub(super) unsafe fn force_unlock<T>(_lock: &Lock<T>) {
    #[cfg(not(loom))]
    // SAFETY: no guard exists in this process.
    unsafe {
        _lock.as_spin_mutex().force_unlock();
    }
}
