//! Granule's platform on FreeRTOS. Compile `c/granule_freertos.c` with the kernel; its header lists the settings.
//!
//! ```no_run
//! use granule::embedded::{Pool, StaticPool, Timing, set_pool};
//! use granule_platform_freertos::{Clock, FreeRtos};
//!
//! struct Cycles;
//!
//! impl Clock for Cycles {
//!     const TIMING: Timing = Timing::new(168_000_000, 32);
//!
//!     fn now() -> u64 {
//!         // SAFETY: the chip has this counter.
//!         unsafe { (0xe000_1004 as *const u32).read_volatile() }.into()
//!     }
//! }
//!
//! // Room for one worker, and three tasks that start loops.
//! type Rtos = FreeRtos<Cycles, 4>;
//! static STORAGE: StaticPool<Rtos, 2> = StaticPool::new(Rtos::new());
//! static POOL: Pool<'static> = STORAGE.pool();
//!
//! # #[cfg(target_os = "none")]
//! fn start() {
//!     set_pool(&POOL);
//!     POOL.start(&Rtos::workers(2, 8 << 10), 2).expect("the worker starts");
//! }
//! ```

#![no_std]

use core::ffi::{c_int, c_void};
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::num::NonZeroUsize;
use core::ptr::null_mut;
use core::{error, fmt};

use granule::embedded::{CpuCount, Local, Platform, Signal, ThreadRequest, Threads, Timing};

// SAFETY: these are the signatures in `granule_freertos.h`. The safe ones ignore their pointers, or only compare them.
unsafe extern "C" {
    safe fn granule_freertos_number(data: *mut c_void) -> c_int;
    fn granule_freertos_park(data: *mut c_void, word: *const u32);
    safe fn granule_freertos_unpark(data: *mut c_void, word: *const u32);
    safe fn granule_freertos_yield(data: *mut c_void);
    fn granule_freertos_release_number();
    safe fn granule_freertos_cores() -> usize;
    fn granule_freertos_spawn(
        run: unsafe extern "C" fn(*mut c_void),
        argument: *const c_void,
        bytes: usize,
        numbers: usize,
        stack_bytes: usize,
        priority: u32,
    ) -> c_int;
}

/// A counter of the chip's. The kernel's tick is too coarse to time loops by.
pub trait Clock {
    /// As [`Platform::timing`].
    const TIMING: Timing;

    /// As [`Platform::now`]. A panic here aborts the program.
    fn now() -> u64;
}

/// The platform for up to `TASKS` tasks that run loops, workers included. Any further task runs its loops inline.
#[derive(Debug)]
pub struct FreeRtos<C, const TASKS: usize> {
    /// By the task's number.
    locals: [Local; TASKS],
    _clock: PhantomData<fn() -> C>,
}

impl<C, const TASKS: usize> FreeRtos<C, TASKS> {
    /// The platform, which no task has used yet.
    pub const fn new() -> Self {
        Self { locals: [const { Local::new() }; TASKS], _clock: PhantomData }
    }

    /// What starts a pool's workers on this platform, as tasks of this `priority` with so many bytes of stack.
    /// That stack must suit the deepest loop. Only the kernel's `configCHECK_FOR_STACK_OVERFLOW` checks it.
    pub const fn workers(priority: u32, stack_size: usize) -> Workers {
        Workers { numbers: TASKS, priority, stack_size }
    }
}

impl<C, const TASKS: usize> Default for FreeRtos<C, TASKS> {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: a task reaches only the `Local` with its own number.
unsafe impl<C, const TASKS: usize> Sync for FreeRtos<C, TASKS> {}

// SAFETY: a number belongs to one task at a time, and an interrupt gets none. Neither C nor `now` unwinds.
unsafe impl<C: Clock, const TASKS: usize> Platform for FreeRtos<C, TASKS> {
    unsafe fn local(&self) -> Option<&Local> {
        self.locals.get(usize::try_from(granule_freertos_number(null_mut())).ok()?)
    }

    fn timing(&self) -> Timing {
        C::TIMING
    }

    fn now(&self) -> u64 {
        extern "C" fn without_unwinding<C: Clock>() -> u64 {
            C::now()
        }
        without_unwinding::<C>()
    }

    fn park(&self, signal: &Signal) {
        // SAFETY: the word is borrowed, and is only read.
        unsafe { granule_freertos_park(null_mut(), signal.as_ptr()) }
    }

    fn unpark(&self, signal: &Signal) {
        granule_freertos_unpark(null_mut(), signal.as_ptr());
    }

    fn yield_now(&self) {
        granule_freertos_yield(null_mut());
    }

    fn relax_when_crowded(&self) {
        self.relax();
    }
}

/// Frees the calling task's place for another. Call it before a task that has run loops is deleted.
///
/// # Safety
///
/// The task is inside no loop, `join`, scope or `install`.
pub unsafe fn release_task() {
    // SAFETY: nothing uses the task's `Local`, so another task may have it.
    unsafe { granule_freertos_release_number() }
}

/// Starts workers as tasks. [`FreeRtos::workers`] makes one, for [`Pool::start`](granule::embedded::Pool::start).
#[derive(Clone, Copy, Debug)]
pub struct Workers {
    numbers: usize,
    priority: u32,
    stack_size: usize,
}

impl Threads for Workers {
    type Thread = ();
    type Error = NoTask;

    fn spawn(&self, request: &ThreadRequest<'_>, main: impl FnOnce() + Send + 'static) -> Result<(), NoTask> {
        /// # Safety
        ///
        /// `main` points to the bytes of an `F`, which nothing else owns.
        unsafe extern "C" fn run<F: FnOnce()>(main: *mut c_void) {
            // SAFETY: the contract says so.
            (unsafe { main.cast::<F>().read_unaligned() })();
        }
        fn run_for<F: FnOnce()>(_: &F) -> unsafe extern "C" fn(*mut c_void) {
            run::<F>
        }
        let (main, stack_size) = (ManuallyDrop::new(main), request.stack_size.unwrap_or(self.stack_size));
        let (run, argument, bytes) = (run_for(&*main), (&raw const main).cast(), size_of_val(&main));
        // SAFETY: the new task gets a copy of the closure's bytes, and with it the closure, which is `Send`.
        let error = match unsafe {
            granule_freertos_spawn(run, argument, bytes, self.numbers, stack_size, self.priority)
        } {
            0 => return Ok(()),
            1 => NoTask::Full,
            2 => NoTask::BadStackSize,
            3 => NoTask::BadPriority,
            4 => NoTask::TooManyTasks,
            _ => NoTask::CalledFromInterrupt,
        };
        drop(ManuallyDrop::into_inner(main));
        Err(error)
    }
}

impl CpuCount for Workers {
    fn cpu_count(&self) -> NonZeroUsize {
        NonZeroUsize::new(granule_freertos_cores()).unwrap_or(NonZeroUsize::MIN)
    }
}

/// Why a worker's task could not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoTask {
    /// The platform has no room for another task, or the kernel has too little memory.
    Full,
    /// The stack is less than 2 KB over `configMINIMAL_STACK_SIZE`, or too large for `configSTACK_DEPTH_TYPE`.
    BadStackSize,
    /// The priority is not below `configMAX_PRIORITIES`.
    BadPriority,
    /// `TASKS` is over `GRANULE_FREERTOS_TASKS`.
    TooManyTasks,
    /// An interrupt cannot make a task.
    CalledFromInterrupt,
}

impl fmt::Display for NoTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the platform has no room for another task, or the kernel has too little memory",
            Self::BadStackSize => "the stack is less than 2 KB over configMINIMAL_STACK_SIZE, or too large",
            Self::BadPriority => "the priority is not below configMAX_PRIORITIES",
            Self::TooManyTasks => "TASKS is over GRANULE_FREERTOS_TASKS",
            Self::CalledFromInterrupt => "an interrupt cannot make a task",
        })
    }
}

impl error::Error for NoTask {}
