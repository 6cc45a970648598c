//! Granule's platform on WebAssembly with threads, in browsers and Node.js. Elsewhere this crate is empty.
//!
//! Link it into a `cdylib` with `use granule_platform_wasm as _;`, and load that with `granule.mjs`, which lies beside this
//! crate's manifest. Loops then run on the loader's workers. `docs/wasm.md` has the compiler's flags.

#![cfg(target_arch = "wasm32")]

use std::alloc::{self, Layout};
use std::sync::OnceLock;
use std::time::Duration;

use granule::embedded::{
    DynamicPool, Local, Platform, Pool, Signal, StdPlatform, TimedPark, Timing, set_pool,
};
use granule::tensor::Global;

/// How many costs the pool keeps.
const SITES: usize = 1024;
/// Eight times the default. Every atomic operation here is sequentially consistent, a reading of the clock calls JavaScript, and
/// a browser's clock cannot time less than two of its ticks, which are 5 µs or more.
const HAND_OFF: Duration = Duration::from_micros(16);

// SAFETY: `granule.mjs` defines these, and they only read the word.
#[link(wasm_import_module = "granule")]
unsafe extern "C" {
    /// The clock's ticks, from an origin that all threads share.
    safe fn now() -> f64;
    /// Sleeps while the word is 0, for at most so many milliseconds. On a thread that may not block, it returns at once.
    safe fn wait(word: *const u32, millis: f64);
    safe fn notify(word: *const u32);
}

struct Web {
    std: StdPlatform,
    timing: Timing,
}

// SAFETY: the thread's state is `StdPlatform`'s, and the loader gives each thread its own thread-local variables. An import
// throws only after a trap, and an exception runs no destructor and frees no stack.
unsafe impl Platform for Web {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the contract is the same.
        unsafe { self.std.local() }
    }

    fn timing(&self) -> Timing {
        self.timing
    }

    fn now(&self) -> u64 {
        now() as u64
    }

    fn park(&self, signal: &Signal) {
        wait(signal.as_ptr(), f64::INFINITY);
    }

    fn unpark(&self, signal: &Signal) {
        notify(signal.as_ptr());
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        Some(self)
    }

    /// JavaScript cannot yield, but it can sleep for a moment.
    fn yield_now(&self) {
        wait(&0, 0.05);
    }

    fn relax_when_crowded(&self) {
        self.relax();
    }
}

// SAFETY: as above, and there is no barrier.
unsafe impl TimedPark for Web {
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        wait(signal.as_ptr(), timeout.as_secs_f64() * 1e3);
    }
}

static POOL: OnceLock<&Pool<'static>> = OnceLock::new();

/// The pool that the loader has started, for what it has learned or for the conformance suite.
pub fn pool() -> Option<&'static Pool<'static>> {
    POOL.get().copied()
}

/// For the loader: makes the pool, before any worker starts. Returns whether there was memory for it.
#[unsafe(no_mangle)]
extern "C" fn granule_start(threads: usize, ticks_per_second: f64) -> bool {
    let platform = Web {
        std: StdPlatform::new(),
        timing: Timing::new(ticks_per_second as u64, 64).with_hand_off(HAND_OFF),
    };
    let Ok(storage) = DynamicPool::new_in(platform, threads, SITES, Global) else { return false };
    set_pool(POOL.get_or_init(|| storage.leak()));
    true
}

/// For the loader: serves as a worker, for good.
#[unsafe(no_mangle)]
extern "C" fn granule_work(index: usize) {
    pool().inspect(|pool| pool.work(index));
}

/// For the loader: memory for a worker's stack or thread-local variables, or null.
#[unsafe(no_mangle)]
extern "C" fn granule_allocate(bytes: usize, align: usize) -> *mut u8 {
    // SAFETY: the size is not 0.
    Layout::from_size_align(bytes.max(1), align)
        .map_or(std::ptr::null_mut(), |layout| unsafe { alloc::alloc(layout) })
}
