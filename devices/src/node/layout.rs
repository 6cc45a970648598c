//! The prelude's `granule_layout`, as the bytes of a kernel's argument.

#![forbid(unsafe_code)]

use granule_core::tensor::Layout;

const AXES: usize = 8;
/// The words before the strides: the offset, the rank and the shape.
const HEAD: usize = 2 + AXES;

#[repr(transparent)]
pub(crate) struct DeviceLayout([i64; HEAD + AXES]);

impl DeviceLayout {
    pub(crate) fn of(layout: &Layout) -> Self {
        const { assert!(Layout::MAX_RANK == AXES, "`granule_layout` holds every axis") };
        let mut fields = [0; HEAD + AXES];
        (fields[0], fields[1]) = (layout.offset() as i64, layout.rank() as i64);
        for axis in 0..AXES {
            fields[2 + axis] = layout.shape().get(axis).map_or(1, |&len| len as i64);
            fields[HEAD + axis] = layout.strides().get(axis).map_or(0, |&stride| stride as i64);
        }
        Self(fields)
    }
}

/// OpenCL guarantees only 1,024 bytes of arguments, which seven operands exceed. With *narrow* strides, of 32
/// bits, eight operands leave 64 bytes for the value.
#[cfg(feature = "opencl")]
impl DeviceLayout {
    pub(crate) fn size(is_narrow: bool) -> usize {
        8 * HEAD + AXES * if is_narrow { 4 } else { 8 }
    }

    /// Whether code that multiplies a stride by an `int` or an `unsigned` index gets the same position either way.
    pub(crate) fn may_be_narrow(layout: &Layout) -> bool {
        let is_small = |value: isize| (0..=i32::MAX as isize).contains(&value);
        is_small(layout.span().len() as isize) && layout.strides().iter().copied().all(is_small)
    }

    pub(crate) fn bytes(&self, is_narrow: bool) -> Vec<u8> {
        let (wide, narrow) = self.0.split_at(if is_narrow { HEAD } else { HEAD + AXES });
        let narrow = narrow.iter().flat_map(|&stride| (stride as i32).to_ne_bytes());
        bytemuck::cast_slice(wide).iter().copied().chain(narrow).collect()
    }
}
