//! Work as idle threads see it: a pointer and a function. They need not know whether it is a loop, the rest of one, half
//! of a `join` or a scope's task.

use core::ptr::NonNull;

use super::context::ThreadContext;
use super::task_node::TaskNode;

/// The first field of any work that other threads can take.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct JobHeader {
    /// The `TaskNode` that the work belongs to, or null. It lives at least as long as the work.
    node: *const (),
    /// Runs the work, on a thread that has taken it from another. It does not unwind.
    run: unsafe fn(Job, ThreadContext<'_>),
}

// SAFETY: a node is `Sync`, and the header never changes.
unsafe impl Sync for JobHeader {}

impl JobHeader {
    #[inline]
    pub(crate) fn new(node: Option<&TaskNode<'_>>, run: unsafe fn(Job, ThreadContext<'_>)) -> Self {
        Self { node: node.map_or(core::ptr::null(), |node| core::ptr::from_ref(node).cast()), run }
    }
}

/// A pointer to a `#[repr(C)]` struct that starts with a `JobHeader`.
///
/// A thread *holds* the job while the struct is sure to be alive for it: when it has taken the job from a queue, while
/// it has that queue locked, or while it is inside the gate of the job's loop.
#[derive(Clone, Copy)]
pub(crate) struct Job(pub(crate) NonNull<()>);

impl Job {
    /// How many cache lines of a loop's job a helper fetches ahead. A `ParallelLoop` fits in them.
    pub(crate) const PREFETCHED_LINES: usize = 7;

    /// # Safety
    ///
    /// This thread holds the job for as long as it uses the result.
    pub(crate) unsafe fn node<'a>(self) -> Option<&'a TaskNode<'a>> {
        // SAFETY: the job is alive, and its node lives at least as long.
        unsafe { self.0.cast::<JobHeader>().as_ref().node.cast::<TaskNode<'a>>().as_ref() }
    }

    /// Whether the job belongs to `other`, or to work that was started within that. All work is within `None`.
    ///
    /// # Safety
    ///
    /// This thread holds the job.
    pub(crate) unsafe fn is_within(self, other: Option<&TaskNode<'_>>) -> bool {
        // SAFETY: the job is held.
        other.is_none_or(|other| TaskNode::ancestors(unsafe { self.node() }).any(|node| node.id == other.id))
    }

    /// # Safety
    ///
    /// This thread has taken the job from a queue of the context's pool, or has entered the gate of its loop there, and
    /// has not run it since.
    pub(crate) unsafe fn run(self, context: ThreadContext<'_>) {
        // SAFETY: the job is alive until it has run, and its own function asks for what this one does.
        unsafe { (self.0.cast::<JobHeader>().as_ref().run)(self, context) }
    }
}
