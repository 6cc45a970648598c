//! Any platform with `std`, as a `ThreadPool` keeps it.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use granule_scheduler::platform::{
    CpuCount, Local, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Timing, Usage,
};

use crate::threads::{Join, Main};
use crate::with_local;

/// The traits of a platform, in a form that hides its type.
pub trait System: Platform + CpuCount + ThreadUsage + Send {
    /// As [`Threads::spawn`].
    fn spawn(self: Arc<Self>, request: &ThreadRequest<'_>, main: Main) -> io::Result<Join>;
}

/// `platform` as a [`System`].
pub fn system_of<P>(platform: P, into_io_error: fn(P::Error) -> io::Error) -> Arc<dyn System>
where
    P: Platform + CpuCount + ThreadUsage + Threads<Thread: Send> + Send + 'static,
{
    Arc::new(OnStd(platform, into_io_error))
}

/// A platform whose threads keep their state where those of every other `ThreadPool` do, as a thread may be inside several.
struct OnStd<P: Threads>(P, fn(P::Error) -> io::Error);

impl<P> System for OnStd<P>
where
    P: Platform + CpuCount + ThreadUsage + Threads<Thread: Send> + Send + 'static,
{
    fn spawn(self: Arc<Self>, request: &ThreadRequest<'_>, main: Main) -> io::Result<Join> {
        let thread = self.0.spawn(request, main).map_err(self.1)?;
        Ok(Box::new(move || self.0.join(thread)))
    }
}

// SAFETY: `with_local` gives each thread its own `Local`, and the other methods are those of a platform or cannot unwind.
unsafe impl<P: Platform + Threads> Platform for OnStd<P> {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: a `&Local` cannot leave the thread, which cannot end before the caller has returned.
        Some(unsafe { &*with_local(std::ptr::from_ref) })
    }

    fn timing(&self) -> Timing {
        self.0.timing()
    }

    fn now(&self) -> u64 {
        self.0.now()
    }

    fn park(&self, signal: &Signal) {
        self.0.park(signal);
    }

    fn unpark(&self, signal: &Signal) {
        self.0.unpark(signal);
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        self.0.timed_park()
    }

    fn relax(&self) {
        self.0.relax();
    }

    fn yield_now(&self) {
        self.0.yield_now();
    }

    fn relax_when_crowded(&self) {
        self.0.relax_when_crowded();
    }

    #[cfg(unix)]
    fn signal_mask(&self) -> Option<u64> {
        crate::posix::signal_mask()
    }

    #[cfg(unix)]
    fn swap_signal_mask(&self, mask: u64) -> Option<u64> {
        crate::threads::is_worker().then(|| crate::posix::swap_signal_mask(mask)).flatten()
    }
}

impl<P: CpuCount + Threads> CpuCount for OnStd<P> {
    fn cpu_count(&self) -> NonZeroUsize {
        self.0.cpu_count()
    }
}

impl<P: ThreadUsage + Threads> ThreadUsage for OnStd<P> {
    fn thread_usage(&self) -> Option<Usage> {
        self.0.thread_usage()
    }
}
