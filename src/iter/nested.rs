//! Turns items into the loops or plain iterators that `flatten` and its kin go through.

use granule_core::iter::adapt::{ChunkAdapter, Mapping};

use super::IntoParallelIterator;

/// Makes a parallel iterator of what a function makes of an item.
#[derive(Clone)]
pub struct IntoLoop<F>(pub(super) F);

impl<T, PI: IntoParallelIterator, F: Fn(T) -> PI + Send + Sync> Mapping<T> for IntoLoop<F> {
    type Out = PI::Iter;
    type Local = ();

    #[inline]
    fn apply(&self, (): &mut (), item: T) -> PI::Iter {
        (self.0)(item).into_par_iter()
    }
}

/// Iterates over the item itself.
#[derive(Clone)]
pub struct Identity;

impl<PI: IntoParallelIterator> Mapping<PI> for Identity {
    type Out = PI::Iter;
    type Local = ();

    #[inline]
    fn apply(&self, (): &mut (), item: PI) -> PI::Iter {
        item.into_par_iter()
    }
}

impl<SI: IntoIterator<Item: Send>> ChunkAdapter<SI> for Identity {
    type Out = SI::Item;
    const EXPANDS: bool = true;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = SI>) -> impl Iterator<Item = SI::Item> {
        items.flatten()
    }
}
