//! Shapes and strides, as plain values.

#![forbid(unsafe_code)]

mod boxes;
mod grid;
mod overlap;
mod select;
mod starpu;

use core::fmt;
use core::ops::Range;

pub use self::boxes::boxes;
pub(super) use self::grid::Grid;
use super::MAX_RANK;
use super::error::{Cause, Error};

/// The order in which a dense buffer holds its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Row-major: the last axis varies fastest.
    C,
    /// Column-major: the first axis varies fastest.
    Fortran,
}

impl Order {
    /// StarPU's pack order, x fastest, for a layout made by [`Layout::starpu`].
    pub const STARPU: Self = Self::Fortran;

    /// The axes, fastest first.
    #[inline]
    pub(super) fn axes(self, rank: usize) -> impl Iterator<Item = usize> {
        (0..rank).map(move |step| if self == Self::C { rank - 1 - step } else { step })
    }
}

/// Where a tensor's elements lie in a buffer: the one at `index` is at `offset + Σ index[k] * strides[k]`.
///
/// Everything is counted in elements. No element lies before 0, and neither their count nor any position
/// exceeds `isize::MAX`, so no later arithmetic can wrap.
///
/// ```
/// # use granule_core as granule;
/// use granule::tensor::Layout;
///
/// let layout = Layout::c(&[4, 6])?.step(1, -2)?;
/// assert_eq!((layout.shape(), layout.strides(), layout.offset()), (&[4, 3][..], &[6, -2][..], 5));
/// assert_eq!(layout.position(&[1, 2]), Some(7));
/// # Ok::<(), granule::tensor::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    // The bounds above hold also with each empty axis taken to have length 1. Views rely on them, and on each
    // method in `select` and `grid` giving distinct elements of `self`, `broadcast` alone repeating some.
    // Beyond the rank, lengths are 1 and strides 0.
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
    rank: usize,
    offset: usize,
}

impl Layout {
    /// The most axes that a layout can have. A later release may allow more.
    pub const MAX_RANK: usize = MAX_RANK;

    /// A layout with the given strides, whose lowest element is at 0.
    ///
    /// # Errors
    ///
    /// If the lists' lengths differ or exceed [`MAX_RANK`](Self::MAX_RANK), or the tensor is too large.
    #[inline]
    pub fn new(shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        let mut layout = Self::unstrided(shape)?;
        layout.expect_one_each("strides", strides.len())?;
        layout.strides = padded(strides, 0);
        let mut reach = 0_usize;
        for (len, &stride) in shape.iter().zip(strides) {
            let step = len.saturating_sub(1).saturating_mul(stride.unsigned_abs());
            reach = reach.saturating_add(step);
            if reach >= isize::MAX as usize {
                return Err(Cause::TooLarge("span").into());
            }
            layout.offset += if stride < 0 { step } else { 0 };
        }
        Ok(layout)
    }

    /// A layout without padding.
    ///
    /// # Errors
    ///
    /// If there are too many axes or elements.
    #[inline]
    pub fn dense(shape: &[usize], order: Order) -> Result<Self, Error> {
        Ok(Self::unstrided(shape)?.packed(order))
    }

    /// Short for [`dense`](Self::dense) in [`Order::C`].
    #[inline]
    pub fn c(shape: &[usize]) -> Result<Self, Error> {
        Self::dense(shape, Order::C)
    }

    /// Short for [`dense`](Self::dense) in [`Order::Fortran`].
    #[inline]
    pub fn fortran(shape: &[usize]) -> Result<Self, Error> {
        Self::dense(shape, Order::Fortran)
    }

    /// Checks a shape, and gives it strides of 0.
    #[inline(always)]
    fn unstrided(shape: &[usize]) -> Result<Self, Error> {
        let rank = shape.len();
        if rank > MAX_RANK {
            return Err(Cause::TooManyAxes(rank).into());
        }
        if shape.iter().fold(1_usize, |count, &len| count.saturating_mul(len.max(1))) > isize::MAX as usize {
            return Err(Cause::TooLarge("element count").into());
        }
        Ok(Self { shape: padded(shape, 1), strides: [0; MAX_RANK], rank, offset: 0 })
    }

    /// The same layout, with its first element (that of index 0 on each axis) at `offset`.
    ///
    /// # Errors
    ///
    /// If an element would lie before 0 or too far after it.
    #[inline]
    pub fn with_offset(self, offset: usize) -> Result<Self, Error> {
        let (below, above) = self.reach();
        if offset < below {
            return Err(Cause::BeforeStart { offset, needed: below }.into());
        }
        if offset.saturating_add(above) >= isize::MAX as usize {
            return Err(Cause::TooLarge("span").into());
        }
        Ok(Self { offset, ..self })
    }

    /// The dense layout of the same shape: that of the buffer which `pack` fills.
    #[inline(always)]
    #[must_use]
    pub fn packed(mut self, order: Order) -> Self {
        let mut stride = 1;
        let mut place = |axis: usize| {
            self.strides[axis] = if axis < self.rank { stride } else { 0 };
            stride *= self.shape[axis].max(1) as isize;
        };
        match order {
            Order::C => (0..MAX_RANK).rev().for_each(&mut place),
            Order::Fortran => (0..MAX_RANK).for_each(&mut place),
        }
        Self { offset: 0, ..self }
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        // The rank is never more. Telling the optimiser so removes a bounds check from every use.
        self.rank.min(MAX_RANK)
    }

    /// Each axis's length.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank()]
    }

    /// How many elements apart the neighbours on each axis lie.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank()]
    }

    /// Where the element of index 0 on each axis lies.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements; 1 at rank 0.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether an axis has length 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the elements take, without padding.
    ///
    /// # Errors
    ///
    /// If that exceeds `isize::MAX`.
    #[inline]
    pub fn size(&self, element_size: usize) -> Result<usize, Error> {
        let size = self.len().saturating_mul(element_size);
        if size > isize::MAX as usize { Err(Cause::TooLarge("size in bytes").into()) } else { Ok(size) }
    }

    /// From the lowest element to just past the highest; `0..0` if there are none. A buffer must reach its end.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        let (below, above) = self.reach();
        if self.is_empty() { 0..0 } else { self.offset - below..self.offset + above + 1 }
    }

    /// How far the elements reach below and above the first.
    #[inline]
    fn reach(&self) -> (usize, usize) {
        self.shape().iter().zip(self.strides()).fold((0, 0), |(below, above), (len, &stride)| {
            let step = len.saturating_sub(1) * stride.unsigned_abs();
            if stride < 0 { (below + step, above) } else { (below, above + step) }
        })
    }

    /// Whether the elements follow each other in `order`, without padding.
    #[inline]
    pub fn is_dense(&self, order: Order) -> bool {
        let dense = self.packed(order);
        self.is_empty()
            || (0..MAX_RANK).all(|axis| self.shape[axis] == 1 || self.strides[axis] == dense.strides[axis])
    }

    /// The number of elements, if they are dense in C order. For a row, which a loop's body may ask about, this
    /// reads three fields, so that the others need not be made.
    #[inline(always)]
    pub(super) fn slice_len(&self) -> Option<usize> {
        #[inline(never)]
        fn of_any_rank(layout: Layout) -> Option<usize> {
            layout.is_dense(Order::C).then(|| layout.len())
        }
        match self.rank {
            1 => (self.strides[0] == 1 || self.shape[0] <= 1).then_some(self.shape[0]),
            _ => of_any_rank(Self {
                shape: padded(&self.shape, 1),
                strides: padded(&self.strides, 0),
                ..*self
            }),
        }
    }

    /// Where the element at `index` lies, if there is one.
    #[inline]
    pub fn position(&self, index: &[usize]) -> Option<usize> {
        if index.len() != self.rank() {
            return None;
        }
        index
            .iter()
            .zip(self.shape())
            .zip(self.strides())
            .try_fold(self.offset, |at, ((&i, &len), &stride)| {
                (i < len).then(|| at.wrapping_add_signed(i as isize * stride))
            })
    }

    #[inline]
    pub(super) fn expect_one_each(&self, of: &'static str, given: usize) -> Result<(), Error> {
        if given == self.rank { Ok(()) } else { Err(Cause::Entries { of, given, rank: self.rank }.into()) }
    }

    #[inline]
    pub(super) fn expect_shape_of(&self, other: &Self) -> Result<(), Error> {
        // Not `==`, which would call `memcmp`.
        if self.shape().iter().eq(other.shape()) {
            Ok(())
        } else {
            Err(Error::shapes(self.shape(), other.shape()))
        }
    }
}

#[inline(always)]
fn padded<T: Copy>(values: &[T], padding: T) -> [T; MAX_RANK] {
    let mut padded = [padding; MAX_RANK];
    for (axis, slot) in padded.iter_mut().enumerate() {
        *slot = values.get(axis).copied().unwrap_or(padding);
    }
    padded
}

impl fmt::Debug for Layout {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout")
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .field("offset", &self.offset)
            .finish()
    }
}
