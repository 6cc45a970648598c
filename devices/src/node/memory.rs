//! Memory on a node, and the parts of it that copies and kernels use.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use granule_core::tensor::Layout;

use crate::{Error, ErrorKind};

/// Which rectangles a device can copy, and which it copies well.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) most_pitch: usize,
    /// Rows of fewer bytes than this go faster when they are packed first.
    pub(crate) least_row: usize,
}

/// Slices of rows of bytes, in two memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rect {
    pub(crate) row: usize,
    pub(crate) rows: usize,
    pub(crate) slices: usize,
    pub(crate) from: Pitch,
    pub(crate) to: Pitch,
}

/// One side of a `Rect`, in bytes. `row` is at least a row, and `slice` a multiple of it that holds all rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pitch {
    pub(crate) offset: usize,
    pub(crate) row: usize,
    pub(crate) slice: usize,
}

impl Rect {
    pub(crate) fn linear(len: usize, from: usize, to: usize) -> Self {
        let pitch = |offset| Pitch { offset, row: len, slice: len };
        Self { row: len, rows: 1, slices: 1, from: pitch(from), to: pitch(to) }
    }

    #[cfg(any(feature = "opencl", feature = "cuda", feature = "test-util"))]
    pub(crate) fn is_linear(&self) -> bool {
        self.rows == 1 && self.slices == 1
    }
}

/// Bytes on one node.
pub(crate) struct Memory {
    /// A pointer of the host's or of CUDA's, or a `cl_mem`.
    pub(crate) address: *mut u8,
    pub(crate) len: usize,
    /// Null for the host's memory, and otherwise the driver's context.
    pub(crate) context: *mut (),
    /// Dropping this frees the memory. It is `None` if the memory is borrowed.
    pub(crate) owner: Option<Box<dyn Any + Send + Sync>>,
}

// SAFETY: the pointers are not followed here, and the drivers' objects may be used from any thread.
unsafe impl Send for Memory {}
// SAFETY: a shared reference only reads the fields, and `owner` is `Sync`.
unsafe impl Sync for Memory {}

impl Memory {
    pub(crate) fn on_host(address: *mut u8, len: usize, owner: Option<Box<dyn Any + Send + Sync>>) -> Self {
        Self { address, len, context: std::ptr::null_mut(), owner }
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.context.is_null()
    }
}

/// A tensor's elements in one memory. The layout's span is within it.
#[derive(Clone)]
pub struct Region {
    pub(crate) memory: Arc<Memory>,
    pub(crate) layout: Layout,
    pub(crate) element_size: usize,
}

impl Region {
    /// Elements in the host's memory that someone else owns, given the address of the one of index 0 on each axis.
    pub fn borrowed(first: *const u8, layout: Layout, element_size: usize) -> Self {
        let base = first.cast_mut().wrapping_sub(layout.offset().wrapping_mul(element_size));
        let memory = Arc::new(Memory::on_host(base, layout.span().end * element_size, None));
        Self { memory, layout, element_size }
    }

    /// The address of the element of index 0 on each axis, where the memory has addresses.
    #[inline]
    pub fn first(&self) -> *mut u8 {
        self.memory.address.wrapping_add(self.layout.offset().wrapping_mul(self.element_size))
    }

    /// Where the elements are in the memory.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The bytes in one element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element_size
    }

    /// Other elements of the same memory.
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { layout, ..self.clone() }
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.fmt(f)
    }
}

pub(crate) fn no_memory(len: usize) -> Error {
    Error::new(ErrorKind::OutOfMemory, format_args!("there is no room for {len} bytes"))
}
