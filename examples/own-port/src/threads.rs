//! Starting and joining threads, and counting CPUs.

use crate::{Malloc, Posix};
use core::mem::{ManuallyDrop, MaybeUninit};
use core::{error::Error, ffi::c_void, fmt, num::NonZeroUsize, ptr};
use granule::embedded::{CpuCount, ThreadRequest, ThreadUsage, Threads, Usage};

/// A thread that has been neither joined nor detached.
pub struct Thread(libc::pthread_t);

/// `Pool::start` drops its threads' handles. A thread that stayed joinable would keep its stack after it ends.
impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: the thread is joinable, and this is its only handle.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// Why a thread did not start.
#[derive(Debug)]
pub struct Errno(pub i32);

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error number {}", self.0)
    }
}

impl Error for Errno {}

extern "C" fn start<F: FnOnce()>(main: *mut c_void) -> *mut c_void {
    // SAFETY: only `create` uses this function, and it hands over an `F` from `Malloc::store`.
    let main = unsafe { Malloc::take(main.cast::<F>()) };
    main();
    ptr::null_mut()
}

fn create<F: FnOnce() + Send + 'static>(stack_size: usize, main: F) -> Result<Thread, i32> {
    let main = Malloc::store(main).ok_or(libc::ENOMEM)?.as_ptr();
    let (mut thread, mut attributes) = (0, MaybeUninit::uninit());
    // SAFETY: `pthread_attr_init` always succeeds on Linux. The new thread owns `main`, which is `Send` and
    // `'static`. If no thread starts, this function still owns it.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        let mut error = libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_size);
        if error == 0 {
            error = libc::pthread_create(&mut thread, attributes.as_ptr(), start::<F>, main.cast());
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error != 0 {
            drop(Malloc::take(main));
            return Err(error);
        }
    }
    Ok(Thread(thread))
}

impl Threads for Posix {
    type Thread = Thread;
    type Error = Errno;

    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> Result<Thread, Errno> {
        create(request.stack_size.unwrap_or(2 << 20).max(libc::PTHREAD_STACK_MIN), main).map_err(Errno)
    }

    fn join(&self, thread: Thread) {
        // SAFETY: the thread is joinable, and this call consumes its only handle.
        unsafe { libc::pthread_join(ManuallyDrop::new(thread).0, ptr::null_mut()) };
    }
}

impl CpuCount for Posix {
    fn cpu_count(&self) -> NonZeroUsize {
        // SAFETY: `sysconf` has no preconditions.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        usize::try_from(online).ok().and_then(NonZeroUsize::new).unwrap_or(NonZeroUsize::MIN)
    }
}

impl ThreadUsage for Posix {
    fn thread_usage(&self) -> Option<Usage> {
        None
    }
}
