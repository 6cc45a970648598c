//! Tensors in the user's own buffers on a device.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use granule::tensor::Layout;
use granule_devices::raw::UserTensor;

use super::failed;
use super::handle::{self, Handle, is_read_only, unfit};
use super::runtime::{self, Runtime};
use crate::hosted::arguments::expect_unset;
use crate::status::{Outcome, enter, given};
use crate::tensor::{Checked, Tensor};

/// Describes strided data in a buffer of yours on any node. No two of its elements may overlap.
#[repr(C)]
pub struct NodeTensor {
    /// Whose memory the buffer is.
    pub node: c_int,
    /// A `cl_mem` or a `CUdeviceptr` in the node's context, or an address on the host.
    pub buffer: *mut c_void,
    /// The buffer's length.
    pub bytes: usize,
    /// How many elements of the buffer come before the one whose index is 0 on every axis.
    pub offset: usize,
    /// The bytes of one element: 1 to 1 MiB.
    pub element_size: usize,
    /// The number of axes: up to 8.
    pub rank: usize,
    /// The length of each axis.
    pub shape: *const i64,
    /// The step along each axis, in elements. It may be negative.
    pub strides: *const i64,
    /// Room for later releases' fields. It must be zero.
    pub reserved: [u64; 2],
}

/// # Safety
///
/// The tensor's lists are null or hold `rank` numbers.
unsafe fn checked(runtime: &Runtime, tensor: Option<&NodeTensor>) -> Outcome<UserTensor> {
    let &NodeTensor { node, buffer, bytes, offset, element_size, rank, shape, strides, reserved } =
        given(tensor, c"the tensor is null")?;
    expect_unset(&reserved)?;
    // SAFETY: the contract is the same.
    let lists = unsafe { Checked::new(Some(&Tensor { data: buffer, element_size, rank, shape, strides })) }?;
    let layout = Layout::new(lists.shape(), lists.strides()).and_then(|layout| layout.with_offset(offset));
    Ok(UserTensor { node: runtime.node(node)?, buffer, bytes, layout: layout.map_err(unfit)?, element_size })
}

/// Like `granule_handle_register`, for a tensor on any node. Your own commands on its elements must have ended. They
/// are up to date in the buffer after `granule_handle_fetch` to that node, and once the handle is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_register_on(
    runtime: Option<&'static Runtime>,
    tensor: Option<&NodeTensor>,
    mode: c_int,
    handle: Option<&mut MaybeUninit<*mut Handle>>,
) -> c_int {
    // SAFETY: the header requires the lists to hold `rank` numbers, and gives us the elements.
    handle::add(runtime, handle, true, |runtime, scope| unsafe {
        Ok(scope.register_buffer(checked(runtime, tensor)?, is_read_only(mode)?))
    })
}

/// Copies each element of `from` to the same index of `to`, after the commands that are on `queue` and before those that
/// you add later. One or both tensors are on a device, and `queue` is an in-order `cl_command_queue` or a `CUstream` of
/// that device. Both buffers must last until the queue has run the copy.
///
/// The call does not wait if the driver can copy the layouts as rectangles. Otherwise it waits for the queue and for
/// the copy, as it may too if both tensors are in one buffer. They may overlap there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_queue_copy(
    runtime: Option<&Runtime>,
    queue: *mut c_void,
    to: Option<&NodeTensor>,
    from: Option<&NodeTensor>,
) -> c_int {
    // SAFETY: the header requires the lists to hold `rank` numbers, and leaves the queue and the elements to the copy.
    enter(|| unsafe {
        let runtime = runtime::runtime(runtime)?;
        let (to, from) = (checked(runtime, to)?, checked(runtime, from)?);
        runtime.lock()?.scope.copy_on(queue, to, from).map_err(failed(c"the tensors cannot be copied"))
    })
}
