//! Collects into a vector: in place when items have indices, else through `segments`.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::mem::{self, MaybeUninit};
use core::{ptr, slice};

#[cfg(feature = "alloc")]
use super::segments::InSegments;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator, exclusively};
use crate::memory::{AllocError, Allocator, VecIn};

/// Appends the items to `vec`, in order. After a panic `vec` holds what it did before.
#[cfg(feature = "alloc")]
#[inline]
pub fn extend_vec<P: Pipeline, H: PoolLocator>(vec: &mut Vec<P::Yielded>, pipeline: P, call: CallSite<H>) {
    let Some(len) = pipeline.exact_len() else {
        return pipeline.drive(call, InSegments).append_to(vec, call);
    };
    // SAFETY: the consumer goes to this pipeline, whose length is `len`, and `written` is its output.
    unsafe {
        let written = pipeline.drive(call, InPlace::after(vec, len));
        written.commit(vec, len);
    }
}

/// The items of a pipeline that knows its length, in order.
#[inline]
pub(super) fn collect_in<P: Pipeline, A: Allocator>(
    pipeline: P,
    allocator: A,
    call: CallSite<impl PoolLocator>,
) -> Result<VecIn<P::Yielded, A>, AllocError> {
    let (len, mut items) = (pipeline.exact_len().expect("the iterator is indexed"), VecIn::new(allocator));
    items.make_room(len)?;
    pipeline.drive(call, InPlace { start: items.spare().as_mut_ptr().cast() }).give_up(len);
    // SAFETY: the pipeline's indices are below `len`, and `give_up` has found `len` consecutive items there.
    unsafe { items.add_spare(len) };
    Ok(items)
}

/// Writes each item at its index.
pub(super) struct InPlace<T> {
    start: *mut T,
}

#[cfg(feature = "alloc")]
impl<T> InPlace<T> {
    /// Writes behind what `vec` holds.
    ///
    /// # Safety
    ///
    /// The result must be fed as by a pipeline whose `exact_len` is `len`, and `vec` left alone meanwhile.
    #[inline]
    pub(super) unsafe fn after(vec: &mut Vec<T>, len: usize) -> Self {
        vec.reserve(len);
        Self { start: vec.spare_capacity_mut().as_mut_ptr().cast() }
    }
}

// SAFETY: threads write `T`s to disjoint slots.
unsafe impl<T: Send> Sync for InPlace<T> {}

/// Owns `len` items at `start`, within the buffer.
pub(super) struct Written<T> {
    start: *mut T,
    len: usize,
}

impl<T> Written<T> {
    /// Stops owning the items, of which there must be `len`.
    #[inline]
    fn give_up(self, len: usize) {
        assert!(self.len == len, "a parallel iterator gave {} of its {len} items", self.len);
        mem::forget(self);
    }

    /// # Safety
    ///
    /// This is the output of `InPlace::after(vec, len)`.
    #[cfg(feature = "alloc")]
    #[inline]
    pub(super) unsafe fn commit(self, vec: &mut Vec<T>, len: usize) {
        self.give_up(len);
        // SAFETY: the range has `len` consecutive items below index `len`, so it is all of them.
        unsafe { vec.set_len(vec.len() + len) };
    }
}

// SAFETY: `Written` owns its items.
unsafe impl<T: Send> Send for Written<T> {}

impl<T> Drop for Written<T> {
    fn drop(&mut self) {
        // SAFETY: `Written` owns these items, and the buffer outlives the loop.
        unsafe { ptr::slice_from_raw_parts_mut(self.start, self.len).drop_in_place() }
    }
}

/// Counts items into a range even if making the next one panics.
struct AddOnDrop<'a> {
    total: &'a mut usize,
    added: usize,
}

impl Drop for AddOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        *self.total += self.added;
    }
}

impl<T: Send> Consumer<T> for InPlace<T> {
    type Local = ();
    type Acc = Written<T>;
    type Output = Written<T>;

    #[inline]
    fn start(&self, index: usize) -> Written<T> {
        Written { start: self.start.wrapping_add(index), len: 0 }
    }

    #[inline]
    fn feed(&self, (): &mut (), mut range: Written<T>, items: impl Iterator<Item = T>) -> Written<T> {
        // SAFETY: by `Pipeline`'s contract, exactly these slots are for these items, and for no others.
        let slots = unsafe {
            slice::from_raw_parts_mut(
                range.start.add(range.len).cast::<MaybeUninit<T>>(),
                items.size_hint().0,
            )
        };
        exclusively(slots, |slots| {
            let mut written = AddOnDrop { total: &mut range.len, added: 0 };
            items.for_each(|item| {
                // SAFETY: there is a slot for each item.
                unsafe { slots.add(written.added).write(MaybeUninit::new(item)) };
                written.added += 1;
            });
        });
        range
    }

    #[inline]
    fn finish(&self, (): &mut (), range: Written<T>) -> Written<T> {
        range
    }

    #[inline]
    fn merge(&self, mut left: Written<T>, mut right: Written<T>) -> Written<T> {
        // The two ranges are adjacent unless the loop was stopped. In that case the right one's items are dropped.
        if left.start.wrapping_add(left.len) == right.start {
            left.len += mem::take(&mut right.len);
        }
        left
    }
}
