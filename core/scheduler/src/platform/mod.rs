//! What the scheduler needs from the machine under it.

mod float_mode;
mod local;
mod signal;
mod signal_mask;
mod threads;
mod timing;

use core::time::Duration;

pub use self::float_mode::FloatMode;
pub use self::local::Local;
pub(crate) use self::local::{HeldIndex, History, IndexState};
pub use self::signal::Signal;
pub(crate) use self::signal_mask::{SharedSignalMask, SignalMask};
pub use self::threads::{CpuCount, ThreadRequest, ThreadUsage, Threads, Usage};
pub use self::timing::{Nanos, Stamp, Timing};

/// A port of the scheduler. Only [`local`](Self::local) is required: with the defaults there is no clock,
/// and waiting is spinning.
///
/// # Safety
///
/// - Each thread of execution has its own [`Local`], and `local` returns that one or `None`. Code that
///   interrupts a thread must get `None`.
/// - No method unwinds, except `resume_panic`; `catch_panic` calls its argument exactly once.
pub unsafe trait Platform: Sync {
    /// The calling thread's state. With `None`, loops run inline and touch nothing shared.
    ///
    /// # Safety
    ///
    /// The result is not used after the calling function has returned, as the thread's storage may then go.
    unsafe fn local(&self) -> Option<&Local>;

    /// How to read [`now`](Self::now). It must be cheap and must not change.
    fn timing(&self) -> Timing {
        Timing::NO_CLOCK
    }

    /// A counter that rises steadily, and agrees across cores as well as it can. It may wrap or be coarse; that
    /// never changes a result. A span of over half its period is misread, and work shorter than two ticks is
    /// not shared on that evidence.
    fn now(&self) -> u64 {
        0
    }

    /// Blocks while `signal` is not raised. It may return early, but must not miss an
    /// [`unpark`](Self::unpark) that follows the raising.
    fn park(&self, signal: &Signal) {
        let _ = signal;
        self.yield_now();
    }

    /// Wakes the thread parked on `signal`, which has just been raised. Waking others too is harmless.
    fn unpark(&self, signal: &Signal) {
        let _ = signal;
    }

    /// A sleep with a time limit, if the platform has one. A pool then takes work from a thread whose call proves far
    /// longer than predicted. It must not change.
    fn timed_park(&self) -> Option<&dyn TimedPark> {
        None
    }

    /// One step of a short spin.
    fn relax(&self) {
        core::hint::spin_loop();
    }

    /// Lets other threads run on this core, those of lower priority too. It is called while waiting for one of them.
    fn yield_now(&self) {
        self.relax();
    }

    /// One step of a short spin, while another thread may be ready to run on this core. Override it if `yield_now` can
    /// sleep, as a spinning thread counts as awake and nobody wakes it.
    fn relax_when_crowded(&self) {
        self.yield_now();
    }

    /// Calls `body`, and catches its panic. The default can do that only with `std`. Where panics unwind and are not
    /// caught, one in a shared loop aborts the program.
    fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        cfg_select! {
            // The panic goes on to the loop's caller, so nobody sees broken state who would not have anyway.
            feature = "std" => std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).map_err(Panic::new),
            _ => {{
                body();
                Ok(())
            }}
        }
    }

    /// Carries on a panic that [`catch_panic`](Self::catch_panic) caught, perhaps on another thread.
    fn resume_panic(&self, _panic: Panic) -> ! {
        cfg_select! {
            feature = "std" => std::panic::resume_unwind(_panic.into_payload()),
            _ => panic!("a parallel task panicked"),
        }
    }

    /// The signals that the calling thread blocks, in the system's own encoding, where there are signals.
    #[cfg(unix)]
    #[doc(hidden)]
    fn signal_mask(&self) -> Option<u64> {
        None
    }

    /// Gives the calling thread a mask that `signal_mask` has returned, and returns the one that it had. A thread that
    /// was not started for a pool is left as it is.
    #[cfg(unix)]
    #[doc(hidden)]
    fn swap_signal_mask(&self, mask: u64) -> Option<u64> {
        let _ = mask;
        None
    }
}

/// What a [`Platform`] needs so that one of a pool's parked workers can watch the other threads.
///
/// # Safety
///
/// No method unwinds, and `barrier` returns true only if it has done what it describes.
pub unsafe trait TimedPark: Sync {
    /// Like [`Platform::park`], but it also returns once about `timeout` has passed.
    fn park_for(&self, signal: &Signal, timeout: Duration);

    /// How much later than its timeout `park_for` usually returns. Where that is long, a loop that has proved far longer
    /// than predicted goes on waking threads for more of its calls.
    fn resolution(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether [`barrier`](Self::barrier) is expected to work. It must be cheap. If not, each small loop issues a few
    /// memory fences of its own.
    fn has_barrier(&self) -> bool {
        false
    }

    /// Acts as a sequentially consistent fence on every thread of the process, as Linux's `membarrier` does. Returns
    /// false if the system refuses, after which `has_barrier` should too.
    fn barrier(&self) -> bool {
        false
    }
}

/// Pauses a thread that has failed so many times to get what another holds. Every wait that does not park must come
/// here, as under strict priorities a thread that only spins can keep the other from ever running.
#[inline]
pub(crate) fn back_off(platform: &dyn Platform, failures: u32) {
    // This is far longer than the holder of a lock needs, so the holder has been preempted and wants our core.
    const SPINS_BEFORE_YIELD: u32 = 256;
    if failures < SPINS_BEFORE_YIELD { platform.relax() } else { platform.yield_now() }
}

/// The platform of a thread that has no pool.
pub(crate) struct Unported;

// SAFETY: no thread has a `Local`.
unsafe impl Platform for Unported {
    unsafe fn local(&self) -> Option<&Local> {
        None
    }
}

/// A caught panic, on its way to the caller of the loop.
#[derive(Debug)]
pub struct Panic {
    #[cfg(feature = "alloc")]
    payload: alloc::boxed::Box<dyn core::any::Any + Send>,
    /// Without an allocator nothing can be caught, and the compiler then drops the code for panics.
    #[cfg(not(feature = "alloc"))]
    _impossible: core::convert::Infallible,
}

#[cfg(feature = "alloc")]
impl Panic {
    /// Wraps what `catch_unwind` returned.
    pub fn new(payload: alloc::boxed::Box<dyn core::any::Any + Send>) -> Self {
        Self { payload }
    }

    /// The value to give to `resume_unwind`.
    pub fn into_payload(self) -> alloc::boxed::Box<dyn core::any::Any + Send> {
        self.payload
    }
}
