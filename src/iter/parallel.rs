//! What every parallel iterator can do.

use core::cmp::Ordering;
use core::iter::{Product, Sum};

use granule_core::iter::adapt::{self, Clones, Folding, FromFn, TryFolding, WithState};
use granule_core::iter::{Flow, Limits, Options, Pipeline, Try, consume};

use super::nested::{Identity, IntoLoop};
use super::*;
use crate::current::{back_off, here};

/// The options of a search for the first item.
const IN_ORDER: Options = Options { limits: Limits::IN_ORDER, ..Options::NONE };

/// An iterator whose items may be processed on several threads.
/// Results are those of the plain iterator's method of the same name, unless a method says otherwise.
///
/// A panic in any closure stops the rest of the loop, drops each item that was made, and goes on to
/// the loop's caller. The pool stays usable.
pub trait ParallelIterator: Pipeline<Yielded = <Self as ParallelIterator>::Item> {
    /// The type of the items.
    type Item: Send;

    /// Calls `op` on each item.
    #[inline]
    #[track_caller]
    fn for_each<OP: Fn(Self::Item) + Sync + Send>(self, op: OP) {
        self.drive(here(), consume::ForEach(op));
    }

    /// Calls `op` on each item, with a value as [`map_init`](Self::map_init) gives it.
    #[inline]
    #[track_caller]
    fn for_each_init<OP, INIT, T>(self, init: INIT, op: OP)
    where
        OP: Fn(&mut T, Self::Item) + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
    {
        self.map_init(init, op).for_each(drop);
    }

    /// Calls `op` on each item, with a value as [`map_with`](Self::map_with) gives it.
    #[inline]
    #[track_caller]
    fn for_each_with<OP: Fn(&mut T, Self::Item) + Sync + Send, T: Send + Clone>(self, init: T, op: OP) {
        self.map_with(init, op).for_each(drop);
    }

    /// Calls `op` on each item until one fails, and returns a failure if there was any: not always the first.
    /// `R` is an `Option`, a `Result` or a `ControlFlow`.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let checked = [1, 2, -3].par_iter().try_for_each(|&n| if n > 0 { Ok(()) } else { Err(n) });
    /// assert_eq!(checked, Err(-3));
    /// ```
    #[inline]
    #[track_caller]
    fn try_for_each<OP: Fn(Self::Item) -> R + Sync + Send, R: Try<Output = ()> + Send>(self, op: OP) -> R {
        self.drive(here(), consume::TryForEach(op))
    }

    /// [`try_for_each`](Self::try_for_each), with a value as [`map_init`](Self::map_init) gives it.
    #[inline]
    #[track_caller]
    fn try_for_each_init<OP, INIT, T, R: Try<Output = ()> + Send>(self, init: INIT, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
    {
        self.map_init(init, op).try_for_each(|result| result)
    }

    /// [`try_for_each`](Self::try_for_each), with a value as [`map_with`](Self::map_with) gives it.
    #[inline]
    #[track_caller]
    fn try_for_each_with<OP, T: Send + Clone, R: Try<Output = ()> + Send>(self, init: T, op: OP) -> R
    where
        OP: Fn(&mut T, Self::Item) -> R + Sync + Send,
    {
        self.map_with(init, op).try_for_each(|result| result)
    }

    /// Replaces each item by the result of `map_op`.
    #[inline]
    fn map<F: Fn(Self::Item) -> R + Sync + Send, R: Send>(self, map_op: F) -> Map<Self, F> {
        Map::new(self, adapt::Apply(map_op))
    }

    /// Like [`map`](Self::map), with a value of the thread's own. `init` makes it at the thread's first item,
    /// so at most once for each thread in a loop. It is dropped on that thread before the loop returns, and no
    /// other loop shares it. The sides of a `chain` and the items of a `flat_map` are loops of their own.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let digits = |buffer: &mut String, n: u32| {
    ///     buffer.clear();
    ///     std::fmt::Write::write_fmt(buffer, format_args!("{n}")).map(|()| buffer.len())
    /// };
    /// assert_eq!((0..20).into_par_iter().map_init(String::new, digits).sum::<Result<usize, _>>(), Ok(30));
    /// ```
    #[inline]
    fn map_init<F, INIT, T, R: Send>(self, init: INIT, map_op: F) -> MapInit<Self, INIT, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Sync + Send,
        INIT: Fn() -> T + Sync + Send,
    {
        MapInit::new(self, WithState(FromFn(init), map_op))
    }

    /// Like [`map_init`](Self::map_init), where each thread's value is a clone of `init`.
    ///
    /// `init` need not be `Sync`, and yet no thread waits for another's `clone`. For that, the caller of a loop that is
    /// shared first makes a spare clone for each further thread. The spares are on its stack, or with `alloc` on the
    /// heap if they are large. If cloning is slow, prefer `map_init`, which makes none.
    #[inline]
    fn map_with<F, T: Send + Clone, R: Send>(self, init: T, map_op: F) -> MapWith<Self, T, F>
    where
        F: Fn(&mut T, Self::Item) -> R + Sync + Send,
    {
        MapWith::new(self, WithState(Clones::of(init, back_off), map_op))
    }

    /// Clones each item out of its reference.
    #[inline]
    fn copied<'a, T: 'a + Copy + Send>(self) -> Copied<Self>
    where
        Self: ParallelIterator<Item = &'a T>,
    {
        Copied::new(self, adapt::Copying)
    }

    /// Clones each item out of its reference.
    #[inline]
    fn cloned<'a, T: 'a + Clone + Send>(self) -> Cloned<Self>
    where
        Self: ParallelIterator<Item = &'a T>,
    {
        Cloned::new(self, adapt::Cloning)
    }

    /// Shows each item to `inspect_op` as it passes.
    #[inline]
    fn inspect<OP: Fn(&Self::Item) + Sync + Send>(self, inspect_op: OP) -> Inspect<Self, OP> {
        Inspect::new(self, adapt::Inspecting(inspect_op))
    }

    /// Keeps the items for which `filter_op` holds.
    #[inline]
    fn filter<P: Fn(&Self::Item) -> bool + Sync + Send>(self, filter_op: P) -> Filter<Self, P> {
        Filter::new(self, adapt::Filtering(filter_op))
    }

    /// Keeps what `filter_op` makes of the items for which it makes something.
    #[inline]
    fn filter_map<P: Fn(Self::Item) -> Option<R> + Sync + Send, R: Send>(
        self,
        filter_op: P,
    ) -> FilterMap<Self, P> {
        FilterMap::new(self, adapt::FilterMapping(filter_op))
    }

    /// Replaces each item by those of a parallel iterator, which runs as an inner loop. For short ones,
    /// [`flat_map_iter`](Self::flat_map_iter) is faster.
    #[inline]
    fn flat_map<F: Fn(Self::Item) -> PI + Sync + Send, PI: IntoParallelIterator>(
        self,
        map_op: F,
    ) -> FlatMap<Self, F> {
        FlatMap::new(adapt::Mapped::new(self, IntoLoop(map_op)))
    }

    /// Replaces each item by those of a plain iterator.
    #[inline]
    fn flat_map_iter<F, SI: IntoIterator<Item: Send>>(self, map_op: F) -> FlatMapIter<Self, F>
    where
        F: Fn(Self::Item) -> SI + Sync + Send,
    {
        FlatMapIter::new(self, adapt::Expanding(map_op))
    }

    /// [`flat_map`](Self::flat_map), for items that are parallel iterators already.
    #[inline]
    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoParallelIterator,
    {
        Flatten::new(adapt::Mapped::new(self, Identity))
    }

    /// [`flat_map_iter`](Self::flat_map_iter), for items that are plain iterators already.
    #[inline]
    fn flatten_iter(self) -> FlattenIter<Self>
    where
        Self::Item: IntoIterator<Item: Send>,
    {
        FlattenIter::new(self, Identity)
    }

    /// These items, then those of `chain`.
    #[inline]
    fn chain<C: IntoParallelIterator<Item = Self::Item>>(self, chain: C) -> Chain<Self, C::Iter> {
        adapt::chain(self, chain.into_par_iter())
    }

    /// Unwraps the items, and stops the loop at a `None`. Which other items get through then is not defined.
    #[inline]
    fn while_some<T: Send>(self) -> WhileSome<Self>
    where
        Self: ParallelIterator<Item = Option<T>>,
    {
        WhileSome::new(self, adapt::UntilNone::default())
    }

    /// Folds ranges of consecutive items, and yields one accumulator for each range, in order. Where the ranges
    /// begin may differ from call to call, unless the loop is [`reproducible`](ParallelIteratorExt::reproducible).
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let text = ['a', 'b', 'c']
    ///     .into_par_iter()
    ///     .fold(String::new, |mut text, letter| {
    ///         text.push(letter);
    ///         text
    ///     })
    ///     .reduce(String::new, |left, right| left + &right);
    /// assert_eq!(text, "abc");
    /// ```
    #[inline]
    fn fold<T: Send, ID, F>(self, identity: ID, fold_op: F) -> Fold<Self, ID, F>
    where
        F: Fn(T, Self::Item) -> T + Sync + Send,
        ID: Fn() -> T + Sync + Send,
    {
        Fold::new(self, Folding(FromFn(identity), fold_op))
    }

    /// Like [`fold`](Self::fold), where each range starts from a clone of `init`, made as for [`map_with`](Self::map_with).
    #[inline]
    fn fold_with<F, T: Send + Clone>(self, init: T, fold_op: F) -> FoldWith<Self, T, F>
    where
        F: Fn(T, Self::Item) -> T + Sync + Send,
    {
        FoldWith::new(self, Folding(Clones::of(init, back_off), fold_op))
    }

    /// Like [`fold`](Self::fold), for an operation that may fail. A failure is its range's accumulator, and
    /// later items may be skipped.
    #[inline]
    fn try_fold<T, R: Try<Output = T> + Send, ID, F>(self, identity: ID, fold_op: F) -> TryFold<Self, ID, F>
    where
        F: Fn(T, Self::Item) -> R + Sync + Send,
        ID: Fn() -> T + Sync + Send,
    {
        TryFold::new(self, TryFolding(FromFn(identity), fold_op))
    }

    /// Like [`try_fold`](Self::try_fold), where each range starts from a clone of `init`.
    #[inline]
    fn try_fold_with<F, T: Clone + Send, R>(self, init: T, fold_op: F) -> TryFoldWith<Self, T, F>
    where
        F: Fn(T, Self::Item) -> R + Sync + Send,
        R: Try<Output = T> + Send,
    {
        TryFoldWith::new(self, TryFolding(Clones::of(init, back_off), fold_op))
    }

    /// Combines the items in order. `op` must be associative, with `identity()` as its neutral value; it
    /// need not be commutative.
    #[inline]
    #[track_caller]
    fn reduce<OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send,
        ID: Fn() -> Self::Item + Sync + Send,
    {
        self.drive(here(), consume::Reduce(identity, op))
    }

    /// Like [`reduce`](Self::reduce) without an identity, so `None` if there are no items.
    #[inline]
    #[track_caller]
    fn reduce_with<OP: Fn(Self::Item, Self::Item) -> Self::Item + Sync + Send>(
        self,
        op: OP,
    ) -> Option<Self::Item> {
        self.drive(here(), consume::ReduceWith(op))
    }

    /// Like [`reduce`](Self::reduce), until an item or `op` fails. It returns a failure if there was any.
    #[inline]
    #[track_caller]
    fn try_reduce<T, OP, ID>(self, identity: ID, op: OP) -> Self::Item
    where
        OP: Fn(T, T) -> Self::Item + Sync + Send,
        ID: Fn() -> T + Sync + Send,
        Self::Item: Try<Output = T>,
    {
        self.drive(here(), consume::TryReduce(identity, op))
    }

    /// How many items there are.
    #[inline]
    #[track_caller]
    fn count(self) -> usize {
        self.map(|_| 1).reduce(|| 0, |left, right| left + right)
    }

    /// Adds the items up.
    ///
    /// `f32` and `f64` are added pairwise, along a tree over the source's indices. The result has the same
    /// bits for any number of threads and any timing. It is usually closer to the true sum than a plain loop's, and so
    /// may differ from it.
    ///
    /// The bits do vary after [`fold`](Self::fold) and its kin, whose ranges follow the timing, and for types that only
    /// contain floats. [`reproducible`](super::ParallelIteratorExt::reproducible) fixes them in both cases.
    #[inline]
    #[track_caller]
    fn sum<S: Send + Sum<Self::Item> + Sum<S>>(self) -> S {
        self.drive(here(), consume::Sum::default())
    }

    /// Multiplies the items, grouped as by [`reduce`](Self::reduce).
    #[inline]
    #[track_caller]
    fn product<P: Send + Product<Self::Item> + Product<P>>(self) -> P {
        self.drive(here(), consume::Product::default())
    }

    /// The least item; of several, the first.
    #[inline]
    #[track_caller]
    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.min_by(Ord::cmp)
    }

    /// The least item by `f`; of several, the first.
    #[inline]
    #[track_caller]
    fn min_by<F: Sync + Send + Fn(&Self::Item, &Self::Item) -> Ordering>(self, f: F) -> Option<Self::Item> {
        self.reduce_with(move |a, b| if f(&a, &b).is_gt() { b } else { a })
    }

    /// The item with the least key; of several, the first.
    #[inline]
    #[track_caller]
    fn min_by_key<K: Ord + Send, F: Sync + Send + Fn(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> {
        self.map(move |item| (f(&item), item)).min_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
    }

    /// The greatest item; of several, the last.
    #[inline]
    #[track_caller]
    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.max_by(Ord::cmp)
    }

    /// The greatest item by `f`; of several, the last.
    #[inline]
    #[track_caller]
    fn max_by<F: Sync + Send + Fn(&Self::Item, &Self::Item) -> Ordering>(self, f: F) -> Option<Self::Item> {
        self.reduce_with(move |a, b| if f(&a, &b).is_gt() { a } else { b })
    }

    /// The item with the greatest key; of several, the last.
    #[inline]
    #[track_caller]
    fn max_by_key<K: Ord + Send, F: Sync + Send + Fn(&Self::Item) -> K>(self, f: F) -> Option<Self::Item> {
        self.map(move |item| (f(&item), item)).max_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
    }

    /// Whether `predicate` holds for some item. The loop stops at one.
    #[inline]
    #[track_caller]
    fn any<P: Fn(Self::Item) -> bool + Sync + Send>(self, predicate: P) -> bool {
        self.find_map_any(|item| predicate(item).then_some(())).is_some()
    }

    /// Whether `predicate` holds for every item. The loop stops at one for which it does not.
    #[inline]
    #[track_caller]
    fn all<P: Fn(Self::Item) -> bool + Sync + Send>(self, predicate: P) -> bool {
        !self.any(|item| !predicate(item))
    }

    /// Some item for which `predicate` holds. The loop stops at one.
    #[inline]
    #[track_caller]
    fn find_any<P: Fn(&Self::Item) -> bool + Sync + Send>(self, predicate: P) -> Option<Self::Item> {
        self.filter(predicate).drive(here(), consume::Find(Flow::Stop))
    }

    /// The first item for which `predicate` holds. Items after one are skipped.
    #[inline]
    #[track_caller]
    fn find_first<P: Fn(&Self::Item) -> bool + Sync + Send>(self, predicate: P) -> Option<Self::Item> {
        self.filter(predicate).drive(here().with(IN_ORDER), consume::Find(Flow::SkipLater))
    }

    /// Something that `predicate` makes of an item. The loop stops at one.
    #[inline]
    #[track_caller]
    fn find_map_any<P: Fn(Self::Item) -> Option<R> + Sync + Send, R: Send>(self, predicate: P) -> Option<R> {
        self.filter_map(predicate).drive(here(), consume::Find(Flow::Stop))
    }

    /// The first thing that `predicate` makes of an item. Items after one are skipped.
    #[inline]
    #[track_caller]
    fn find_map_first<P: Fn(Self::Item) -> Option<R> + Sync + Send, R: Send>(
        self,
        predicate: P,
    ) -> Option<R> {
        self.filter_map(predicate).drive(here().with(IN_ORDER), consume::Find(Flow::SkipLater))
    }

    /// Gathers the items into a collection, in order. A `Vec` is written in place when the items have indices.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let numbers: Result<Vec<u8>, _> = ["1", "22"].par_iter().map(|text| text.parse()).collect();
    /// assert_eq!(numbers, Ok(vec![1, 22]));
    /// ```
    #[inline]
    #[track_caller]
    fn collect<C: FromParallelIterator<Self::Item>>(self) -> C {
        C::from_par_iter(self)
    }

    /// Gathers the first and the second halves of pairs, in order.
    #[cfg(feature = "alloc")]
    #[track_caller]
    fn unzip<A: Send, B: Send, FromA, FromB>(self) -> (FromA, FromB)
    where
        Self: ParallelIterator<Item = (A, B)>,
        FromA: Default + Send + ParallelExtend<A>,
        FromB: Default + Send + ParallelExtend<B>,
    {
        let (a, b) = consume::unzip(self, here());
        (super::extend::from_vec(a), super::extend::from_vec(b))
    }

    /// Gathers the items for which `predicate` holds, and the others, in order.
    #[cfg(feature = "alloc")]
    #[track_caller]
    fn partition<A, B, P: Fn(&Self::Item) -> bool + Sync + Send>(self, predicate: P) -> (A, B)
    where
        A: Default + Send + ParallelExtend<Self::Item>,
        B: Default + Send + ParallelExtend<Self::Item>,
    {
        let (a, b) = consume::partition(self, predicate, here());
        (super::extend::from_vec(a), super::extend::from_vec(b))
    }
}
