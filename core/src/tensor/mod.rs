//! Strided tensors: layouts, checked views, and copies between them.
//!
//! Programs use these through `granule::tensor`, which runs the copies and loops on the current pool.
//!
//! An element has an *index* on each axis, and a *position*: its distance in elements from the start of the
//! buffer. *Packing* writes the elements densely, one after the other. A *box* is one range of indices on each
//! axis.
//!
//! Nearly every function here is generic or `#[inline]`, so that only a program that uses tensors compiles them.

mod copy;
mod element;
mod error;
mod layout;
mod loops;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod region;
mod view;

pub use self::element::{Element, Plain};
pub use self::error::{Error, ErrorKind};
pub use self::layout::{Layout, Order};
pub use self::loops::{AnyView, Iter, Operands, ParIter, ParParts, Parts};
pub use self::owned::Tensor;
pub use self::view::{UntypedView, UntypedViewMut, View, ViewMut};
#[cfg(feature = "alloc")]
pub use crate::memory::Global;
pub use crate::memory::{AllocError, Allocator};

/// The most axes that a layout has.
const MAX_RANK: usize = 8;

/// What Granule's own crates build on: copies on a given pool, and the planner. It may change in any release.
pub mod raw {
    pub use super::copy::{
        Axis, Kind, Plan, copy, copy_raw, expect_distinct, pack, pack_part, unpack, unpack_part,
    };
    pub use super::layout::boxes;
    pub use super::loops::zip;
}
