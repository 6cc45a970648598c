//! Loops over elements. Each row is a plain counted loop, which the compiler can vectorise.

use core::fmt;
use core::iter::FusedIterator;
use core::ops::Range;

use super::cursor::{Cursor, Walk, moved};
use super::operands::{Group, Operands, Visitor};
use crate::iter::source::RangeIter;
use crate::iter::{CallSite, Consumer, Flow, Indexed, Pipeline, PoolLocator, drive_indexed, stoppable};
use crate::tensor::{Element, Error, Layout, MAX_RANK, Order, View, ViewMut};

/// Views of one shape, with their elements numbered.
#[derive(Clone)]
struct Numbered<V: Group> {
    views: V,
    walk: Walk<V::Each>,
}

impl<V: Group> Numbered<V> {
    #[inline]
    fn in_c_order(views: V) -> Self {
        let rank = first_layout(&views).rank();
        Self::along(views, Order::C.axes(rank))
    }

    #[inline]
    fn along(views: V, axes: impl Iterator<Item = usize>) -> Self {
        Self { walk: Walk::new(|| views.layouts(), first_layout(&views).shape(), axes), views }
    }

    /// # Safety
    ///
    /// The element exists and has not been taken, and the cursor has been in no other walk.
    #[inline(always)]
    unsafe fn take(&self, cursor: &mut Cursor<V::Each>, number: usize) -> V::Item {
        // SAFETY: the walk gives the positions of element `number`, which the caller guarantees to exist and not
        // to be borrowed.
        unsafe { self.views.item(self.walk.take(cursor, number, 1).0) }
    }

    /// Shows `visitor` the first of `numbers`, up to the end of its row, and removes those.
    ///
    /// # Safety
    ///
    /// The range is not empty, and is as `take` requires.
    #[inline(always)]
    unsafe fn take_row<R: Visitor<V::Item>>(
        &self,
        cursor: &mut Cursor<V::Each>,
        numbers: &mut Range<usize>,
        visitor: R,
    ) -> R::Output {
        let (first, len) = self.walk.take(cursor, numbers.start, numbers.end - numbers.start);
        numbers.start += len;
        let steps = self.walk.steps();
        // SAFETY: these are the first `len` of `numbers`, which the caller guarantees to exist and not to be
        // borrowed. `0..len` gives each once.
        unsafe {
            if steps.as_ref().iter().all(|&step| step == 1) {
                self.views.with_dense_row(first, len, visitor)
            } else {
                visitor.visit((0..len).map(|step| self.views.item(moved(first, steps, step as isize))))
            }
        }
    }
}

#[inline]
fn first_layout(views: &impl Group) -> &Layout {
    views.layouts().next().expect("a group has a view")
}

/// An iterator over a view's elements, the last axis fastest.
#[derive(Clone)]
#[must_use = "iterators do nothing unless consumed"]
pub struct Iter<V: Operands> {
    elements: Numbered<V>,
    cursor: Cursor<V::Each>,
    numbers: Range<usize>,
}

impl<V: Operands> Iter<V> {
    #[inline]
    fn new(view: V) -> Self {
        let elements = Numbered::in_c_order(view);
        Self { numbers: 0..elements.walk.len(), elements, cursor: Cursor::default() }
    }
}

impl<V: Operands> Iterator for Iter<V> {
    type Item = V::Item;

    #[inline]
    fn next(&mut self) -> Option<V::Item> {
        // SAFETY: each number is taken once.
        self.numbers.next().map(|number| unsafe { self.elements.take(&mut self.cursor, number) })
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<V::Item> {
        self.numbers.start += n.min(self.numbers.len());
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.numbers.size_hint()
    }

    #[inline]
    fn fold<B, F: FnMut(B, V::Item) -> B>(mut self, mut acc: B, mut op: F) -> B {
        struct Fold<B, F>(B, F);
        impl<T, B, F: FnMut(B, T) -> B> Visitor<T> for Fold<B, F> {
            type Output = B;

            #[inline(always)]
            fn visit(self, items: impl Iterator<Item = T>) -> B {
                items.fold(self.0, self.1)
            }
        }
        while !self.numbers.is_empty() {
            // SAFETY: each number is taken once.
            acc = unsafe { self.elements.take_row(&mut self.cursor, &mut self.numbers, Fold(acc, &mut op)) };
        }
        acc
    }
}

impl<V: Operands> ExactSizeIterator for Iter<V> {}
impl<V: Operands> FusedIterator for Iter<V> {}

impl<V: Operands + fmt::Debug> fmt::Debug for Iter<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Iter").field(&self.elements.views).field(&self.numbers).finish()
    }
}

impl<'a, T: Element + ?Sized> View<'a, T> {
    /// Iterates over the elements, the last axis fastest.
    #[inline]
    pub fn iter(&self) -> Iter<Self> {
        Iter::new(*self)
    }
}

impl<T: Element + ?Sized> ViewMut<'_, T> {
    /// Iterates over the elements, the last axis fastest.
    #[inline]
    pub fn iter(&self) -> Iter<View<'_, T>> {
        self.view().iter()
    }

    /// Like [`iter`](Self::iter), for writing.
    #[inline]
    pub fn iter_mut(&mut self) -> Iter<ViewMut<'_, T>> {
        Iter::new(self.view_mut())
    }
}

impl<'a, T: Element + ?Sized> IntoIterator for View<'a, T> {
    type Item = &'a T;
    type IntoIter = Iter<Self>;

    #[inline]
    fn into_iter(self) -> Iter<Self> {
        Iter::new(self)
    }
}

impl<'a, T: Element + ?Sized> IntoIterator for ViewMut<'a, T> {
    type Item = &'a mut T;
    type IntoIter = Iter<Self>;

    #[inline]
    fn into_iter(self) -> Iter<Self> {
        Iter::new(self)
    }
}

impl<'a, T: Element + ?Sized> IntoIterator for &View<'a, T> {
    type Item = &'a T;
    type IntoIter = Iter<View<'a, T>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Element + ?Sized> IntoIterator for &'a ViewMut<'_, T> {
    type Item = &'a T;
    type IntoIter = Iter<View<'a, T>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Element + ?Sized> IntoIterator for &'a mut ViewMut<'_, T> {
    type Item = &'a mut T;
    type IntoIter = Iter<ViewMut<'a, T>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// A parallel iterator over the elements of a view, or of several in step, the last axis fastest.
#[derive(Clone)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct ParIter<V: Operands>(Numbered<V>);

// SAFETY: a shared reference reaches elements only through `get`, which sends each item to one thread.
unsafe impl<V: Operands<Item: Send>> Sync for ParIter<V> {}

/// A parallel iterator over several views in step.
///
/// # Errors
///
/// If their shapes differ.
#[inline]
pub fn zip<V: Operands>(views: V) -> Result<ParIter<V>, Error> {
    views.layouts().skip(1).try_for_each(|layout| first_layout(&views).expect_shape_of(layout))?;
    Ok(ParIter(Numbered::in_c_order(views)))
}

impl<V: Operands> ParIter<V> {
    /// Sorts the axes by the first view's strides, so that the smallest is fastest. Use it where the order does
    /// not matter and that view may not be in C order.
    pub fn in_memory_order(self) -> Self {
        let layout = *first_layout(&self.0.views);
        let mut axes: [usize; MAX_RANK] = core::array::from_fn(|axis| axis);
        let axes = &mut axes[..layout.rank()];
        axes.sort_unstable_by_key(|&axis| (layout.strides()[axis].unsigned_abs(), axis));
        Self(Numbered::along(self.0.views, axes.iter().copied()))
    }
}

impl<V: super::AnyView> From<V> for ParIter<V> {
    #[inline]
    fn from(view: V) -> Self {
        Self(Numbered::in_c_order(view))
    }
}

impl<V: Operands + fmt::Debug> fmt::Debug for ParIter<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ParIter").field(&self.0.views).finish()
    }
}

// SAFETY: each index stands for the element of that number. The loop feeds each at most once, in chunks, and
// `InRows` passes a chunk on in consecutive parts of exact size.
unsafe impl<V: Operands<Item: Send> + Send> Pipeline for ParIter<V> {
    type Yielded = V::Item;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        Some(self.index_count())
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<V::Item>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        if C::REPRODUCIBLE || C::MAY_BE_PAIRWISE && consumer.is_pairwise() {
            return drive_indexed(self, call, consumer);
        }
        let numbers = RangeIter::<usize, false>::from(0..self.index_count());
        if C::MAY_STOP {
            numbers.drive(call, InRows { source: self, consumer: stoppable(consumer) })
        } else {
            numbers.drive(call, InRows { source: self, consumer })
        }
    }
}

// SAFETY: each index stands for the element of that number, and is taken at most once.
unsafe impl<V: Operands<Item: Send> + Send> Indexed for ParIter<V> {
    type Local = Cursor<V::Each>;
    type ChunkPtr = ();

    #[inline]
    fn index_count(&self) -> usize {
        self.0.walk.len()
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, _: Range<usize>, visit: impl FnOnce(()) -> R) -> R {
        visit(())
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), cursor: &mut Self::Local, index: usize) -> V::Item {
        // SAFETY: the index is unused and below `index_count`.
        unsafe { self.0.take(cursor, index) }
    }
}

/// Takes chunks of element numbers, and feeds `consumer` the elements, a row at a time. It takes only the first number
/// of a chunk, so the checks for a stop must be in `consumer`.
struct InRows<V: Operands, C> {
    source: ParIter<V>,
    consumer: C,
}

impl<V: Operands<Item: Send>, C: Consumer<V::Item>> Consumer<usize> for InRows<V, C> {
    type Local = (Cursor<V::Each>, C::Local);
    type Acc = C::Acc;
    type Output = C::Output;
    const MERGES: bool = C::MERGES;
    crate::iter::share_with!(consumer: C);

    #[inline]
    fn start(&self, index: usize) -> C::Acc {
        self.consumer.start(index)
    }

    #[inline]
    fn feed(
        &self,
        (cursor, local): &mut Self::Local,
        mut acc: C::Acc,
        mut chunk: impl Iterator<Item = usize>,
    ) -> C::Acc {
        struct Feed<'a, C, L, A>(&'a C, &'a mut L, A);
        impl<T, C: Consumer<T>> Visitor<T> for Feed<'_, C, C::Local, C::Acc> {
            type Output = C::Acc;

            #[inline(always)]
            fn visit(self, items: impl Iterator<Item = T>) -> C::Acc {
                self.0.feed(self.1, self.2, items)
            }
        }
        let mut numbers = chunk.next().map_or(0..0, |first| first..first + 1 + chunk.size_hint().0);
        while !numbers.is_empty() {
            // SAFETY: only `drive` makes this consumer, for a range that feeds each number once.
            acc = unsafe { self.source.0.take_row(cursor, &mut numbers, Feed(&self.consumer, local, acc)) };
            if self.consumer.flow(&acc) != Flow::Continue {
                break;
            }
        }
        acc
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        self.consumer.flow(acc)
    }

    #[inline]
    fn finish(&self, (_, local): &mut Self::Local, acc: C::Acc) -> C::Output {
        self.consumer.finish(local, acc)
    }

    #[inline]
    fn merge(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.merge(left, right)
    }

    #[inline]
    fn flow_after(&self, output: &C::Output) -> Flow {
        self.consumer.flow_after(output)
    }
}
