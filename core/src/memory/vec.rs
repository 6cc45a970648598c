//! A vector in an allocator of the caller's. Those of `alloc` and `allocator-api2` make a program need a global one.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::{fmt, slice};

use super::{AllocError, Allocator};

/// Values in memory from the allocator `A`. Use it as a slice.
pub struct VecIn<T, A: Allocator> {
    /// A block from `allocator` for `capacity` values, unless those take no bytes. The first `len` are initialised.
    start: NonNull<T>,
    len: usize,
    capacity: usize,
    allocator: A,
    _values: PhantomData<T>,
}

// SAFETY: as for `Vec<T, A>`.
unsafe impl<T: Send, A: Allocator + Send> Send for VecIn<T, A> {}
// SAFETY: as for `Vec<T, A>`.
unsafe impl<T: Sync, A: Allocator + Sync> Sync for VecIn<T, A> {}

impl<T, A: Allocator> VecIn<T, A> {
    pub(crate) fn new(allocator: A) -> Self {
        Self { start: NonNull::dangling(), len: 0, capacity: 0, allocator, _values: PhantomData }
    }

    /// `len` values from `make`.
    pub(crate) fn filled(len: usize, make: impl Fn() -> T, allocator: A) -> Result<Self, AllocError> {
        let mut values = Self::new(allocator);
        values.make_room(len)?;
        (0..len).try_for_each(|_| values.push(make()))?;
        Ok(values)
    }

    /// The layout of the block, if there is one.
    fn block(&self) -> Option<Layout> {
        Layout::array::<T>(self.capacity).ok().filter(|layout| layout.size() > 0)
    }

    /// Sees to room for `total` values. The capacity at least doubles, so that growing one by one takes linear time.
    pub(crate) fn make_room(&mut self, total: usize) -> Result<(), AllocError> {
        if total <= self.capacity {
            return Ok(());
        }
        let capacity = total.max(self.capacity.saturating_mul(2));
        let layout = Layout::array::<T>(capacity).map_err(|_| AllocError)?;
        if layout.size() > 0 {
            let block = match self.block() {
                // SAFETY: the block is this allocator's, and the new layout is larger.
                Some(old) => unsafe { self.allocator.grow(self.start.cast(), old, layout) },
                None => self.allocator.allocate(layout),
            };
            self.start = block?.cast();
        }
        self.capacity = capacity;
        Ok(())
    }

    pub(crate) fn push(&mut self, value: T) -> Result<(), AllocError> {
        self.make_room(self.len.checked_add(1).ok_or(AllocError)?)?;
        self.spare()[0].write(value);
        self.len += 1;
        Ok(())
    }

    /// Forgets the values from `len` on.
    pub(crate) fn truncate(&mut self, len: usize)
    where
        T: Copy,
    {
        self.len = self.len.min(len);
    }

    /// The room behind the values.
    pub(crate) fn spare(&mut self) -> &mut [MaybeUninit<T>] {
        // SAFETY: this is the rest of our block, and is borrowed through `self`.
        unsafe {
            slice::from_raw_parts_mut(self.start.as_ptr().add(self.len).cast(), self.capacity - self.len)
        }
    }

    /// # Safety
    ///
    /// The first `count` places of `spare` have been written, and nothing else owns those values.
    pub(crate) unsafe fn add_spare(&mut self, count: usize) {
        self.len += count;
    }
}

impl<T, A: Allocator> Deref for VecIn<T, A> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: these values are initialised, and are borrowed through `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T, A: Allocator> DerefMut for VecIn<T, A> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T: Clone, A: Allocator + Clone> Clone for VecIn<T, A> {
    /// A copy with as much room as this has.
    ///
    /// # Panics
    ///
    /// If the allocator has run out.
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.allocator.clone());
        let copied =
            copy.make_room(self.capacity).and_then(|()| self.iter().try_for_each(|it| copy.push(it.clone())));
        copied.expect("the allocator has no memory for a clone");
        copy
    }
}

impl<T, A: Allocator> Drop for VecIn<T, A> {
    fn drop(&mut self) {
        /// Frees the block, even if dropping a value panics.
        struct Free<'a, T, A: Allocator>(&'a mut VecIn<T, A>);
        impl<T, A: Allocator> Drop for Free<'_, T, A> {
            fn drop(&mut self) {
                if let Some(layout) = self.0.block() {
                    // SAFETY: the block is this allocator's, and is not used again.
                    unsafe { self.0.allocator.deallocate(self.0.start.cast(), layout) }
                }
            }
        }
        let free = Free(self);
        // SAFETY: the values are ours, and are not used again.
        unsafe { ptr::drop_in_place::<[T]>(&mut **free.0) }
    }
}

impl<T: fmt::Debug, A: Allocator> fmt::Debug for VecIn<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
