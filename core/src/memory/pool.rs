//! A pool in one block from an allocator of the caller's.

use core::fmt;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use super::{AllocError, Allocator, VecIn};
use crate::platform::Platform;
use crate::pool::Pool;
use crate::raw::{Bump, PoolSize};

/// Like a [`StaticPool`](crate::pool::StaticPool), with its size chosen at run time. It allocates once, when it is made.
///
/// ```
/// # mod granule { pub mod embedded { pub use granule_core::{memory::*, platform::*}; } }
/// use granule::embedded::{AllocError, Allocator, DynamicPool, Platform};
///
/// fn start<P: Platform + 'static>(chip: P, cores: usize, arena: &'static impl Allocator) -> Result<(), AllocError> {
///     let pool = DynamicPool::new_in(chip, cores, 32, arena)?.leak();
///     assert_eq!(pool.threads(), cores);
///     Ok(())
/// }
/// ```
pub struct DynamicPool<P, A: Allocator> {
    /// These two point into `_block`, and the pool borrows from that too.
    pool: NonNull<Pool<'static>>,
    platform: NonNull<P>,
    _block: VecIn<u8, A>,
    _owns: PhantomData<P>,
}

// SAFETY: it owns a platform, a block and a pool's state, which is all atomics and locks.
unsafe impl<P: Send + Sync, A: Allocator + Send> Send for DynamicPool<P, A> {}
// SAFETY: a shared reference gives only the pool, which is `Sync` as its platform is.
unsafe impl<P: Sync, A: Allocator> Sync for DynamicPool<P, A> {}

impl<P: Platform, A: Allocator> DynamicPool<P, A> {
    /// A pool on `platform`, with no workers yet, for `threads` threads including the caller. It keeps the costs of at least
    /// `sites` loops, up to 65,536.
    ///
    /// # Errors
    ///
    /// If the allocator has too little memory.
    ///
    /// # Panics
    ///
    /// If `threads` is not from 1 to 4,096.
    pub fn new_in(platform: P, threads: usize, sites: usize, allocator: A) -> Result<Self, AllocError> {
        let size = PoolSize::new(threads, sites).expect("a pool has 1 to 4096 threads");
        let mut block = VecIn::new(allocator);
        block.make_room(Bump::bytes_for::<P>(1) + size.bytes() + Bump::bytes_for::<Pool<'_>>(1))?;
        let mut memory = Bump(block.spare());
        let platform = NonNull::from(memory.put(platform).ok_or(AllocError)?);
        // SAFETY: the platform has just been written, and only `drop` touches it other than through this reference.
        let pool = size.place(unsafe { platform.as_ref() }, &mut memory).ok_or(AllocError)?;
        let pool = NonNull::from(memory.put(pool.into_pool()).ok_or(AllocError)?).cast();
        Ok(Self { pool, platform, _block: block, _owns: PhantomData })
    }

    /// The pool in this storage.
    pub fn pool(&self) -> Pool<'_> {
        // SAFETY: the block stays in place, and alive while `self` is borrowed.
        unsafe { self.pool.read() }
    }

    /// Keeps the pool for good, as `set_pool` and [`Pool::start`] need.
    pub fn leak<'a>(self) -> &'a Pool<'a>
    where
        Self: 'a,
    {
        // SAFETY: the block is never freed, and neither the platform nor the allocator borrows for less than `'a`.
        unsafe { ManuallyDrop::new(self).pool.cast().as_ref() }
    }
}

impl<P, A: Allocator> Drop for DynamicPool<P, A> {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the pool any more, so nothing uses its platform.
        unsafe { self.platform.drop_in_place() }
    }
}

impl<P: Platform, A: Allocator> fmt::Debug for DynamicPool<P, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicPool").field("threads", &self.pool().threads()).finish_non_exhaustive()
    }
}
