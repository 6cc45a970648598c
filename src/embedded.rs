//! Running loops on a platform of your own, with or without `std`: implement [`Platform`], make a [`StaticPool`] on it, have
//! each further core call [`Pool::work`], and pass the pool to [`set_pool`].
//! [`conformance`] tests the port, and `docs/porting.md` builds one step by step.
//!
//! ```
//! use granule::embedded::{Local, Platform, Pool, StaticPool};
//!
//! // On a chip this is a table by core. Here a thread stands in for each.
//! thread_local!(static LOCAL: &'static Local = Box::leak(Box::new(Local::new())));
//!
//! struct Chip;
//! // SAFETY: each thread has its own `Local`, and nothing interrupts one.
//! unsafe impl Platform for Chip {
//!     unsafe fn local(&self) -> Option<&Local> {
//!         Some(LOCAL.with(|local| *local))
//!     }
//! }
//!
//! static STORAGE: StaticPool<Chip, 2> = StaticPool::new(Chip);
//! static POOL: Pool<'static> = STORAGE.pool();
//!
//! let second_core = std::thread::spawn(|| POOL.work(1));
//! granule::embedded::conformance::Suite::new(POOL).run()?;
//! POOL.shut_down();
//! second_core.join().unwrap();
//! # Ok::<(), granule::embedded::conformance::Failure>(())
//! ```

#[cfg(not(loom))]
pub use granule_core::memory::DynamicPool;
pub use granule_core::memory::{AllocError, Allocator, VecIn};
pub use granule_core::platform::{
    CpuCount, Local, Panic, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Timing, Usage,
};
pub use granule_core::pool::Pool;
#[cfg(not(loom))]
pub use granule_core::{platform::conformance, pool::StaticPool};
#[cfg(feature = "store")]
pub use granule_platform_std::Files;
#[cfg(feature = "std")]
pub use granule_platform_std::StdPlatform;

pub use crate::current::set_pool;

/// Keeps loop costs, kappas and models across resets, with no file system and no heap. [`Store`](store::Store) has an example.
pub mod store {
    #[cfg(not(loom))]
    pub use granule_core::store::LoadedLoops;
    pub use granule_core::store::{BLOCK_BYTES, Error, Item, Storage, Store};
    #[cfg(feature = "embedded-storage")]
    pub use granule_core::store::{BadRegion, FlashRegion};
}
