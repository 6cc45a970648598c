//! Copies between tensors of any rank that are given as pointers and lists, as C gives them.

use super::{Plan, rows};
use crate::iter::{CallSite, PoolLocator};
use crate::tensor::Layout;
use crate::tensor::error::{Cause, Error};
use crate::tensor::region::Region;

/// Plans and tiles would take 7 KB more of a microcontroller's flash. The flag lets tests copy in rows on a desktop.
const COPIES_IN_ROWS: bool =
    cfg!(any(all(target_os = "none", target_pointer_width = "32"), granule_small_policy));

/// Checks a destination for [`copy_raw`].
///
/// # Errors
///
/// If the lists' lengths differ, a size overflows, or two of its elements overlap.
#[inline]
pub fn expect_distinct(element_size: usize, shape: &[usize], strides: &[isize]) -> Result<(), Error> {
    expect_entries(shape, strides)?;
    if shape.contains(&0) {
        return Ok(());
    }
    expect_addressable(element_size, shape, strides)?;
    Layout::expect_distinct_in(shape, strides)
}

/// Copies between two tensors of any rank. Each is the address of its element of index 0 on each axis, and its
/// strides in elements. If this `IS_PACKING`, the destination is dense and its strides are positive.
///
/// # Errors
///
/// If the lists' lengths differ, a size overflows, or an element of the destination overlaps one of the
/// source's. Nothing is written then. A copy of a tensor onto itself is no error, as it has nothing to do.
///
/// # Safety
///
/// The source's elements are initialised bytes, and the destination's are distinct and can be written. Nothing else writes either
/// or reads the destination meanwhile.
pub unsafe fn copy_raw<const IS_PACKING: bool>(
    call: CallSite<impl PoolLocator>,
    element_size: usize,
    shape: &[usize],
    (from, from_strides): (*const u8, &[isize]),
    (to, to_strides): (*mut u8, &[isize]),
) -> Result<(), Error> {
    expect_entries(shape, from_strides)?;
    expect_entries(shape, to_strides)?;
    if shape.contains(&0) {
        return Ok(());
    }
    expect_addressable(element_size, shape, from_strides)?;
    expect_addressable(element_size, shape, to_strides)?;
    let steps_alike = |axis: usize| shape[axis] == 1 || from_strides[axis] == to_strides[axis];
    if element_size == 0 || from == to && (0..shape.len()).all(steps_alike) {
        return Ok(());
    }
    let expect_apart =
        if IS_PACKING && COPIES_IN_ROWS { Layout::expect_outside } else { Layout::expect_disjoint };
    expect_apart(element_size, shape, (from.addr(), from_strides), (to.addr(), to_strides))?;
    if COPIES_IN_ROWS {
        // SAFETY: the caller guarantees access to both tensors, and the checks above showed the rest.
        unsafe { rows::copy(call, element_size, shape, (from, from_strides), (to, to_strides)) };
        return Ok(());
    }
    let (outer, inner) = shape.split_at(shape.len().saturating_sub(Layout::MAX_RANK));
    let source = Region::around(from.cast_mut(), element_size, inner, &from_strides[outer.len()..])?;
    let target = Region::around(to, element_size, inner, &to_strides[outer.len()..])?;
    let plan = Plan::new(&source.layout, &target.layout, element_size)?;
    for mut number in 0..outer.iter().product() {
        let (mut from, mut to) = (source.base, target.base);
        for (axis, len) in outer.iter().enumerate().rev() {
            let step = (number % len).wrapping_mul(element_size) as isize;
            from = from.wrapping_offset(step.wrapping_mul(from_strides[axis]));
            to = to.wrapping_offset(step.wrapping_mul(to_strides[axis]));
            number /= len;
        }
        // SAFETY: the caller guarantees access to both tensors, and these pointers are one step of their outer
        // axes. The destination's elements are distinct, and the checks above showed that they are not the source's.
        unsafe { plan.run(call, from, to) };
    }
    Ok(())
}

/// Fails unless the size and the span in bytes fit in an `isize`, as a `Region`'s do. The tensor may have any
/// rank, and is not empty.
#[inline]
fn expect_addressable(element_size: usize, shape: &[usize], strides: &[isize]) -> Result<(), Error> {
    let count = shape.iter().copied().fold(1, usize::saturating_mul);
    let steps =
        shape.iter().zip(strides).map(|(len, stride)| (len - 1).saturating_mul(stride.unsigned_abs()));
    for (elements, what) in
        [(count, "size in bytes"), (steps.fold(1, usize::saturating_add), "span in bytes")]
    {
        if elements.saturating_mul(element_size.max(1)) > isize::MAX as usize {
            return Err(Cause::TooLarge(what).into());
        }
    }
    Ok(())
}

#[inline]
fn expect_entries(shape: &[usize], strides: &[isize]) -> Result<(), Error> {
    let (given, rank) = (strides.len(), shape.len());
    if given == rank { Ok(()) } else { Err(Cause::Entries { of: "strides", given, rank }.into()) }
}
