//! What the C library keeps for each site, besides the costs that the pool keeps.

use granule_core::pool;
use granule_core::raw::{CallSite, Options, PoolLocator, ScratchBuffer};

use super::nesting::ItemHistory;

pub(crate) struct SiteState {
    name: pool::Site,
    /// Kept only for operations that have a nested version.
    pub(super) history: ItemHistory,
    /// Memory for accumulators.
    pub(super) scratch: ScratchBuffer,
}

impl SiteState {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name: pool::Site::new(name), history: ItemHistory::new(), scratch: ScratchBuffer::empty() }
    }

    #[inline]
    pub(crate) fn call<P: PoolLocator>(&'static self, pool: P) -> CallSite<P> {
        CallSite::here(pool).with(Options { site: Some(&self.name), ..Options::NONE })
    }
}
