//! Moving a handle's data, and using it on the host.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;

use granule::devices::ReplicaState;
use granule_devices::raw::Mode;

use super::handle::{Handle, locked};
use super::operands::Lists;
use super::{failed, mode_of};
use crate::status::{Failure, Outcome, enter, place};
use crate::tensor::{self, Checked, Tensor};

/// Has the data copied to `node` once the earlier tasks have written it, and returns at once.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_prefetch(handle: Option<&Handle>, node: c_int) -> c_int {
    enter(|| {
        let (handle, _state) = locked(handle)?;
        handle.raw.prefetch(handle.runtime.node(node)?).map_err(failed(c"the data cannot be fetched"))
    })
}

/// Like `granule_handle_prefetch`, but it waits, and also fails if the data's task or the copy does.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_fetch(handle: Option<&Handle>, node: c_int) -> c_int {
    enter(|| {
        let (handle, _state) = locked(handle)?;
        handle.raw.fetch(handle.runtime.node(node)?).map_err(failed(c"the data cannot be fetched"))
    })
}

/// Tells whether `node` has the data's value at this moment, whatever tasks are still to run.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_is_on(
    handle: Option<&Handle>,
    node: c_int,
    is_on: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    enter(|| {
        let (place, (handle, _state)) = (place(is_on)?, locked(handle)?);
        place.write(handle.raw.state(handle.runtime.node(node)?) != ReplicaState::Invalid);
        Ok(())
    })
}

fn acquire(handle: &Handle, mode: Mode) -> Outcome<Tensor> {
    let region = handle.raw.acquire(mode).map_err(failed(c"the data cannot be acquired"))?;
    Ok(handle.host_lists.get_or_init(|| Lists::of(&region)).tensor(&region))
}

/// Waits until a task could use the data in `mode` on the host, and describes it there. For data that was registered on
/// the host, that is your own memory. Tasks that would conflict are refused until `granule_handle_release`.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_acquire(
    handle: Option<&Handle>,
    mode: c_int,
    tensor: Option<&mut MaybeUninit<Tensor>>,
) -> c_int {
    enter(|| {
        let (place, (handle, _state)) = (place(tensor)?, locked(handle)?);
        place.write(acquire(handle, mode_of(mode)?)?);
        Ok(())
    })
}

/// Undoes one `granule_handle_acquire`. Freeing a handle, or unpartitioning a tile's parent, undoes them all.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_release(handle: Option<&Handle>) -> c_int {
    enter(|| {
        let (handle, _state) = locked(handle)?;
        // SAFETY: only the user acquires between calls, and the header forbids using the elements from here on.
        if unsafe { handle.raw.release() } {
            Ok(())
        } else {
            Err(Failure::invalid(c"the data is not acquired"))
        }
    })
}

/// Copies between a handle and a packed buffer: from the handle if `mode` is `Read`.
///
/// # Safety
///
/// The buffer has so many bytes, which are ours during the call.
unsafe fn copy_packed(
    handle: Option<&Handle>,
    mode: Mode,
    buffer: *const c_void,
    bytes: usize,
    order: c_int,
) -> Outcome {
    let (handle, _state) = locked(handle)?;
    // The buffer is checked first, as acquiring for writing discards the value.
    let lists = Lists::of_shape(handle.raw.shape());
    let outline = Tensor {
        data: NonNull::dangling().as_ptr(),
        ..lists.outline(handle.raw.shape().len(), handle.raw.element_size())
    };
    // SAFETY: both tensors point to whole lists. The handle's elements are acquired, and distinct if they may be written.
    unsafe {
        let packed = Checked::new(Some(&outline))?.packed(order, buffer, bytes)?;
        let (acquired, context) = (acquire(handle, mode)?, Some(handle.runtime.context));
        let outcome = Checked::new(Some(&acquired)).and_then(|acquired| match mode {
            Mode::Read => tensor::copy::<true>(context, &packed, &acquired),
            // The old value is gone, so a buffer that overlaps the handle's memory cannot be refused any more.
            _ => tensor::copy::<false>(context, &acquired, &packed).or_else(|_| {
                let apart = slice::from_raw_parts(buffer.cast::<MaybeUninit<u8>>(), bytes).to_vec();
                tensor::copy::<false>(
                    context,
                    &acquired,
                    &packed.packed(order, apart.as_ptr().cast(), bytes)?,
                )
            }),
        });
        handle.raw.release();
        outcome
    }
}

/// Copies the elements, in `order`, to a `buffer` of exactly their `bytes`, from whichever node has them. It waits for
/// the tasks that write them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_pack(
    handle: Option<&Handle>,
    buffer: *mut c_void,
    bytes: usize,
    order: c_int,
) -> c_int {
    // SAFETY: the header requires the buffer to be valid, and otherwise unused during the call.
    enter(|| unsafe { copy_packed(handle, Mode::Read, buffer, bytes, order) })
}

/// Replaces the elements, in `order`, from a `buffer` of exactly their `bytes`. It waits for the tasks that use the old
/// value, and the new one then goes to whichever node needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_unpack(
    handle: Option<&Handle>,
    buffer: *const c_void,
    bytes: usize,
    order: c_int,
) -> c_int {
    // SAFETY: the header requires the buffer to be valid, and otherwise unused during the call.
    enter(|| unsafe { copy_packed(handle, Mode::Write, buffer, bytes, order) })
}
