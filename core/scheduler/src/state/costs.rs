//! A pool's table of costs. On the heap it grows, so that a large program's sites do not replace each other.

#![forbid(unsafe_code)]

use core::ptr;

use super::context::ThreadContext;
use super::pool::RawPool;
use crate::cost::{CostEntry, CostTable, Origin};
use crate::policy;

/// The largest table takes 4 MiB.
pub(super) const MAX_ENTRIES: usize = 1 << 16;

impl<'a> RawPool<'a> {
    #[inline]
    pub(crate) fn costs(&self) -> CostTable<'a> {
        #[cfg(feature = "alloc")]
        if let Some(larger) = self.larger_costs.and_then(|larger| larger.get()) {
            return CostTable(larger);
        }
        self.first_costs
    }

    /// Replaces the table by a larger one, if it has no room for a site and can grow. If two threads do this at once, one
    /// of the new tables is never used.
    #[cfg(feature = "alloc")]
    fn make_room(&self, origin: Origin, len: usize) {
        let full = self.costs();
        if let Some(larger) = self
            .larger_costs
            .filter(|_| policy::IS_FULL && full.0.len() < MAX_ENTRIES && full.is_full_for(origin, len))
        {
            let entries = super::heap_pool::filled(4 * full.0.len(), CostEntry::new);
            full.copy_to(CostTable(&entries));
            larger.set(entries);
            // Other threads then come to `new_cost_entry`, and learn of the new table there.
            full.vacate();
        }
    }
}

impl<'a> ThreadContext<'a> {
    /// The entry for a site that `costs` does not have.
    #[cold]
    pub(crate) fn new_cost_entry(self, origin: Origin, len: usize) -> &'a CostEntry {
        let pool = self.pool;
        #[cfg(feature = "alloc")]
        {
            let found = pool.costs().find(origin, len);
            if found.is_none() {
                pool.make_room(origin, len);
            }
            if self.local.pool.get() == ptr::from_ref(pool).cast() {
                self.local.costs.set(ptr::from_ref(pool.costs().0) as *const [()]);
            }
            if let Some(entry) = found {
                return entry;
            }
        }
        let (class, priors) =
            (policy::class(len) as u8, pool.shared.loaded_priors.get().or(pool.priors.as_ref()));
        let prior = priors.and_then(|priors| (priors.find)(priors, origin, class, pool.threads()));
        // The clock's low bits are random enough to pick an entry to replace.
        let ticks = self.local.last_reading.get().0 as usize;
        pool.costs().insert(origin, len, ticks ^ ticks >> 7, prior.as_ref())
    }
}
