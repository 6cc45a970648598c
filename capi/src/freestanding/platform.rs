//! The scheduler's platform, on a table of C callbacks.

use core::ffi::{c_int, c_void};
use core::time::Duration;

use granule_core::platform::{self, Local, Signal, Timing};
use portable_atomic::AtomicBool;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::status::{Failure, Outcome, given};

/// What a freestanding context needs from its chip. Zero the fields that you do not set.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Platform {
    /// Passed to each callback.
    pub data: *mut c_void,
    /// Required: the calling core's number, from 0 and below the context's count; or a negative number in an
    /// interrupt, where loops then run inline. Under an RTOS, number the tasks instead.
    pub current_core: Option<unsafe extern "C" fn(data: *mut c_void) -> c_int>,
    /// A counter that rises steadily, and may wrap. Without it nothing is learned and every loop is shared.
    pub now: Option<unsafe extern "C" fn(data: *mut c_void) -> u64>,
    /// That counter's rate: 1 to 10^12.
    pub ticks_per_second: u64,
    /// That counter's width: 8 to 64, or 0 for 64.
    pub clock_bits: u32,
    /// A guess at the least work worth sharing, about 5,000 cycles; or 0 for 2 microseconds.
    pub hand_off_nanos: u32,
    /// Sleeps while `*word` is 0. It may return early, but must not miss an `unpark` that follows the word's
    /// change. Without it, idle cores call `yield`, or spin.
    pub park: Option<unsafe extern "C" fn(data: *mut c_void, word: *const u32)>,
    /// Wakes the core that is parked on `word`; waking others too is harmless. Required with `park`.
    pub unpark: Option<unsafe extern "C" fn(data: *mut c_void, word: *const u32)>,
    /// Called by a core that is spinning for another. Required if one can keep another from running, as the tasks
    /// of an RTOS can. It must let those of lower priority run too, for instance by sleeping for one tick.
    pub r#yield: Option<unsafe extern "C" fn(data: *mut c_void)>,
    /// Room for later releases' fields. It must be zero.
    pub reserved: [u64; 8],
}

impl Platform {
    /// Checks the table.
    pub(super) fn timing(&self) -> Outcome<Timing> {
        if self.reserved.iter().any(|&word| word != 0) {
            return Err(Failure::invalid(cause!("the platform is not zeroed, or is from a later release")));
        }
        given(self.current_core, cause!("the platform has no current_core"))?;
        if self.park.is_some() && self.unpark.is_none() {
            return Err(Failure::invalid(cause!("the platform has park but no unpark")));
        }
        let bits = if self.clock_bits == 0 { 64 } else { self.clock_bits };
        let timing = match self.now {
            None => Timing::NO_CLOCK,
            Some(_) => given(
                Timing::checked(self.ticks_per_second, bits),
                cause!("the platform's clock rate or width is out of range"),
            )?,
        };
        Ok(match self.hand_off_nanos {
            0 => timing,
            nanos => timing.with_hand_off(Duration::from_nanos(nanos.into())),
        })
    }
}

#[derive(Default)]
pub(super) struct Core {
    local: Local,
    /// Whether it has entered the pool as a worker.
    pub(super) has_worked: AtomicBool,
}

pub(super) struct Cores {
    pub(super) table: Platform,
    pub(super) timing: Timing,
    pub(super) each: &'static [Core],
}

// SAFETY: a core reaches only its own `Local`, and the header says that callbacks are called from any core.
unsafe impl Sync for Cores {}

impl Cores {
    /// The calling core and its number, unless it is in an interrupt or is not one of ours.
    pub(super) fn current(&self) -> Option<(usize, &Core)> {
        // SAFETY: the header lets any core call the table's functions with its `data`.
        let number = usize::try_from(unsafe { self.table.current_core?(self.table.data) }).ok()?;
        Some((number, self.each.get(number)?))
    }

    /// Waits for `mutex`. An interrupt is refused, as it may have stopped the holder.
    pub(super) fn lock<'a, T>(&self, mutex: &'a SpinMutex<T>) -> Outcome<SpinMutexGuard<'a, T>> {
        given(
            self.current(),
            cause!("this cannot be called in an interrupt, or beyond the context's cores"),
        )?;
        loop {
            match mutex.try_lock() {
                Some(guard) => return Ok(guard),
                // The holder may be a task that this one has preempted.
                None => platform::Platform::yield_now(self),
            }
        }
    }
}

// SAFETY: `current_core` tells threads of execution apart, and interrupts get `None`. C does not unwind.
unsafe impl platform::Platform for Cores {
    unsafe fn local(&self) -> Option<&Local> {
        self.current().map(|(_, core)| &core.local)
    }

    fn timing(&self) -> Timing {
        self.timing
    }

    fn now(&self) -> u64 {
        // SAFETY: the header lets any core call the table's functions with its `data`.
        self.table.now.map_or(0, |now| unsafe { now(self.table.data) })
    }

    fn park(&self, signal: &Signal) {
        match self.table.park {
            // SAFETY: the header lets any core call the table's functions with its `data`.
            Some(park) => unsafe { park(self.table.data, signal.as_ptr()) },
            None => self.yield_now(),
        }
    }

    fn yield_now(&self) {
        match self.table.r#yield {
            // SAFETY: the header lets any core call the table's functions with its `data`.
            Some(yield_now) => unsafe { yield_now(self.table.data) },
            None => self.relax(),
        }
    }

    fn unpark(&self, signal: &Signal) {
        if let Some(unpark) = self.table.unpark {
            // SAFETY: the header lets any core call the table's functions with its `data`.
            unsafe { unpark(self.table.data, signal.as_ptr()) }
        }
    }
}
