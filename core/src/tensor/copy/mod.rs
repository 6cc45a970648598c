//! Copies between layouts.
//!
//! Each copy becomes a [`Plan`]. A `nest` hands two of the plan's axes to a `kernel`, and loops over the others.
//! A large copy is cut into `tiles` for the pool. Only elements are read or written, never padding, which another
//! thread may own.

mod any_rank;
mod kernel;
mod nest;
mod plan;
mod rows;
mod run;
mod tiles;

use core::ops::Range;

pub use self::any_rank::{copy_raw, expect_distinct};
pub use self::plan::{Axis, Kind, Plan};
use super::error::{Cause, Error};
use super::layout::boxes;
use super::region::Region;
use super::{Order, Plain, View, ViewMut};
use crate::iter::{CallSite, PoolLocator};

/// Copies each element of `from` to the same index of `to`.
#[inline]
pub fn copy<T: Plain + ?Sized>(
    call: CallSite<impl PoolLocator>,
    from: &View<'_, T>,
    to: &mut ViewMut<'_, T>,
) -> Result<(), Error> {
    // SAFETY: the views' borrows keep them apart, and a `Plain` element is valid as a copy of its bytes.
    unsafe { between(call, from.region(), to.region()) }
}

/// Fills `packed` with all of `from`.
#[inline]
pub fn pack<T: Plain + ?Sized>(
    call: CallSite<impl PoolLocator>,
    from: &View<'_, T>,
    order: Order,
    packed: &mut [T::Packed],
) -> Result<(), Error> {
    expect_length(from.packed_len(), packed.len())?;
    // SAFETY: as in `copy`, with room in the slice for each element.
    unsafe { transfer(call, Direction::Pack, from.region(), order, packed.as_mut_ptr().cast()) };
    Ok(())
}

/// Fills `to` with all of `packed`.
#[inline]
pub fn unpack<T: Plain + ?Sized>(
    call: CallSite<impl PoolLocator>,
    packed: &[T::Packed],
    order: Order,
    to: &mut ViewMut<'_, T>,
) -> Result<(), Error> {
    expect_length(to.packed_len(), packed.len())?;
    // SAFETY: as in `pack`; the slice is only read.
    unsafe { transfer(call, Direction::Unpack, to.region(), order, packed.as_ptr().cast_mut().cast()) };
    Ok(())
}

/// Fills `part` with the elements of `from` that are packed from index `first` on.
pub fn pack_part<T: Plain + ?Sized>(
    call: CallSite<impl PoolLocator>,
    from: &View<'_, T>,
    order: Order,
    first: usize,
    part: &mut [T::Packed],
) -> Result<(), Error> {
    let indices = packed_range::<T>(from.region(), first, part.len())?;
    // SAFETY: as in `copy`, with room in the slice for each packed index.
    unsafe { transfer_part(call, Direction::Pack, from.region(), order, indices, part.as_mut_ptr().cast()) }
}

/// Writes `part` to the elements of `to` that are packed from index `first` on.
pub fn unpack_part<T: Plain + ?Sized>(
    call: CallSite<impl PoolLocator>,
    part: &[T::Packed],
    order: Order,
    first: usize,
    to: &mut ViewMut<'_, T>,
) -> Result<(), Error> {
    let indices = packed_range::<T>(to.region(), first, part.len())?;
    // SAFETY: as in `pack_part`; the slice is only read.
    unsafe {
        transfer_part(call, Direction::Unpack, to.region(), order, indices, part.as_ptr().cast_mut().cast())
    }
}

#[inline]
fn expect_length(needed: usize, given: usize) -> Result<(), Error> {
    if needed == given { Ok(()) } else { Err(Cause::Length { needed, given }.into()) }
}

/// The range of the packed order that a slice of `len` holds, if it starts at `first`.
fn packed_range<T: Plain + ?Sized>(region: &Region, first: usize, len: usize) -> Result<Range<usize>, Error> {
    let element_size = region.element_size;
    let count = match T::SIZE {
        Some(_) => len,
        None if len.is_multiple_of(element_size) => len / element_size.max(1),
        None => return Err(Cause::PartOfElement { given: len, element_size }.into()),
    };
    Ok(first..first.saturating_add(count))
}

#[derive(Clone, Copy)]
enum Direction {
    Pack,
    Unpack,
}

/// # Safety
///
/// As `Plan::run`.
unsafe fn between(call: CallSite<impl PoolLocator>, from: &Region, to: &Region) -> Result<(), Error> {
    from.layout.expect_shape_of(&to.layout)?;
    if from.element_size != to.element_size {
        return Err(Cause::ElementSizes(from.element_size, to.element_size).into());
    }
    let mut plan = Plan::EMPTY;
    plan.fill(&from.layout, &to.layout, from.element_size);
    // SAFETY: the plan is that of the two regions, whose elements the caller lets us read and write.
    unsafe { plan.run(call, from.base, to.base) };
    Ok(())
}

/// # Safety
///
/// As `Plan::run`, between `strided` and as many dense elements at `packed`.
unsafe fn transfer(
    call: CallSite<impl PoolLocator>,
    direction: Direction,
    strided: &Region,
    order: Order,
    packed: *mut u8,
) {
    let dense = strided.layout.packed(order);
    let ((from, source), (to, target)) = match direction {
        Direction::Pack => ((strided.base, &strided.layout), (packed, &dense)),
        Direction::Unpack => ((packed, &dense), (strided.base, &strided.layout)),
    };
    let mut plan = Plan::EMPTY;
    plan.fill(source, target, strided.element_size);
    // SAFETY: the plan is between `strided` and a dense layout of its shape, for which the caller has room at
    // `packed`.
    unsafe { plan.run(call, from, to) }
}

/// # Safety
///
/// As `transfer`, with one element at `packed` for each of `indices`.
unsafe fn transfer_part(
    call: CallSite<impl PoolLocator>,
    direction: Direction,
    strided: &Region,
    order: Order,
    indices: Range<usize>,
    mut packed: *mut u8,
) -> Result<(), Error> {
    for part in boxes(strided.layout, order, indices)? {
        // SAFETY: the boxes are parts of `strided`, and their lengths add up to that of `indices`.
        unsafe {
            transfer(call, direction, &strided.with(part), order, packed);
            packed = packed.add(part.len() * strided.element_size);
        }
    }
    Ok(())
}
