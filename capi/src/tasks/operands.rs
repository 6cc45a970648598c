//! Shapes and strides as C has them.

use std::ptr;
use std::sync::Arc;

use granule::tensor::Layout;
use granule_devices::raw::Region;
use smallvec::SmallVec;

use crate::hosted::arguments::list;
use crate::status::{Failure, Outcome, given};
use crate::tensor::Tensor;

/// The lists that a `Tensor` points to.
pub(super) struct Lists {
    shape: [i64; Layout::MAX_RANK],
    strides: [i64; Layout::MAX_RANK],
}

impl Lists {
    /// Its strides are zero.
    #[inline]
    pub(super) fn of_shape(shape: &[usize]) -> Self {
        let mut lists = Self { shape: [0; _], strides: [0; _] };
        lists.shape.iter_mut().zip(shape).for_each(|(to, &len)| *to = len as i64);
        lists
    }

    #[inline]
    pub(super) fn of(region: &Region) -> Self {
        let mut lists = Self::of_shape(region.layout().shape());
        lists.strides.iter_mut().zip(region.layout().strides()).for_each(|(to, &stride)| *to = stride as i64);
        lists
    }

    /// A tensor without data.
    #[inline]
    pub(super) fn outline(&self, rank: usize, element_size: usize) -> Tensor {
        let (shape, strides) = (self.shape.as_ptr(), self.strides.as_ptr());
        Tensor { data: ptr::null_mut(), element_size, rank, shape, strides }
    }

    /// The region that these lists were made of.
    #[inline]
    pub(super) fn tensor(&self, region: &Region) -> Tensor {
        Tensor { data: region.first().cast(), ..self.outline(region.layout().rank(), region.element_size()) }
    }
}

/// Calls `op` with an array of tensors without data, one for each shape and element size.
pub(super) fn with_outlines<'a, R>(
    operands: impl Iterator<Item = (&'a [usize], usize)>,
    op: impl FnOnce(*const Tensor) -> R,
) -> R {
    let lists: SmallVec<[_; 4]> =
        operands.map(|(shape, size)| (Lists::of_shape(shape), shape.len(), size)).collect();
    let outlines: SmallVec<[_; 4]> =
        lists.iter().map(|(lists, rank, size)| lists.outline(*rank, *size)).collect();
    op(outlines.as_ptr())
}

/// Calls `op` with an array of the regions as tensors.
#[inline]
pub(super) fn with_tensors<R>(regions: &[Arc<Region>], op: impl FnOnce(*const Tensor) -> R) -> R {
    let (mut lists, mut tensors) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
    regions.iter().for_each(|region| lists.push(Lists::of(region)));
    lists.iter().zip(regions).for_each(|(lists, region)| tensors.push(lists.tensor(region)));
    op(tensors.as_ptr())
}

/// A list with a length or an index for each axis.
///
/// # Safety
///
/// `numbers` is null, or holds `rank` of them.
pub(super) unsafe fn lengths(numbers: *const i64, rank: usize) -> Outcome<Vec<usize>> {
    if rank > Layout::MAX_RANK {
        return Err(Failure::refused(c"a handle has at most 8 axes", rank));
    }
    // SAFETY: the contract is the same.
    let numbers = unsafe { list(numbers, rank, c"the list of lengths or indices is null") }?;
    numbers.iter().map(|&number| given(number.try_into().ok(), c"a length or an index is negative")).collect()
}
