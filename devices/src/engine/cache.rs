//! The replicas that the runtime has allocated on one device.
//!
//! A driver may wait for the running kernel before it allocates or frees. So the engine only makes requests, and
//! one of the device's threads serves them in order, without the lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::data::Replica;
use super::ids::DataId;
use super::work::{Allocation, MemoryRequest};
use crate::node::Memory;

/// Freed blocks are kept for reuse, since allocating and freeing may stall a whole device.
const MOST_SPARES: usize = 64;
/// After so many evictions under a lowered limit, the driver is asked for more again.
const EVICTIONS_PER_RETRY: usize = 64;

/// How one device's memory is used, and what to evict next.
pub(crate) struct Cache {
    /// The most bytes that replicas may take on this device.
    pub(super) cap: usize,
    /// The cap, or for a while less, once the driver has refused an allocation.
    pub(super) limit: usize,
    evictions_until_retry: usize,
    /// The bytes in cached replicas and spares, and in the allocation that has been requested.
    pub(super) used: usize,
    /// The bytes in replicas that are being written back in order to be evicted.
    pub(super) leaving: usize,
    /// Cached replicas that are not pinned, by their last use.
    pub(super) idle: BTreeMap<u64, DataId>,
    uses: u64,
    /// Blocks that no replica has, each with its alignment, the oldest first.
    spares: VecDeque<(Arc<Memory>, usize)>,
    pub(crate) requests: VecDeque<MemoryRequest>,
    /// Whether an allocation has been requested and has not ended. There is one at a time.
    pub(super) is_allocating: bool,
}

impl Cache {
    pub(super) fn new(cap: usize) -> Self {
        Self {
            cap,
            limit: cap,
            evictions_until_retry: 0,
            used: 0,
            leaving: 0,
            idle: BTreeMap::new(),
            uses: 0,
            spares: VecDeque::new(),
            requests: VecDeque::new(),
            is_allocating: false,
        }
    }

    #[inline]
    pub(super) fn pin(&mut self, replica: &mut Replica) {
        if replica.is_cached {
            self.idle.remove(&replica.last_use);
            replica.pins += 1;
        }
    }

    #[inline]
    pub(super) fn unpin(&mut self, data: DataId, replica: &mut Replica) {
        if replica.is_cached {
            replica.pins -= 1;
            if replica.pins == 0 {
                self.idle.insert(replica.last_use, data);
            }
        }
    }

    pub(super) fn touch(&mut self, replica: &mut Replica) {
        self.uses += 1;
        replica.last_use = self.uses;
    }

    pub(super) fn request(&mut self, len: usize, align: usize) {
        (self.used, self.is_allocating) = (self.used + len, true);
        self.requests.push_back(MemoryRequest::Allocate(Allocation { len, align }));
    }

    pub(super) fn take_spare(&mut self, len: usize, align: usize) -> Option<Arc<Memory>> {
        let at = self.spares.iter().rposition(|spare| spare.0.len == len && spare.1 >= align)?;
        Some(self.spares.remove(at)?.0)
    }

    pub(super) fn add_spare(&mut self, memory: Arc<Memory>, align: usize) {
        self.spares.push_back((memory, align));
        if self.spares.len() > MOST_SPARES {
            self.free_spare();
        }
    }

    /// Returns whether there was one.
    pub(super) fn free_spare(&mut self) -> bool {
        let Some((spare, _)) = self.spares.pop_front() else { return false };
        self.used -= spare.len;
        self.requests.push_back(MemoryRequest::Free(spare));
        true
    }

    /// Lowers the limit after the driver has refused `len` more bytes. Returns whether it has changed.
    pub(super) fn lower_limit(&mut self, len: usize) -> bool {
        let lower = self.used.saturating_add(len).saturating_sub(1).min(self.limit);
        self.evictions_until_retry = EVICTIONS_PER_RETRY;
        lower < std::mem::replace(&mut self.limit, lower)
    }

    pub(super) fn note_eviction(&mut self) {
        self.evictions_until_retry = self.evictions_until_retry.saturating_sub(1);
    }

    /// Lifts a lowered limit if that is due, or if a task's operands need more. The driver's lack of memory may have passed.
    pub(super) fn retry_limit(&mut self, needed: usize) {
        if self.evictions_until_retry == 0 || needed > self.limit {
            self.limit = self.cap;
        }
    }
}
