//! Collections that a parallel iterator can add to.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
#[cfg(feature = "std")]
use std::collections::{HashMap, HashSet};
#[cfg(feature = "std")]
use std::hash::{BuildHasher, Hash};

use granule_core::iter::consume::extend_vec;

use super::{IntoParallelIterator, ParallelIterator};
use crate::current::here;

/// A collection that a parallel iterator can add to. The items are made in parallel; maps, sets and the like
/// then take them in order on the calling thread, so of two equal keys the later value stays.
pub trait ParallelExtend<T: Send> {
    /// Adds the items, in order.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let mut numbers = vec![0];
    /// numbers.par_extend(1..3);
    /// assert_eq!(numbers, [0, 1, 2]);
    /// ```
    #[track_caller]
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I);

    /// Adds items that have been gathered already, without a second loop. It is hidden because only the standard
    /// collections override it.
    #[doc(hidden)]
    #[track_caller]
    fn take_gathered(&mut self, items: Vec<T>) {
        self.par_extend(items);
    }
}

#[track_caller]
pub(super) fn from_vec<T: Send, C: Default + ParallelExtend<T>>(items: Vec<T>) -> C {
    let mut collection = C::default();
    collection.take_gathered(items);
    collection
}

impl<T: Send> ParallelExtend<T> for Vec<T> {
    #[inline]
    fn par_extend<I: IntoParallelIterator<Item = T>>(&mut self, par_iter: I) {
        extend_vec(self, par_iter.into_par_iter(), here());
    }

    fn take_gathered(&mut self, mut items: Vec<T>) {
        if self.is_empty() { *self = items } else { self.append(&mut items) }
    }
}

impl<'a, T: Copy + Send + Sync> ParallelExtend<&'a T> for Vec<T> {
    #[inline]
    fn par_extend<I: IntoParallelIterator<Item = &'a T>>(&mut self, par_iter: I) {
        extend_vec(self, par_iter.into_par_iter().copied(), here());
    }
}

/// Each row reads: generics, the collection, and an item that its `Extend` takes.
macro_rules! extend_in_turn {
    ($([$($generics:tt)*] $collection:ty: $item:ty;)*) => {$(
        impl<$($generics)*> ParallelExtend<$item> for $collection {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                self.take_gathered(par_iter.into_par_iter().collect::<Vec<$item>>());
            }

            fn take_gathered(&mut self, items: Vec<$item>) {
                self.extend(items);
            }
        }
    )*};
}

extend_in_turn! {
    [T: Send] VecDeque<T>: T;
    [T: Send] LinkedList<T>: T;
    [T: Ord + Send] BinaryHeap<T>: T;
    [T: Ord + Send] BTreeSet<T>: T;
    [K: Ord + Send, V: Send] BTreeMap<K, V>: (K, V);
    ['a, T: Copy + Send + Sync] VecDeque<T>: &'a T;
    ['a, T: Copy + Send + Sync] LinkedList<T>: &'a T;
    ['a, T: Copy + Ord + Send + Sync] BinaryHeap<T>: &'a T;
    ['a, T: Copy + Ord + Send + Sync] BTreeSet<T>: &'a T;
    ['a, K: Copy + Ord + Send + Sync, V: Copy + Send + Sync] BTreeMap<K, V>: (&'a K, &'a V);
}

#[cfg(feature = "std")]
extend_in_turn! {
    [T: Eq + Hash + Send, S: BuildHasher] HashSet<T, S>: T;
    [K: Eq + Hash + Send, V: Send, S: BuildHasher] HashMap<K, V, S>: (K, V);
    ['a, T: Copy + Eq + Hash + Send + Sync, S: BuildHasher] HashSet<T, S>: &'a T;
    ['a, K: Copy + Eq + Hash + Send + Sync, V: Copy + Send + Sync, S: BuildHasher] HashMap<K, V, S>: (&'a K, &'a V);
}

macro_rules! extend_string {
    ($([$($generics:tt)*] $item:ty;)*) => {$(
        impl<$($generics)*> ParallelExtend<$item> for String {
            fn par_extend<I: IntoParallelIterator<Item = $item>>(&mut self, par_iter: I) {
                let append = |mut part: String, item| {
                    part.extend([item]);
                    part
                };
                let parts: Vec<String> = par_iter.into_par_iter().fold(String::new, append).collect();
                self.reserve(parts.iter().map(String::len).sum());
                self.extend(parts);
            }
        }
    )*};
}

extend_string! {
    [] char;
    ['a] &'a char;
    ['a] &'a str;
    [] String;
    [] Box<str>;
    ['a] Cow<'a, str>;
}
