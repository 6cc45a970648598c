//! Cuts a view into disjoint smaller ones: tiles, rows, or the slabs along an axis.

use core::iter::FusedIterator;
use core::ops::Range;

use super::AnyView;
use crate::iter::Indexed;
use crate::iter::source::indexed_pipeline;
use crate::tensor::error::{Cause, Error};
use crate::tensor::layout::Grid;
use crate::tensor::{Element, View, ViewMut};

/// An iterator over disjoint parts of a view, which are views too. They lie on a grid, and come in its C order.
/// `into_par_iter` makes it parallel.
///
/// ```
/// # use granule_core as granule;
/// use granule::tensor::{Layout, View};
///
/// let tiles = View::new(&[1; 15], Layout::c(&[3, 5])?)?.tiles(&[2, 3])?;
/// assert_eq!(tiles.grid(), [2, 2]);
/// assert!(tiles.map(|tile| tile.len()).eq([6, 4, 3, 2]));
/// # Ok::<(), granule::tensor::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "iterators do nothing unless consumed"]
pub struct Parts<V> {
    whole: V,
    grid: Grid,
    numbers: Range<usize>,
}

impl<V: AnyView> Parts<V> {
    #[inline]
    fn new(grid: Grid, whole: V) -> Self {
        Self { whole, numbers: 0..grid.counts().iter().product(), grid }
    }

    /// How many parts lie along each axis of the whole view.
    pub fn grid(&self) -> &[usize] {
        &self.grid.counts()[..self.whole.lent().layout.rank()]
    }

    /// # Safety
    ///
    /// The part exists, and has not been taken.
    #[inline(always)]
    unsafe fn take_part(&self, number: usize) -> V {
        // SAFETY: the grid is that of `whole`, and its parts are disjoint.
        unsafe { self.whole.lend_part(self.grid.part(number)) }
    }
}

impl<V: AnyView> Iterator for Parts<V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<V> {
        // SAFETY: each number is taken once.
        self.numbers.nth(n).map(|number| unsafe { self.take_part(number) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.numbers.size_hint()
    }
}

impl<V: AnyView> DoubleEndedIterator for Parts<V> {
    #[inline]
    fn next_back(&mut self) -> Option<V> {
        // SAFETY: each number is taken once.
        self.numbers.next_back().map(|number| unsafe { self.take_part(number) })
    }
}

impl<V: AnyView> ExactSizeIterator for Parts<V> {}
impl<V: AnyView> FusedIterator for Parts<V> {}

macro_rules! cutting_methods {
    ($($view:ident),*) => {$(
        impl<T: Element + ?Sized> $view<'_, T> {
            /// Cuts the view into tiles of `shape`. Those at the far edges may be smaller.
            ///
            /// # Errors
            ///
            /// Unless there is one side for each axis, and none is 0.
            pub fn tiles(self, shape: &[usize]) -> Result<Parts<Self>, Error> {
                self.layout().expect_one_each("sides of a tile", shape.len())?;
                if shape.contains(&0) {
                    return Err(Cause::Zero("a tile's side").into());
                }
                Ok(Parts::new(Grid::tiles(self.layout(), shape), self))
            }

            /// The one-dimensional views along the last axis. A view of rank 0 is its own only row.
            #[inline]
            pub fn rows(self) -> Parts<Self> {
                Parts::new(Grid::without(self.layout(), |axis| axis + 1 < self.layout().rank()), self)
            }

            /// The one-dimensional views along `axis`.
            ///
            /// # Errors
            ///
            /// If there is no such axis.
            #[inline]
            pub fn lanes(self, axis: usize) -> Result<Parts<Self>, Error> {
                self.layout().axis_len(axis)?;
                Ok(Parts::new(Grid::without(self.layout(), |other| other != axis), self))
            }

            /// What [`select`](Self::select) gives for each index of `axis`.
            ///
            /// # Errors
            ///
            /// If there is no such axis.
            #[inline]
            pub fn axis_iter(self, axis: usize) -> Result<Parts<Self>, Error> {
                self.layout().axis_len(axis)?;
                Ok(Parts::new(Grid::without(self.layout(), |other| other == axis), self))
            }
        }
    )*};
}
cutting_methods!(View, ViewMut);

/// A parallel iterator over [`Parts`].
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct ParParts<V>(Parts<V>);

// SAFETY: a shared reference reaches elements only through `get`, which sends each part to one thread; or by
// cloning a shared view, which is `Sync` if it is `Send`.
unsafe impl<V: AnyView + Send> Sync for ParParts<V> {}

impl<V> From<Parts<V>> for ParParts<V> {
    #[inline]
    fn from(parts: Parts<V>) -> Self {
        Self(parts)
    }
}

indexed_pipeline!([V: AnyView + Send] ParParts<V> => V);

// SAFETY: each index stands for one of the parts that are left, and is taken at most once.
unsafe impl<V: AnyView + Send> Indexed for ParParts<V> {
    type Local = ();
    type ChunkPtr = ();

    #[inline]
    fn index_count(&self) -> usize {
        self.0.numbers.len()
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, _: Range<usize>, visit: impl FnOnce(()) -> R) -> R {
        visit(())
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> V {
        // SAFETY: the index is unused and below `index_count`.
        unsafe { self.0.take_part(self.0.numbers.start + index) }
    }
}
