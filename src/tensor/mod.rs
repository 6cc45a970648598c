//! Strided tensors: checked views, copies between any two layouts, and parallel loops.
//!
//! ```
//! use granule::prelude::*;
//! use granule::tensor::{self, Layout, Order, View, ViewMut};
//!
//! // Two rows of three pixels, each of red, green and blue.
//! let pixels: Vec<u8> = (0..18).collect();
//! let image = View::new(&pixels, Layout::c(&[2, 3, 3])?)?;
//!
//! let mut planes = [0; 18];
//! tensor::pack(&image.permute(&[2, 0, 1])?, Order::C, &mut planes)?;
//! assert_eq!(planes[..6], [0, 3, 6, 9, 12, 15]);
//!
//! let mut green = ViewMut::new(&mut planes, Layout::c(&[3, 2, 3])?)?.select(0, 1)?;
//! green.par_iter_mut().for_each(|value| *value *= 2);
//! assert_eq!(green[[1, 2]], 32);
//! # Ok::<(), tensor::Error>(())
//! ```
//!
//! A [`Layout`] is a shape with signed strides. A [`View`] or [`ViewMut`] lays one over borrowed memory, checks
//! it once, and can then be sliced, stepped, permuted and cut into [`Parts`] without copying. Nothing here
//! needs `std` or an allocator, except the owned `Tensor`.
//!
//! Copies never read or write the padding between elements. Large ones run on the current pool, and like any
//! loop they learn how many threads pay.

mod copy;
mod loops;

#[cfg(feature = "alloc")]
pub use granule_core::tensor::Global;
pub use granule_core::tensor::{
    AllocError, Allocator, AnyView, Element, Error, ErrorKind, Iter, Layout, Operands, Order, ParIter,
    ParParts, Parts, Plain, Tensor, UntypedView, UntypedViewMut, View, ViewMut,
};

pub use self::copy::{copy, pack, pack_part, unpack, unpack_part};
pub use self::loops::zip;

/// A mutable view cannot be broadcast, which would lend an element twice.
///
/// ```compile_fail,E0599
/// fn repeat(view: granule::tensor::ViewMut<'_, u8>) { view.broadcast(&[2]); }
/// ```
///
/// Its elements' lifetime cannot be shortened, which would let a shorter one be stored.
///
/// ```compile_fail
/// use granule::tensor::ViewMut;
/// fn shorten<'a>(view: ViewMut<'a, &'static u8>) -> ViewMut<'a, &'a u8> { view }
/// ```
///
/// Elements with padding bytes are not copied, and cannot be declared plain.
///
/// ```compile_fail,E0277
/// struct Padded(u8, u32);
/// impl granule::tensor::Plain for Padded { type Packed = u64; }
/// ```
///
/// Threads do not share elements that are not `Sync`.
///
/// ```compile_fail,E0599
/// use granule::prelude::*;
/// fn share(view: granule::tensor::View<'_, core::cell::Cell<u8>>) { view.rows().into_par_iter(); }
/// ```
#[cfg(doctest)]
struct Misuses;
