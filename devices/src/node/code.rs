//! Device code, and how it is called.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(any(feature = "opencl", feature = "cuda")),
    allow(dead_code, reason = "only drivers run code")
)]

use std::fmt;
use std::sync::Arc;

use granule_core::tensor::Layout;

use super::memory::Region;
use crate::{Error, ErrorKind};

/// One function of some OpenCL C or CUDA C.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Code {
    pub(crate) source: Arc<str>,
    pub(crate) function: Arc<str>,
}

impl Code {
    pub(crate) fn new(source: &str, function: &str) -> Self {
        // Editors add a byte-order mark, which compilers accept only at the very start.
        Self { source: source.trim_start_matches('\u{feff}').into(), function: function.into() }
    }

    pub(crate) fn with_prelude(&self) -> Result<String, Error> {
        if self.source.contains('\0') || self.function.contains('\0') {
            return Err(Error::new(ErrorKind::Compile, "the source or the function's name contains a NUL"));
        }
        Ok([include_str!("prelude.cl"), &self.source, "\n"].concat())
    }

    pub(crate) fn lacks(&self, cause: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Compile, format_args!("the source has no kernel `{}`: {cause}", self.function))
    }

    /// The function's number of parameters: a pointer and a layout for each operand, then the value if there is
    /// one.
    pub(crate) fn arity(operands: &[&Region], value: &[u8]) -> usize {
        2 * operands.len() + usize::from(!value.is_empty())
    }
}

/// The prelude's `granule_layout`.
#[repr(transparent)]
pub(crate) struct DeviceLayout(pub(crate) [i64; 2 + 2 * Self::AXES]);

impl DeviceLayout {
    const AXES: usize = 8;

    pub(crate) fn of(layout: &Layout) -> Self {
        const { assert!(Layout::MAX_RANK == Self::AXES, "`granule_layout` holds every axis") };
        let mut fields = [0; 2 + 2 * Self::AXES];
        (fields[0], fields[1]) = (layout.offset() as i64, layout.rank() as i64);
        for axis in 0..Self::AXES {
            fields[2 + axis] = layout.shape().get(axis).map_or(1, |&len| len as i64);
            fields[2 + Self::AXES + axis] = layout.strides().get(axis).map_or(0, |&stride| stride as i64);
        }
        Self(fields)
    }
}

/// How many times a device runs a kernel's function, along one to three axes.
///
/// It may be rounded up to whole groups, so the function must ignore indices beyond the size.
///
/// CUDA allows 65,535 groups along the second and the third axis, so the longest should come first. A grid beyond
/// that fails its task there; [`Grid::new`] shapes its groups to reach 256 times as far on the second axis, or 64
/// times on the third.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) size: [usize; 3],
    pub(crate) group: Option<[usize; 3]>,
}

impl Grid {
    /// In groups whose size is left open. Nothing runs if an axis has length 0.
    pub fn new<const AXES: usize>(size: [usize; AXES]) -> Self {
        Self { size: padded(size), group: None }
    }

    /// In groups of exactly this size, whose members share memory and barriers. CUDA calls them blocks.
    ///
    /// # Panics
    ///
    /// If the group has an axis of length 0.
    pub fn grouped<const AXES: usize>(size: [usize; AXES], group: [usize; AXES]) -> Self {
        assert!(!group.contains(&0), "a group has at least one member");
        Self { size: padded(size), group: Some(padded(group)) }
    }

    #[cfg(feature = "opencl")]
    pub(crate) fn rounded_up(&self, group: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.size[axis].div_ceil(group[axis]).saturating_mul(group[axis]))
    }
}

fn padded<const AXES: usize>(lengths: [usize; AXES]) -> [usize; 3] {
    const { assert!(AXES >= 1 && AXES <= 3, "a grid has one to three axes") };
    [0, 1, 2].map(|axis| lengths.get(axis).copied().unwrap_or(1))
}
