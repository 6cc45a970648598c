//! What the C library keeps for each site, besides the costs that the pool keeps.

use granule_core::pool;
use granule_core::raw::{CallSite, Options, PoolLocator, ScratchBuffer};

#[cfg(not(freestanding))]
use super::contention::Contention;
use super::nesting::ItemHistory;

pub(crate) struct SiteState {
    name: pool::Site,
    /// Kept only for operations that have a nested version.
    pub(super) history: ItemHistory,
    /// Memory for accumulators.
    pub(super) scratch: ScratchBuffer,
    /// Made by the first loop that updates cells with atomics.
    #[cfg(not(freestanding))]
    pub(super) contention: std::sync::OnceLock<Box<Contention>>,
}

impl SiteState {
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            name: pool::Site::new(name),
            history: ItemHistory::new(),
            scratch: ScratchBuffer::empty(),
            #[cfg(not(freestanding))]
            contention: std::sync::OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn call<P: PoolLocator>(&'static self, pool: P) -> CallSite<P> {
        CallSite::here(pool).with(Options { site: Some(&self.name), ..Options::NONE })
    }
}
