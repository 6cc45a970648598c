//! Making a kernel, and adding to it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use granule::devices::Backend;
use granule::model::MAX_PARAMETERS;
use granule_devices::raw::{Mode, RawKernel};

use super::callbacks::{CpuFn, FlopsFn, GridFn, ParametersFn, cpu_body, grid_of};
use super::mode_of;
use crate::context::cleared;
use crate::hosted::arguments::list;
use crate::hosted::{GRANULE_CUDA, GRANULE_OPENCL, plain_kind};
use crate::status::{self, Data, Failure, Outcome, enter, given};
use crate::tensor::Tensor;

/// The most operands that a kernel may have.
pub const GRANULE_MAX_OPERANDS: usize = 64;
/// The most bytes in a kernel's value. A device may allow fewer.
pub const GRANULE_MAX_VALUE_SIZE: usize = 4096;

/// An operation on some handles and one value, with any number of implementations that all give the same result. It
/// belongs to no runtime. It may be submitted by several threads at once, but not while it is changed. Not freestanding.
pub struct Kernel {
    pub(super) raw: RawKernel,
    pub(super) modes: Vec<Mode>,
    pub(super) value_size: usize,
    pub(super) flops: Option<(unsafe extern "C" fn(*mut c_void, *const Tensor, *const c_void) -> f64, Data)>,
    /// The function that gives a task's parameters, and their count.
    pub(super) parameters:
        Option<(unsafe extern "C" fn(*mut c_void, *const Tensor, *const c_void, *mut f64), Data, usize)>,
}

/// # Safety
///
/// `text` is null, or a C string that lasts for `'a`.
unsafe fn text<'a>(text: *const c_char, cause: &'static CStr) -> Outcome<&'a str> {
    // SAFETY: `text` is not null here, so by this function's contract it is a C string that lasts for `'a`.
    given((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().ok()).flatten(), cause)
}

fn device_backends(backends: c_int) -> Outcome<impl Iterator<Item = Backend>> {
    if backends == 0 || backends & !(GRANULE_OPENCL | GRANULE_CUDA) != 0 {
        return Err(Failure::refused(c"the backends must be GRANULE_OPENCL, GRANULE_CUDA or both", backends));
    }
    let all = [(GRANULE_OPENCL, Backend::OpenCl), (GRANULE_CUDA, Backend::Cuda)];
    Ok(all.into_iter().filter(move |(bit, _)| backends & bit != 0).map(|(_, backend)| backend))
}

fn change(kernel: Option<&mut Kernel>, change: impl FnOnce(&mut Kernel) -> Outcome) -> c_int {
    enter(|| change(given(kernel, c"the kernel is null")?))
}

/// Makes a kernel with no implementation yet. Its `name` is also that of its model. `modes` has the access mode of each
/// of its `operands`, and each task has a value of `value_size` bytes. Either count may be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_new(
    name: *const c_char,
    operands: usize,
    modes: *const c_int,
    value_size: usize,
    kernel: Option<&mut MaybeUninit<*mut Kernel>>,
) -> c_int {
    enter(|| {
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let (place, name) = (cleared(kernel)?, unsafe { status::name(name) }?);
        if operands > GRANULE_MAX_OPERANDS {
            return Err(Failure::refused(c"the operands are over GRANULE_MAX_OPERANDS", operands));
        }
        if value_size > GRANULE_MAX_VALUE_SIZE {
            return Err(Failure::refused(c"the value's size is over GRANULE_MAX_VALUE_SIZE", value_size));
        }
        // SAFETY: the header requires a mode for each operand.
        let modes = unsafe { list(modes, operands, c"the modes are null") }?;
        let modes = modes.iter().copied().map(mode_of).collect::<Outcome<_>>()?;
        *place = Box::into_raw(Box::new(Kernel {
            raw: RawKernel::new(name),
            modes,
            value_size,
            flops: None,
            parameters: None,
        }));
        Ok(())
    })
}

/// Frees a kernel, or ignores null. Like changing it, this does not affect the tasks that have been submitted. The
/// `data` of its functions must last until those have ended.
#[unsafe(no_mangle)]
pub extern "C" fn granule_kernel_free(kernel: Option<Box<Kernel>>) {
    drop(kernel);
}

/// # Safety
///
/// As `granule_kernel_add_cpu`.
unsafe fn add_cpu(
    kernel: &mut Kernel,
    name: *const c_char,
    run: CpuFn,
    data: Data,
    is_parallel: bool,
) -> Outcome {
    // SAFETY: the header requires text to be null or a C string that lasts for the call.
    let name = unsafe { status::name(name) }?;
    // SAFETY: the header's contract.
    kernel.raw.add_cpu(is_parallel, unsafe { cpu_body(run, data) }?);
    kernel.raw.name_last(name);
    Ok(())
}

/// Adds an implementation called `name` that runs on the context's threads, and may use loops there. It may run inside
/// any call to the runtime, so it must not wait for the thread that submits, or for another task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_add_cpu(
    kernel: Option<&mut Kernel>,
    name: *const c_char,
    run: CpuFn,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the contract is the same.
    change(kernel, |kernel| unsafe { add_cpu(kernel, name, run, Data(data), false) })
}

/// Like `granule_kernel_add_cpu`, for a function that starts as many threads as its task has cores, of its own or of a
/// library. No other task runs on those cores meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_add_cpu_parallel(
    kernel: Option<&mut Kernel>,
    name: *const c_char,
    run: CpuFn,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the contract is the same.
    change(kernel, |kernel| unsafe { add_cpu(kernel, name, run, Data(data), true) })
}

/// Adds the kernel `function` of `source` as an implementation of that name, for `GRANULE_OPENCL`, `GRANULE_CUDA` or
/// both. Each device compiles it when it first needs it. Its parameters are a pointer and a `granule_layout` for each
/// operand, then the value unless that has no size. It must use only its operands' elements, each in its mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_add_source(
    kernel: Option<&mut Kernel>,
    backends: c_int,
    source: *const c_char,
    function: *const c_char,
    grid: GridFn,
    data: *mut c_void,
) -> c_int {
    change(kernel, |kernel| {
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let (source, function) =
            unsafe { (text(source, c"the source is null or is not UTF-8")?, status::name(function)?) };
        // SAFETY: the header's contract.
        let grid = unsafe { grid_of(grid, Data(data)) }?;
        for backend in device_backends(backends)? {
            // SAFETY: the header makes the user answer for the code.
            unsafe { kernel.raw.add_source(backend, source, function, grid) };
            kernel.raw.name_last(function);
        }
        Ok(())
    })
}

/// Gives all the kernel's device code a header to `#include` as `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_add_header(
    kernel: Option<&mut Kernel>,
    name: *const c_char,
    header: *const c_char,
) -> c_int {
    // SAFETY: the header requires text to be null or a C string, and makes the user answer for the code.
    change(kernel, |kernel| unsafe {
        kernel.raw.add_header(status::name(name)?, text(header, c"the header is null or is not UTF-8")?);
        Ok(())
    })
}

/// Adds an option, such as `-DSIDE=16`, for the compilers of `GRANULE_OPENCL`, `GRANULE_CUDA` or both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_kernel_add_option(
    kernel: Option<&mut Kernel>,
    backends: c_int,
    option: *const c_char,
) -> c_int {
    // SAFETY: the header requires text to be null or a C string, and makes the user answer for the code.
    change(kernel, |kernel| unsafe {
        let option = text(option, c"the option is null or is not UTF-8")?;
        device_backends(backends)?.for_each(|backend| kernel.raw.add_option(backend, option));
        Ok(())
    })
}

/// Has `flops` count each task's operations. Without that, tasks with the same shapes are taken to cost the same, and
/// other shapes are predicted from their bytes.
#[unsafe(no_mangle)]
pub extern "C" fn granule_kernel_set_flops(
    kernel: Option<&mut Kernel>,
    flops: FlopsFn,
    data: *mut c_void,
) -> c_int {
    change(kernel, |kernel| {
        kernel.flops = Some((given(flops, c"the function is null")?, Data(data)));
        Ok(())
    })
}

/// Has `parameters` give each task so many, from 1 to `GRANULE_MAX_PARAMETERS`. A multiple regression or a cost function
/// that is defined under the kernel's name predicts from them.
#[unsafe(no_mangle)]
pub extern "C" fn granule_kernel_set_parameters(
    kernel: Option<&mut Kernel>,
    count: usize,
    parameters: ParametersFn,
    data: *mut c_void,
) -> c_int {
    change(kernel, |kernel| {
        if !(1..=MAX_PARAMETERS).contains(&count) {
            return Err(Failure::refused(c"a task has 1 to 8 parameters", count));
        }
        kernel.parameters = Some((given(parameters, c"the function is null")?, Data(data), count));
        Ok(())
    })
}

/// Chooses the kind of the kernel's model, as `granule_model_get` does: `GRANULE_MODEL_HISTORY` by default. It counts only
/// if the context has no model of that name yet.
#[unsafe(no_mangle)]
pub extern "C" fn granule_kernel_set_model_kind(kernel: Option<&mut Kernel>, kind: c_int) -> c_int {
    change(kernel, |kernel| plain_kind(kind).map(|kind| kernel.raw.set_model_kind(kind)))
}
