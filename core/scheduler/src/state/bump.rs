//! Lays values out in memory that the caller provides, and a pool among them.

use core::mem::MaybeUninit;
use core::slice;

use super::job_queue::JobQueue;
use super::loop_slot::LoopSlot;
use super::pool::{MAX_THREADS, RawPool, Shared, Worker};
use crate::cost::{CostEntry, CostTable};
use crate::platform::Platform;
use crate::queue::AtomicRange;
use crate::sync::CachePadded;

/// The part of some memory that has not been used yet. What is put there is never dropped.
pub struct Bump<'a>(pub &'a mut [MaybeUninit<u8>]);

impl<'a> Bump<'a> {
    /// The bytes that `count` values need, at any alignment. It saturates.
    #[inline]
    pub const fn bytes_for<T>(count: usize) -> usize {
        size_of::<T>().saturating_mul(count).saturating_add(align_of::<T>() - 1)
    }

    /// Room for `count` values, if there is enough.
    #[inline]
    pub fn take<T>(&mut self, count: usize) -> Option<&'a mut [MaybeUninit<T>]> {
        let bytes = self.take_bytes(count, size_of::<T>(), align_of::<T>())?;
        // SAFETY: the bytes are aligned, are ours alone, and need not be initialised.
        Some(unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), count) })
    }

    /// Like `take`, for `count` times `size` bytes at a multiple of `align`, a power of two.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub fn take_bytes(
        &mut self,
        count: usize,
        size: usize,
        align: usize,
    ) -> Option<&'a mut [MaybeUninit<u8>]> {
        let padding = self.0.as_ptr().addr().wrapping_neg() & (align - 1);
        self.0.split_off_mut(..size.checked_mul(count)?.checked_add(padding)?)?.get_mut(padding..)
    }

    /// `count` values from `make`, if there is room.
    #[inline]
    pub fn fill<T>(&mut self, count: usize, make: impl Fn() -> T) -> Option<&'a mut [T]> {
        let places = self.take(count)?;
        places.iter_mut().for_each(|place| _ = place.write(make()));
        // SAFETY: every element has just been written.
        Some(unsafe { places.assume_init_mut() })
    }

    /// `value`, if there is room.
    #[inline]
    pub fn put<T>(&mut self, value: T) -> Option<&'a mut T> {
        Some(self.take(1)?.first_mut()?.write(value))
    }
}

/// The numbers that a `StaticPool` has as its parameters, chosen at run time.
#[derive(Clone, Copy)]
pub struct PoolSize {
    threads: usize,
    loops: usize,
    sites: usize,
}

impl PoolSize {
    /// For `threads` threads and at least `sites` learned costs, unless the threads are 0 or too many.
    #[inline]
    pub fn new(threads: usize, sites: usize) -> Option<Self> {
        let loops = match threads {
            1..=4 => 4,
            5..=16 => 8,
            17..=MAX_THREADS => 16,
            _ => return None,
        };
        Some(Self { threads, loops, sites: sites.min(super::costs::MAX_ENTRIES).next_power_of_two() })
    }

    /// What [`place`](Self::place) needs.
    #[inline]
    pub fn bytes(self) -> usize {
        // The numbers are bounded, so no sum overflows.
        const fn bytes<T>(count: usize) -> usize {
            size_of::<T>() * count + align_of::<T>() - 1
        }
        bytes::<Shared>(1)
            + bytes::<CachePadded<Worker>>(self.threads)
            + bytes::<LoopSlot>(self.loops)
            + bytes::<CachePadded<AtomicRange>>(self.loops * self.threads)
            + bytes::<CachePadded<JobQueue>>(self.threads)
            + bytes::<CostEntry>(self.sites)
    }

    /// Makes a pool on `platform` in `memory`, if there is room.
    #[inline]
    pub fn place<'a>(self, platform: &'a dyn Platform, memory: &mut Bump<'a>) -> Option<RawPool<'a>> {
        Some(RawPool::of_parts(
            platform,
            memory.put(Shared::new())?,
            memory.fill(self.threads, || CachePadded(Worker::new()))?,
            memory.fill(self.loops, LoopSlot::new)?,
            memory.fill(self.loops * self.threads, || CachePadded(AtomicRange::cleared()))?,
            memory.fill(self.threads, || CachePadded(JobQueue::new()))?,
            CostTable(memory.fill(self.sites, CostEntry::new)?),
        ))
    }
}
