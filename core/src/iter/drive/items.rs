//! What the loop bodies share: taking a chunk's items from a source, and discarding those that are left.

use core::ops::Range;

use crate::iter::{Consumer, Indexed, Sharing};
use crate::raw::after_dropping;

/// The `LoopBody::while_shared` of a loop from `source` to `consumer`.
#[inline]
pub(super) fn while_shared<S: Indexed, C: Consumer<S::Yielded>>(
    source: &S,
    consumer: &C,
    threads: usize,
    op: &mut dyn FnMut(),
) {
    if const { S::CLONES || C::CLONES } {
        let sharing = Sharing::new(source.index_count(), threads);
        source.while_shared(sharing, &mut || consumer.while_shared(sharing, op));
    } else {
        op();
    }
}

/// Calls `visit` with the items at `indices`, and discards those that it does not take.
///
/// # Safety
///
/// The source is released, the indices are unused and nothing else uses them, and `local` has served no other source.
#[inline(always)]
pub(super) unsafe fn with_items<S: Indexed, R>(
    source: &S,
    local: &mut S::Local,
    indices: Range<usize>,
    visit: impl FnOnce(Items<'_, S>) -> R,
) -> R {
    // SAFETY: the caller promises what `with_chunk` needs. The iterator borrows `untaken`, so it cannot outlive the visit.
    unsafe {
        source.with_chunk(indices.clone(), |chunk_ptr| {
            let mut untaken = Discard(source, indices.end..indices.end);
            let result = visit(Items { source, chunk_ptr, local, indices, untaken: &mut untaken.1 });
            after_dropping(untaken, result)
        })
    }
}

/// Discards unused indices when dropped, so also if something else panics first.
pub(crate) struct Discard<'a, S: Indexed>(pub(crate) &'a S, pub(crate) Range<usize>);

impl<S: Indexed> Drop for Discard<'_, S> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a `Discard` is made only for unused indices, and forgotten before they are put to another use.
        unsafe { self.0.discard(self.1.clone()) }
    }
}

/// Owns some unused indices of a chunk, and yields their items.
pub(super) struct Items<'a, S: Indexed> {
    source: &'a S,
    chunk_ptr: S::ChunkPtr,
    local: &'a mut S::Local,
    indices: Range<usize>,
    /// Receives the indices that are left when the iterator is dropped.
    untaken: &'a mut Range<usize>,
}

impl<S: Indexed> Iterator for Items<'_, S> {
    type Item = S::Yielded;

    #[inline]
    fn next(&mut self) -> Option<S::Yielded> {
        let index = self.indices.next()?;
        // SAFETY: the index was unused, and has just left `indices`, so it is taken once.
        Some(unsafe { self.source.get(self.chunk_ptr, self.local, index) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<S: Indexed> Drop for Items<'_, S> {
    #[inline]
    fn drop(&mut self) {
        *self.untaken = self.indices.clone();
    }
}
