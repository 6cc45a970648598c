//! A scope's tasks, and the memory that they are in.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::NonNull;

use super::{Scope, State, run_stolen};
use crate::platform::FloatMode;
use crate::state::{Job, JobHeader, LinkedJob};

/// The allocator of a scope's tasks, which returns null when it has run out. `None` is the global one.
pub type TaskAllocator<'a> = Option<&'a (dyn GlobalAlloc + Sync)>;

/// A spawned task. Its first fields do not depend on the body's type.
#[repr(C)]
struct Task<Body> {
    head: TaskHead,
    body: Body,
}

#[repr(C)]
struct TaskHead {
    job: LinkedJob,
    /// The scope's `State`.
    state: *const (),
    /// The spawner's.
    float_mode: FloatMode,
    /// Calls the body, and frees the task.
    call: unsafe fn(Job),
}

impl<'scope> Scope<'scope> {
    /// A task that is on no queue yet, if there is memory for it.
    pub(super) fn new_task<Body: FnOnce(&Self) + Send + 'scope>(
        &self,
        body: Body,
    ) -> Option<NonNull<LinkedJob>> {
        /// # Safety
        ///
        /// `job` points to a `Task<Body>` made below, which nobody else has and which is not used again.
        unsafe fn call<'scope, Body: FnOnce(&Scope<'scope>)>(job: Job) {
            // SAFETY: the task is ours alone.
            let Task { head, body } = unsafe { job.0.cast::<Task<Body>>().read() };
            let scope = Scope::new(head.state);
            // SAFETY: the block came from this scope, with this layout, and its contents have been moved out.
            unsafe { scope.state().free(job.0.cast(), Layout::new::<Task<Body>>()) };
            scope.state().pool.in_mode_of_job(head.float_mode, || body(&scope));
        }
        let job = LinkedJob::new(JobHeader::new(Some(&self.state().node), run_stolen));
        let head = TaskHead { job, state: self.state, float_mode: FloatMode::current(), call: call::<Body> };
        // SAFETY: a task has a head, so its size is not 0, and the new block fits it.
        unsafe {
            let task = self.state().allocate(Layout::new::<Task<Body>>())?.cast();
            task.write(Task { head, body });
            Some(task.cast())
        }
    }
}

impl State<'_> {
    /// # Safety
    ///
    /// The layout's size is not 0.
    #[inline]
    unsafe fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        // SAFETY: the contract is the same.
        unsafe {
            #[cfg(feature = "alloc")]
            if self.allocator.is_none() {
                let block = NonNull::new(alloc::alloc::alloc(layout));
                return block.or_else(|| alloc::alloc::handle_alloc_error(layout));
            }
            NonNull::new(self.allocator?.alloc(layout))
        }
    }

    /// # Safety
    ///
    /// `allocate` gave `block` for this layout, and it is not used again.
    #[inline]
    unsafe fn free(&self, block: NonNull<u8>, layout: Layout) {
        match self.allocator {
            // SAFETY: the block is this allocator's.
            Some(allocator) => unsafe { allocator.dealloc(block.as_ptr(), layout) },
            // SAFETY: as above.
            #[cfg(feature = "alloc")]
            None => unsafe { alloc::alloc::dealloc(block.as_ptr(), layout) },
            #[cfg(not(feature = "alloc"))]
            None => {}
        }
    }
}

/// The scope of `task`.
///
/// # Safety
///
/// `task` points to a `Task` that has not run, and the result is not used once the scope may have ended.
#[inline]
pub(super) unsafe fn state_of<'a>(task: Job) -> &'a State<'a> {
    // SAFETY: the task is alive, and so is its scope.
    unsafe { &*task.0.cast::<TaskHead>().as_ref().state.cast() }
}

/// # Safety
///
/// `task` points to a `Task` that nobody else has, and is not used again.
#[inline]
pub(super) unsafe fn run_task(task: Job) {
    // SAFETY: the task is alive and ours, and its `call` is the one made for its type.
    unsafe { (task.0.cast::<TaskHead>().as_ref().call)(task) }
}
