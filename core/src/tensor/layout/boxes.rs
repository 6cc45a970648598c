//! Covers a range of the packed order with a few boxes.

use core::iter;
use core::ops::RangeBounds;

use super::select::within;
use super::{Error, Layout, Order};

/// The elements of `layout` that fill `range` of the buffer when it is packed in `order`. They come as slices
/// that give exactly that range when packed one after the other: at most twice the rank of them, or one at rank 0.
///
/// # Errors
///
/// If the range is not within `0..layout.len()`.
pub fn boxes<R: RangeBounds<usize>>(
    layout: Layout,
    order: Order,
    range: R,
) -> Result<impl Iterator<Item = Layout> + use<R>, Error> {
    let mut left = within(range, layout.len())?;
    Ok(iter::from_fn(move || {
        let next = (!left.is_empty()).then(|| largest_box(layout, order, left.start, left.len()))?;
        left.start += next.len();
        Some(next)
    }))
}

/// The largest box that starts at index `first` of the packed order and has at most `most` elements.
#[inline]
fn largest_box(mut layout: Layout, order: Order, mut first: usize, mut most: usize) -> Layout {
    for axis in order.axes(layout.rank()) {
        let len = layout.shape[axis];
        let index = first % len;
        let count = most.min(len - index);
        layout.narrow(axis, index..index + count);
        // A box that has only a part of this axis can have only one index of each slower axis.
        most = if count == len { most / len } else { 1 };
        first /= len;
    }
    layout
}
