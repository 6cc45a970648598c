//! Collections that can be made from a parallel iterator.

use granule_core::iter::Try;
use granule_core::iter::consume::FirstFailure;

use super::{IntoParallelIterator, ParallelIterator};

/// A collection that [`collect`](super::ParallelIterator::collect) can make.
pub trait FromParallelIterator<T: Send> {
    /// Gathers the items.
    #[track_caller]
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self;
}

/// Runs the loop for its effects; as in `Result<(), E>`.
impl FromParallelIterator<()> for () {
    #[inline]
    fn from_par_iter<I: IntoParallelIterator<Item = ()>>(par_iter: I) {
        par_iter.into_par_iter().for_each(drop);
    }
}

/// Stops at an error, and gives one of those that occurred: not always the first.
impl<C: FromParallelIterator<T>, T: Send, E: Send> FromParallelIterator<Result<T, E>> for Result<C, E> {
    fn from_par_iter<I: IntoParallelIterator<Item = Result<T, E>>>(par_iter: I) -> Self {
        collect_until_failure(par_iter.into_par_iter())
    }
}

/// Stops at a `None`.
impl<C: FromParallelIterator<T>, T: Send> FromParallelIterator<Option<T>> for Option<C> {
    fn from_par_iter<I: IntoParallelIterator<Item = Option<T>>>(par_iter: I) -> Self {
        collect_until_failure(par_iter.into_par_iter())
    }
}

#[track_caller]
fn collect_until_failure<Item, R>(items: impl ParallelIterator<Item = Item>) -> R
where
    Item: Try<Output: Send, Residual: Send>,
    R: Try<Output: FromParallelIterator<Item::Output>, Residual = Item::Residual>,
{
    let failure = FirstFailure::default();
    let collection = items.map(|item| failure.divert(item)).while_some().collect();
    failure.or(collection)
}

#[cfg(feature = "alloc")]
mod on_the_heap {
    use alloc::boxed::Box;
    use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
    use alloc::rc::Rc;
    use alloc::string::String;
    use alloc::vec::Vec;
    #[cfg(feature = "std")]
    use std::collections::{HashMap, HashSet};
    #[cfg(feature = "std")]
    use std::hash::{BuildHasher, Hash};

    use super::{FromParallelIterator, IntoParallelIterator, ParallelIterator};
    use crate::iter::{ParallelExtend, extend};

    /// Each row reads: generics, the collection, its item, and the function that makes it from a `Vec`.
    macro_rules! from_vec {
        ($([$($generics:tt)*] $collection:ty: $item:ty = $convert:expr;)*) => {$(
            impl<$($generics)*> FromParallelIterator<$item> for $collection {
                #[inline]
                fn from_par_iter<I: IntoParallelIterator<Item = $item>>(par_iter: I) -> Self {
                    let mut items: Vec<$item> = Vec::new();
                    items.par_extend(par_iter);
                    $convert(items)
                }
            }
        )*};
    }

    from_vec! {
        [T: Send] Vec<T>: T = Self::from;
        [T: Send] Box<[T]>: T = Self::from;
        [T: Send] Rc<[T]>: T = Self::from;
        [T: Send] VecDeque<T>: T = Self::from;
        [T: Ord + Send] BinaryHeap<T>: T = Self::from;
        [T: Send] LinkedList<T>: T = Self::from_iter;
        [T: Ord + Send] BTreeSet<T>: T = extend::from_vec;
        [K: Ord + Send, V: Send] BTreeMap<K, V>: (K, V) = extend::from_vec;
    }

    #[cfg(target_has_atomic = "ptr")]
    from_vec! {
        [T: Send] alloc::sync::Arc<[T]>: T = Self::from;
    }

    #[cfg(feature = "std")]
    from_vec! {
        [T: Eq + Hash + Send, S: BuildHasher + Default] HashSet<T, S>: T = Self::from_iter;
        [K: Eq + Hash + Send, V: Send, S: BuildHasher + Default] HashMap<K, V, S>: (K, V) = Self::from_iter;
    }

    impl<T: Send> FromParallelIterator<T> for String
    where
        Self: ParallelExtend<T>,
    {
        fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
            let mut text = Self::new();
            text.par_extend(par_iter);
            text
        }
    }

    impl<A: Send, B: Send, FromA, FromB> FromParallelIterator<(A, B)> for (FromA, FromB)
    where
        FromA: Default + Send + ParallelExtend<A>,
        FromB: Default + Send + ParallelExtend<B>,
    {
        fn from_par_iter<I: IntoParallelIterator<Item = (A, B)>>(par_iter: I) -> Self {
            par_iter.into_par_iter().unzip()
        }
    }
}
