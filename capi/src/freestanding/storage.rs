//! Lays a context out in the caller's storage.

use core::mem::{self, MaybeUninit};
use core::num::NonZeroUsize;
use core::slice;

use granule_core::platform::Timing;
use granule_core::pool::StaticPool;
use granule_core::raw::RawPool;
use spin::mutex::SpinMutex;

use super::platform::{Core, Cores, Platform};
use super::{Entry, Sites, State};
use crate::context::Context;

pub(super) const MOST_CORES: usize = 64;

// A pool's size is fixed when it is compiled, so a context takes the least of three that will do.
type Small = StaticPool<&'static Cores, 4, 4, 32>;
type Medium = StaticPool<&'static Cores, 16, 8, 128>;
type Large = StaticPool<&'static Cores, MOST_CORES, 16, 256>;

/// The room for `count` values, at any alignment.
fn room_for<T>(count: usize) -> Option<usize> {
    size_of::<T>().checked_mul(count)?.checked_add(align_of::<T>() - 1)
}

/// What `place` needs.
pub(super) fn bytes_for(cores: NonZeroUsize, sites: usize) -> Option<usize> {
    let pool = match cores.get() {
        ..=4 => room_for::<Small>(1),
        5..=16 => room_for::<Medium>(1),
        _ => room_for::<Large>(1),
    };
    [
        pool,
        room_for::<Core>(cores.get()),
        room_for::<Cores>(1),
        room_for::<Entry>(sites),
        room_for::<Context>(1),
    ]
    .into_iter()
    .try_fold(0_usize, |sum, bytes| sum.checked_add(bytes?))
}

/// The storage that has not been used yet.
pub(super) struct Storage(pub(super) &'static mut [MaybeUninit<u8>]);

impl Storage {
    /// Makes a context. The storage must have `bytes_for` its cores and sites.
    pub(super) fn place(
        mut self,
        table: Platform,
        timing: Timing,
        count: NonZeroUsize,
        sites: usize,
    ) -> &'static Context {
        let each = self.take::<Core>(count.get());
        for core in &mut *each {
            core.write(Core::default());
        }
        // SAFETY: every element has just been written.
        let cores = self.put(|| Cores { table, timing, each: unsafe { each.assume_init_ref() } });
        let pool: RawPool<'static> = match count.get() {
            ..=4 => *RawPool::of(&self.put(|| Small::new(cores)).pool()),
            5..=16 => *RawPool::of(&self.put(|| Medium::new(cores)).pool()),
            _ => *RawPool::of(&self.put(|| Large::new(cores)).pool()),
        };
        pool.limit_threads(count);
        let sites = SpinMutex::new(Sites { last: None, room: self.take(sites) });
        self.put(|| Context { pool, state: State { cores, sites } })
    }

    fn take<T>(&mut self, count: usize) -> &'static mut [MaybeUninit<T>] {
        let padding = self.0.as_ptr().addr().wrapping_neg() % align_of::<T>();
        let (taken, rest) = mem::take(&mut self.0)[padding..].split_at_mut(count * size_of::<T>());
        self.0 = rest;
        // SAFETY: the bytes are aligned, are ours alone, and need not be initialised.
        unsafe { slice::from_raw_parts_mut(taken.as_mut_ptr().cast(), count) }
    }

    // Not inlined, so that only the pool that is made passes through the stack.
    #[inline(never)]
    fn put<T>(&mut self, make: impl FnOnce() -> T) -> &'static T {
        self.take(1)[0].write(make())
    }
}
