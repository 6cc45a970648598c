//! Strided copies.

use core::ffi::{c_int, c_void};
use core::slice;

use granule_core::iter::label;
use granule_core::tensor::raw::{copy_raw, expect_distinct};
use granule_core::tensor::{Error, ErrorKind};

use crate::backend;
use crate::context::{self, Context};
use crate::status::{Failure, Outcome, enter, given};

/// The most axes that a tensor may have.
pub const GRANULE_MAX_RANK: usize = 32;
/// The packed order in which the last axis varies fastest.
pub const GRANULE_ORDER_C: c_int = 0;
/// The packed order in which the first axis varies fastest, as in StarPU.
pub const GRANULE_ORDER_FORTRAN: c_int = 1;

/// Describes strided data. Copies never touch the padding between its elements. These fields are final.
#[repr(C)]
pub struct Tensor {
    /// The element whose index is 0 on every axis. It may be null if there are no elements.
    pub data: *mut c_void,
    /// The bytes of one element: at least 1.
    pub element_size: usize,
    /// The number of axes. With 0 there is one element, and the two lists may be null.
    pub rank: usize,
    /// The length of each axis.
    pub shape: *const i64,
    /// The step along each axis, in elements. It may be negative, and in a source 0.
    pub strides: *const i64,
}

/// A tensor whose description has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Checked {
    pub(crate) data: *mut u8,
    pub(crate) element_size: usize,
    rank: usize,
    shape: [usize; GRANULE_MAX_RANK],
    strides: [isize; GRANULE_MAX_RANK],
}

impl Checked {
    /// # Safety
    ///
    /// The tensor's lists are null or hold `rank` numbers.
    pub(crate) unsafe fn new(tensor: Option<&Tensor>) -> Outcome<Self> {
        let &Tensor { data, element_size, rank, shape, strides } =
            given(tensor, cause!("the tensor is null"))?;
        if element_size == 0 || rank > GRANULE_MAX_RANK {
            return Err(Failure::invalid(cause!(
                "the element size is 0, or the rank is over GRANULE_MAX_RANK"
            )));
        }
        let mut checked = Self { data: data.cast(), element_size, rank, shape: [0; _], strides: [0; _] };
        if rank > 0 {
            if shape.is_null() || strides.is_null() {
                return Err(Failure::invalid(cause!("the shape or the strides are null")));
            }
            // SAFETY: neither list is null here, so by this function's contract each holds `rank` numbers.
            let (shape, strides) =
                unsafe { (slice::from_raw_parts(shape, rank), slice::from_raw_parts(strides, rank)) };
            for (axis, (&len, &stride)) in shape.iter().zip(strides).enumerate() {
                checked.shape[axis] =
                    given(len.try_into().ok(), cause!("a length is negative or over SIZE_MAX"))?;
                checked.strides[axis] =
                    given(stride.try_into().ok(), cause!("a stride does not fit in ptrdiff_t"))?;
            }
        }
        checked.with_data(data)
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides[..self.rank]
    }

    fn with_data(mut self, data: *const c_void) -> Outcome<Self> {
        if data.is_null() && !self.shape().contains(&0) {
            return Err(Failure::invalid(cause!("the data is null")));
        }
        self.data = data.cast_mut().cast();
        Ok(self)
    }

    /// This tensor, if its elements are distinct, as a destination's must be.
    pub(crate) fn distinct(&self) -> Outcome<&Self> {
        expect_distinct(self.element_size, self.shape(), self.strides()).map(|()| self).map_err(refused)
    }

    /// A tensor of this shape that fills the `bytes` at `buffer` in `order`.
    pub(crate) fn packed(mut self, order: c_int, buffer: *const c_void, bytes: usize) -> Outcome<Self> {
        if order != GRANULE_ORDER_C && order != GRANULE_ORDER_FORTRAN {
            return Err(Failure::refused(cause!("the order is unknown"), order));
        }
        let mut needed = if self.shape().contains(&0) { 0 } else { self.element_size };
        for step in 0..self.rank {
            let axis = if order == GRANULE_ORDER_C { self.rank - 1 - step } else { step };
            self.strides[axis] = (needed / self.element_size) as isize;
            let fits = needed.checked_mul(self.shape[axis]).filter(|&bytes| isize::try_from(bytes).is_ok());
            needed = given(fits, cause!("the packed tensor is over PTRDIFF_MAX bytes"))?;
        }
        if needed != bytes {
            let detail = format_args!("{needed} bytes are needed, not {bytes}");
            return Err(Failure::refused(cause!("the buffer has the wrong length"), detail));
        }
        self.with_data(buffer)
    }
}

/// # Safety
///
/// The elements of `from` are readable and those of `to` distinct and writable, and nothing else uses them until this returns.
/// If this `IS_PACKING`, `to` came from `packed`.
pub(crate) unsafe fn copy<const IS_PACKING: bool>(
    context: Option<&'static Context>,
    to: &Checked,
    from: &Checked,
) -> Outcome {
    let call = label::named(backend::locator(context::context(context)?), &label::C_COPY);
    if !IS_PACKING && (to.element_size, to.shape()) != (from.element_size, from.shape()) {
        let (shape, size) = ((from.shape(), to.shape()), (from.element_size, to.element_size));
        let detail = format_args!("from {:?} of {} bytes to {:?} of {}", shape.0, size.0, shape.1, size.1);
        return Err(Failure::refused(cause!("the tensors differ in shape or element size"), detail));
    }
    let (source, target) = ((from.data.cast_const(), from.strides()), (to.data, to.strides()));
    // SAFETY: by this function's contract, the source's elements are readable and the target's writable, and nothing
    // else uses them meanwhile. `copy_raw` itself refuses tensors that overlap each other.
    unsafe { copy_raw::<IS_PACKING>(call, to.element_size, to.shape(), source, target) }.map_err(refused)
}

fn refused(error: Error) -> Failure {
    // The freestanding library keeps only this part of the message.
    let cause = match error.kind() {
        ErrorKind::Overlap => cause!("the tensors cannot be copied, as elements may overlap"),
        _ => cause!("the tensors cannot be copied"),
    };
    Failure::refused(cause, error)
}

/// Copies each element of `from` to the same index of `to`, on as many threads as pays. They must have one shape
/// and element size. The copy is refused if an element of `to` overlaps another or one of `from`, or if the strides
/// interleave too intricately to tell. Tensors that interleave without sharing a byte are copied, and a copy of a
/// tensor onto itself does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_tensor_copy(
    context: Option<&'static Context>,
    to: Option<&Tensor>,
    from: Option<&Tensor>,
) -> c_int {
    // SAFETY: the header requires a tensor's lists to hold `rank` numbers, and its elements and any buffer to be valid
    // and otherwise unused during the call.
    enter(|| unsafe { copy::<false>(context, Checked::new(to)?.distinct()?, &Checked::new(from)?) })
}

/// Copies the elements of `from`, in `order`, to a `buffer` of exactly their `bytes`. Overlaps are refused as by
/// `granule_tensor_copy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_tensor_pack(
    context: Option<&'static Context>,
    buffer: *mut c_void,
    bytes: usize,
    from: Option<&Tensor>,
    order: c_int,
) -> c_int {
    // SAFETY: the header requires a tensor's lists to hold `rank` numbers, and its elements and any buffer to be valid
    // and otherwise unused during the call.
    enter(|| unsafe {
        let from = Checked::new(from)?;
        copy::<true>(context, &from.packed(order, buffer, bytes)?, &from)
    })
}

/// Fills the elements of `to`, in `order`, from a `buffer` of exactly their `bytes`. Overlaps are refused as by
/// `granule_tensor_copy`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_tensor_unpack(
    context: Option<&'static Context>,
    to: Option<&Tensor>,
    buffer: *const c_void,
    bytes: usize,
    order: c_int,
) -> c_int {
    // SAFETY: the header requires a tensor's lists to hold `rank` numbers, and its elements and any buffer to be valid
    // and otherwise unused during the call.
    enter(|| unsafe {
        let to = Checked::new(to)?;
        let from = to.packed(order, buffer, bytes)?;
        copy::<false>(context, to.distinct()?, &from)
    })
}
