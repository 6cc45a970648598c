//! Submitting tasks, and waiting for them.

use std::ffi::{c_int, c_void};
use std::ptr;

use granule::model::MAX_PARAMETERS;
use granule_devices::raw::{OpenScope, Request, kernel_error};
use smallvec::SmallVec;

use super::handle::Handle;
use super::kernel::Kernel;
use super::operands::with_outlines;
use super::runtime::{self, Runtime};
use super::{describing, failed};
use crate::hosted::arguments::list;
use crate::hosted::{last_error_text, work_of_task};
use crate::status::{Failure, Outcome, enter, given};

/// # Safety
///
/// As `granule_submit`.
#[inline]
unsafe fn submit(
    runtime: Option<&Runtime>,
    node: Option<c_int>,
    kernel: Option<&Kernel>,
    operands: *const *mut Handle,
    value: *const c_void,
) -> Outcome {
    let (runtime, kernel) = (runtime::runtime(runtime)?, given(kernel, c"the kernel is null")?);
    let node = node.map(|node| runtime.node(node)).transpose()?;
    // SAFETY: the header requires a pointer for each of the kernel's operands, and a value of its size. Its
    // bytes, which may be padding, are only ever copied.
    let (operands, bytes) = unsafe {
        let operands = list(operands, kernel.modes.len(), c"the operands are null")?;
        (operands, list(value.cast(), kernel.value_size, c"the value is null")?)
    };
    let mut handles = SmallVec::<[_; 8]>::new();
    for (number, handle) in operands.iter().enumerate() {
        // SAFETY: the header requires each pointer to be null or a live handle.
        let Some(handle) = unsafe { handle.as_ref() }.filter(|it| ptr::eq(it.runtime, runtime)) else {
            let operand = format_args!("operand {number}");
            return Err(Failure::refused(c"a handle is null or is another runtime's", operand));
        };
        handles.push(&handle.raw);
    }
    let mut quantities = [0.0; 1 + MAX_PARAMETERS];
    let count = kernel.parameters.map_or(0, |(.., count)| count);
    if kernel.flops.is_some() || count > 0 {
        let [flops, parameters @ ..] = &mut quantities;
        let operands = handles.iter().map(|handle| (handle.shape(), handle.element_size()));
        // SAFETY: the header's contract. There is room for any count of parameters.
        let ask = |operands| unsafe {
            *flops = kernel.flops.map_or(0.0, |(flops, data)| flops(data.get(), operands, value));
            kernel
                .parameters
                .inspect(|(set, data, _)| set(data.get(), operands, value, parameters.as_mut_ptr()));
        };
        describing(|| with_outlines(operands, ask));
    }
    let quantities = &quantities[..=count];
    let work = &|arch, implementation| {
        let task = (&handles[..], quantities[0], &quantities[1..]);
        work_of_task((runtime.context, kernel.raw.name()), task, arch, implementation)
            .map_err(|failure| kernel_error(last_error_text(), failure.status()))
    };
    let request = Request {
        kernel: &kernel.raw,
        handles: &handles,
        modes: &kernel.modes,
        value: bytes,
        quantities,
        work,
        node,
    };
    // SAFETY: the handles are this runtime's, and the header makes the user answer for what the kernel's code does.
    runtime.with_pool_current(|scope| unsafe { scope.submit(&request) })?.map_err(failed(c"cannot submit"))
}

/// Submits a task, to run wherever it should end soonest. `operands` has a handle for each of the kernel's, and `value`
/// is copied; either may be null if the kernel has none. The task starts after the earlier tasks that write its
/// operands, or read those that it writes. While too many tasks are pending, this runs some or waits.
///
/// A task is refused if no node can run it, or if an operand is partitioned, acquired, or not usable in its mode. Its
/// own failure comes later, from `granule_wait` or from using what it wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_submit(
    runtime: Option<&Runtime>,
    kernel: Option<&Kernel>,
    operands: *const *mut Handle,
    value: *const c_void,
) -> c_int {
    // SAFETY: the contract is the same.
    enter(|| unsafe { submit(runtime, None, kernel, operands, value) })
}

/// Like `granule_submit`, for a task that must run on `node`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_submit_on(
    runtime: Option<&Runtime>,
    node: c_int,
    kernel: Option<&Kernel>,
    operands: *const *mut Handle,
    value: *const c_void,
) -> c_int {
    // SAFETY: the contract is the same.
    enter(|| unsafe { submit(runtime, Some(node), kernel, operands, value) })
}

/// Waits for every task that has been submitted, running CPU tasks meanwhile. It gives the first failure since the last
/// call. What a failed task would have written stays failed until it is written anew; other data can be used as before.
#[unsafe(no_mangle)]
pub extern "C" fn granule_wait(runtime: Option<&Runtime>) -> c_int {
    enter(|| {
        runtime::runtime(runtime)?
            .with_pool_current(OpenScope::wait)?
            .map_err(failed(c"not all tasks succeeded"))
    })
}
