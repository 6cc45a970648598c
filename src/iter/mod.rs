//! Parallel iterators, in rayon's spelling.
//!
//! The sources, adapters and consumers themselves are in `granule-core`. These traits name them, and send each
//! loop to the current pool. What an alias here stands for is not part of the API, nor are the methods of the
//! core's traits.
//!
//! A type of your own becomes a source through [`Source`]:
//!
//! ```
//! use granule::iter::{FromSource, Source};
//! use granule::prelude::*;
//!
//! struct Squares(usize);
//!
//! impl Source for Squares {
//!     type Item = usize;
//!
//!     fn item_count(&self) -> usize {
//!         self.0
//!     }
//!
//!     fn item(&self, index: usize) -> usize {
//!         index * index
//!     }
//! }
//!
//! // For the usual spelling. Implemented for a reference, this gives `par_iter` too.
//! impl IntoParallelIterator for Squares {
//!     type Iter = FromSource<Self>;
//!     type Item = usize;
//!
//!     fn into_par_iter(self) -> Self::Iter {
//!         self.into_par_items()
//!     }
//! }
//!
//! assert_eq!(Squares(4).into_par_iter().rev().collect::<Vec<_>>(), [9, 4, 1, 0]);
//! ```

mod collect;
#[cfg(feature = "alloc")]
mod extend;
mod extras;
mod indexed;
mod into;
mod nested;
mod parallel;
#[cfg(feature = "std")]
mod progress;

use granule_core::iter::adapt::{
    self, Adapted, Clones, Configured, Flattened, Folded, Folding, FromFn, Mapped, TryFolding, WithState,
};
pub use granule_core::iter::adapt::{Chain, Enumerate, Rev, StepBy, Zip};
use granule_core::iter::source;
pub use granule_core::iter::source::{FromSource, Source};

pub use self::collect::FromParallelIterator;
#[cfg(feature = "alloc")]
pub use self::extend::ParallelExtend;
pub use self::extras::{ParallelIteratorExt, Reproducible};
pub use self::indexed::IndexedParallelIterator;
pub use self::into::{IntoParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator};
pub use self::parallel::ParallelIterator;

/// Made by [`ParallelIterator::cloned`].
pub type Cloned<I> = Mapped<I, adapt::Cloning>;
/// Made by [`ParallelIterator::copied`].
pub type Copied<I> = Mapped<I, adapt::Copying>;
/// Made by [`ParallelIterator::filter`].
pub type Filter<I, P> = Adapted<I, adapt::Filtering<P>>;
/// Made by [`ParallelIterator::filter_map`].
pub type FilterMap<I, P> = Adapted<I, adapt::FilterMapping<P>>;
/// Made by [`ParallelIterator::flat_map`].
pub type FlatMap<I, F> = Flattened<Mapped<I, nested::IntoLoop<F>>>;
/// Made by [`ParallelIterator::flat_map_iter`].
pub type FlatMapIter<I, F> = Adapted<I, adapt::Expanding<F>>;
/// Made by [`ParallelIterator::flatten`].
pub type Flatten<I> = Flattened<Mapped<I, nested::Identity>>;
/// Made by [`ParallelIterator::flatten_iter`].
pub type FlattenIter<I> = Adapted<I, nested::Identity>;
/// Made by [`ParallelIterator::fold`].
pub type Fold<I, ID, F> = Folded<I, Folding<FromFn<ID>, F>>;
/// Made by [`ParallelIterator::fold_with`].
pub type FoldWith<I, T, F> = Folded<I, Folding<Clones<T>, F>>;
/// Made by [`ParallelIterator::inspect`].
pub type Inspect<I, F> = Mapped<I, adapt::Inspecting<F>>;
/// Made by [`ParallelIterator::map`].
pub type Map<I, F> = Mapped<I, adapt::Apply<F>>;
/// Made by [`ParallelIterator::map_init`].
pub type MapInit<I, INIT, F> = Mapped<I, WithState<FromFn<INIT>, F>>;
/// Made by [`ParallelIterator::map_with`].
pub type MapWith<I, T, F> = Mapped<I, WithState<Clones<T>, F>>;
/// Made by [`IndexedParallelIterator::with_max_len`].
pub type MaxLen<I> = Configured<I>;
/// Made by [`IndexedParallelIterator::with_min_len`].
pub type MinLen<I> = Configured<I>;
/// Made by [`Reproducible::fold`].
pub type ReproducibleFold<I, ID, F> = Fold<adapt::Regrouped<I>, ID, F>;
/// Made by [`IndexedParallelIterator::skip`].
pub type Skip<I> = adapt::Trimmed<I>;
/// Made by [`IndexedParallelIterator::take`].
pub type Take<I> = adapt::Trimmed<I>;
/// Made by [`ParallelIterator::try_fold`].
pub type TryFold<I, ID, F> = Folded<I, TryFolding<FromFn<ID>, F>>;
/// Made by [`ParallelIterator::try_fold_with`].
pub type TryFoldWith<I, T, F> = Folded<I, TryFolding<Clones<T>, F>>;
/// Made by [`ParallelIteratorExt::until_cancelled`].
pub type UntilCancelled<'a, I> = Adapted<I, adapt::UntilCancelled<'a>>;
/// Made by [`ParallelIterator::while_some`].
pub type WhileSome<I> = Adapted<I, adapt::UntilNone>;
/// Made by [`ParallelIteratorExt::with_progress`].
#[cfg(feature = "std")]
pub type WithProgress<I, F> = Mapped<I, progress::Progress<F>>;
/// Made by [`ParallelIteratorExt::with_schedule`].
pub type WithSchedule<I> = Configured<I>;
/// Made by [`ParallelIteratorExt::with_site`].
pub type WithSite<I> = Configured<I>;
/// Made by [`IndexedParallelIterator::zip_eq`].
pub type ZipEq<A, B> = Zip<A, B>;

parallel_iterators! {
    [T, const INCLUSIVE: bool] source::RangeIter<T, INCLUSIVE>,
    [T, const N: usize] source::ArrayIntoIter<T, N>,
    [T] source::OptionIntoIter<T>,
    [T] source::Iter<'_, T>,
    [T] source::IterMut<'_, T>,
    [T] source::Chunks<'_, T>,
    [T] source::ChunksExact<'_, T>,
    [T, const EXACT: bool] source::ChunksMut<'_, T, EXACT>,
    [T] source::Windows<'_, T>,
    [S] FromSource<S>,
    [A, B] Chain<A, B>,
    [I] Configured<I>,
    [I] Enumerate<I>,
    [I] Flattened<I>,
    [I, F] Folded<I, F>,
    [I, M] Mapped<I, M>,
    [I] adapt::Regrouped<I>,
    [I] Rev<I>,
    [I, S] Adapted<I, S>,
    [I] StepBy<I>,
    [I] adapt::Trimmed<I>,
    [A, B] Zip<A, B>,
}

#[cfg(feature = "alloc")]
parallel_iterators! {
    [T] source::VecIntoIter<T>,
}
