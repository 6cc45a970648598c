//! Lets a global pool of the default size grow, if it was started while the process was pinned to one CPU.
//!
//! Such a process may be bound for good, or its only thread may have pinned itself for a while. So the pool starts with
//! one thread, and with room for as many as the process had CPUs when it was loaded. It grows once, when a caller finds
//! that its own affinity is wider than one CPU. A process that was loaded on one CPU has no room, and never checks.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::time::Duration;

use granule_platform_std::fork::without_forks;
use granule_platform_std::{OsHooks, steady_time};
use granule_scheduler::raw::RawPool;

use crate::config::Config;
use crate::native::Native;
use crate::pool::Size;

/// A check is a system call of well under a microsecond, so one in each such interval costs less than 0.1%.
const CHECK_INTERVAL: Duration = Duration::from_millis(1);

thread_local! {
    /// When this thread next looks at its affinity. Were this shared, a busy pinned thread could take every turn.
    static NEXT_CHECK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The size for a global pool whose size nobody has chosen.
pub(crate) fn default_size(config: &Config) -> Size {
    let size = Size::fixed(config, None);
    if size.threads > NonZeroUsize::MIN {
        return size;
    }
    Native::cpus_at_load().map_or(size, |cpus| Size { capacity: cpus, cpus, ..size })
}

/// Grows `pool`, which has one thread and room for more, if the calling thread is no longer pinned.
pub(crate) fn grow_if_unpinned(pool: RawPool<'_>) {
    let now = steady_time();
    if now < NEXT_CHECK.get() {
        return;
    }
    NEXT_CHECK.set(now + CHECK_INTERVAL);
    if let Some(cpus) = Native::cpus_unless_pinned() {
        // The lock keeps a `fork`, or a second caller, from seeing the pool half grown.
        without_forks(|| {
            if pool.threads() == 1 {
                pool.set_cpus(cpus);
                pool.raise_thread_limit(cpus.get());
            }
        });
    }
}

/// How many threads can take part in a loop that this thread starts on `pool` now.
///
/// Programs size their scratch memory by the answer. So a pool that may grow checks at once, rather than in the next
/// loop.
#[inline]
pub fn num_threads(pool: &RawPool<'_>) -> usize {
    if pool.threads() == 1 {
        NEXT_CHECK.set(Duration::ZERO);
        pool.reconsider_limit();
    }
    pool.threads()
}
