//! Pieces that MPI reads from a view, or writes to it, with no buffer of ours.

#![forbid(unsafe_code)]

use std::ops::Range;

use granule::tensor::{Layout, Order};
use granule_core::tensor::raw::boxes;

use super::datatype::{Datatype, packing, suits_mpi};
use super::message::Memory;

/// Whether MPI should use a view's own memory for its pieces.
pub(super) fn suits(layout: &Layout, element_size: usize) -> bool {
    suits_mpi(&packing(layout, element_size))
}

/// Calls `start` with the memory of the elements at `indices` in C order, of a view whose first element is at `first`.
pub(super) fn with_memory<R>(
    (first, layout, element_size): (*const u8, &Layout, usize),
    indices: Range<usize>,
    start: impl FnOnce(Memory) -> R,
) -> R {
    assert!(indices.end <= layout.len());
    if layout.is_dense(Order::C) {
        return start(Memory::bytes(
            first.wrapping_add(indices.start * element_size),
            indices.len() * element_size,
        ));
    }
    let boxes = boxes(*layout, Order::C, indices).expect("the indices exist");
    let datatype = Datatype::of(boxes.map(|cells| packing(&cells, element_size)));
    start(Memory::typed(first.wrapping_sub(layout.offset() * element_size), &datatype))
}
