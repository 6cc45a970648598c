//! Copies on the current pool.

use granule_core::tensor::raw;

use super::{Error, Order, Plain, View, ViewMut};
use crate::current::here;

/// Copies each element of `from` to the same index of `to`.
///
/// ```
/// use granule::tensor::{self, Layout, View, ViewMut};
///
/// let mut framed = [0; 12];
/// let mut inside = ViewMut::new(&mut framed, Layout::c(&[3, 4])?)?.slice(0, 1..)?.slice(1, 1..3)?;
/// tensor::copy(&View::new(&[1, 2, 3, 4], Layout::c(&[2, 2])?)?.transpose(), &mut inside)?;
/// assert_eq!(framed, [0, 0, 0, 0, 0, 1, 3, 0, 0, 2, 4, 0]);
/// # Ok::<(), tensor::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes or the element sizes differ. Nothing is written then.
#[inline]
#[track_caller]
pub fn copy<T: Plain + ?Sized>(from: &View<'_, T>, to: &mut ViewMut<'_, T>) -> Result<(), Error> {
    raw::copy(here(), from, to)
}

/// Writes the elements of `from` to `packed`, densely and in `order`. An untyped view packs to bytes.
///
/// ```
/// use granule::tensor::{self, Layout, Order, View};
///
/// // StarPU's 2×2×1×1 tensor with one element of padding after each run of x.
/// let view = View::new(&[1, 2, -1, 3, 4], Layout::starpu(2, 2, 1, 1, 3, 6, 6)?)?;
/// let mut packed = vec![0; view.packed_len()];
/// tensor::pack(&view, Order::STARPU, &mut packed)?;
/// assert_eq!(packed, [1, 2, 3, 4]);
/// # Ok::<(), tensor::Error>(())
/// ```
///
/// # Errors
///
/// Unless the slice's length is [`View::packed_len`]. Nothing is written then.
#[inline]
#[track_caller]
pub fn pack<T: Plain + ?Sized>(
    from: &View<'_, T>,
    order: Order,
    packed: &mut [T::Packed],
) -> Result<(), Error> {
    raw::pack(here(), from, order, packed)
}

/// The inverse of [`pack`].
///
/// ```
/// use granule::tensor::{self, Layout, Order, ViewMut};
///
/// let mut matrix = [0; 6];
/// let mut last_column = ViewMut::new(&mut matrix, Layout::c(&[2, 3])?)?.select(1, 2)?;
/// tensor::unpack(&[7, 8], Order::C, &mut last_column)?;
/// assert_eq!(matrix, [0, 0, 7, 0, 0, 8]);
/// # Ok::<(), tensor::Error>(())
/// ```
///
/// # Errors
///
/// Unless the slice's length is [`ViewMut::packed_len`]. Nothing is written then.
#[inline]
#[track_caller]
pub fn unpack<T: Plain + ?Sized>(
    packed: &[T::Packed],
    order: Order,
    to: &mut ViewMut<'_, T>,
) -> Result<(), Error> {
    raw::unpack(here(), packed, order, to)
}

/// Fills `part` with what [`pack`] would write from element number `first` on, so that a tensor can pass
/// through a small buffer.
///
/// ```
/// use granule::tensor::{self, Layout, Order, View};
///
/// let view = View::new(&[1, 2, 3, 4, 5, 6], Layout::c(&[2, 3])?)?;
/// let mut part = [0; 3];
/// tensor::pack_part(&view, Order::Fortran, 1, &mut part)?;
/// assert_eq!(part, [4, 2, 5]);
/// # Ok::<(), tensor::Error>(())
/// ```
///
/// # Errors
///
/// If the part goes past the last element, or ends within an untyped one. Nothing is written then.
#[inline]
#[track_caller]
pub fn pack_part<T: Plain + ?Sized>(
    from: &View<'_, T>,
    order: Order,
    first: usize,
    part: &mut [T::Packed],
) -> Result<(), Error> {
    raw::pack_part(here(), from, order, first, part)
}

/// The inverse of [`pack_part`], which fails in the same cases. The other elements stay as they are.
#[inline]
#[track_caller]
pub fn unpack_part<T: Plain + ?Sized>(
    part: &[T::Packed],
    order: Order,
    first: usize,
    to: &mut ViewMut<'_, T>,
) -> Result<(), Error> {
    raw::unpack_part(here(), part, order, first, to)
}
