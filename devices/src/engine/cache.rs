//! The replicas that the runtime has allocated on one device.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::data::Replica;
use super::ids::DataId;
use crate::node::Memory;

/// How one device's memory is used, and what to evict next.
pub(super) struct Cache {
    /// The most bytes that replicas may take on this device.
    cap: usize,
    /// The cap, or less once the driver has refused an allocation.
    pub(super) limit: usize,
    /// The bytes in cached replicas and spares.
    pub(super) used: usize,
    /// The bytes in replicas that are being written back in order to be evicted.
    pub(super) leaving: usize,
    /// Cached replicas that are not pinned, by their last use.
    pub(super) idle: BTreeMap<u64, DataId>,
    uses: u64,
    /// Freed blocks that are kept for reuse, the oldest first.
    pub(super) spares: VecDeque<Arc<Memory>>,
}

impl Cache {
    pub(super) fn new(cap: usize) -> Self {
        Self { cap, limit: cap, used: 0, leaving: 0, idle: BTreeMap::new(), uses: 0, spares: VecDeque::new() }
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.cap);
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

    pub(super) fn drop_spare(&mut self) -> bool {
        self.spares.pop_front().map(|spare| self.used -= spare.len).is_some()
    }
}
