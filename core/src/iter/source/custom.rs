//! The user's own sources.

use crate::iter::Indexed;

/// Anything that can give its items by index, on any thread. [`into_par_items`](Self::into_par_items) makes it
/// an indexed parallel iterator.
///
/// A loop asks for the length once, and then for each index below it at most once, in any order. No
/// implementation can make that unsound.
pub trait Source: Send + Sync {
    /// What it gives.
    type Item: Send;

    /// How many items there are.
    fn item_count(&self) -> usize;

    /// The item at `index`.
    fn item(&self, index: usize) -> Self::Item;

    /// Iterates over the items in parallel.
    #[inline]
    fn into_par_items(self) -> FromSource<Self>
    where
        Self: Sized,
    {
        FromSource { len: self.item_count(), source: self }
    }
}

/// A parallel iterator over a [`Source`]'s items.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct FromSource<S> {
    source: S,
    len: usize,
}

indexed_pipeline!([S: Source] FromSource<S> => S::Item);

// SAFETY: `len` is a private copy that cannot change, and `get` calls only safe code.
unsafe impl<S: Source> Indexed for FromSource<S> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        self.len
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> S::Item {
        self.source.item(index)
    }
}
