//! A kernel's functions in C, and how the runtime calls them.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use granule::devices::{self, Error};
use granule_devices::raw::{Region, kernel_error};
use smallvec::{SmallVec, smallvec};

use super::describing;
use super::operands::{with_outlines, with_tensors};
use crate::status::{Data, Outcome, given};
use crate::tensor::Tensor;

type Operands = [Arc<Region>];

/// Runs a task on the host. It gets a tensor for each operand, a copy of the value that is aligned for any type, and the
/// number of cores that the task has. A code other than 0 fails the task, and is the status of whatever reports that.
pub type CpuFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        operands: *const Tensor,
        value: *const c_void,
        cores: c_int,
    ) -> c_int,
>;

/// How many times a device runs a kernel's function. That is rounded up to whole groups, so the function must ignore
/// indices beyond the size.
#[repr(C)]
pub struct Grid {
    /// The length along each axis. All start as 1. Put the longest first.
    pub size: [usize; 3],
    /// The size of a group, whose members share memory and barriers; 0 counts as 1. All start as 0, which leaves it open.
    pub group: [usize; 3],
}

/// Sets a task's `grid`. Its operands have only their shapes and element sizes.
pub type GridFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        operands: *const Tensor,
        value: *const c_void,
        grid: *mut Grid,
    ) -> c_int,
>;

/// Gives a task's count of operations, as it is submitted. Its operands have only their shapes and element sizes.
pub type FlopsFn =
    Option<unsafe extern "C" fn(data: *mut c_void, operands: *const Tensor, value: *const c_void) -> f64>;

/// Sets a task's `parameters`, as it is submitted. Its operands have only their shapes and element sizes.
pub type ParametersFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        operands: *const Tensor,
        value: *const c_void,
        parameters: *mut f64,
    ),
>;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(#[expect(dead_code, reason = "it is used as bytes")] [MaybeUninit<u8>; 64]);

/// Calls `op` with an aligned copy of a task's value, or with null if that has no bytes.
#[inline]
fn with_aligned<R>(value: &[u8], op: impl FnOnce(*const c_void) -> R) -> R {
    if value.is_empty() {
        return op(ptr::null());
    }
    let mut copy: SmallVec<[_; 2]> = smallvec![Aligned([MaybeUninit::uninit(); _]); value.len().div_ceil(64)];
    // SAFETY: the copy has room for the bytes.
    unsafe { ptr::copy_nonoverlapping(value.as_ptr(), copy.as_mut_ptr().cast(), value.len()) };
    op(copy.as_ptr().cast())
}

#[inline]
fn outcome_of(function: &str, code: c_int) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(kernel_error(format_args!("its {function} returned {code}"), code)) }
}

/// `run`, as a function of a task's operands, its value and its cores.
///
/// # Safety
///
/// `run` may be called with `data` on any thread, for as long as the result lasts.
pub(super) unsafe fn cpu_body(
    run: CpuFn,
    data: Data,
) -> Outcome<impl Fn(&Operands, &[u8], usize) -> Result<(), Error>> {
    let run = given(run, c"the function is null")?;
    Ok(move |regions: &Operands, value: &[u8], cores| {
        let run = |operands| {
            // SAFETY: by this function's contract. The task holds its operands.
            with_aligned(value, |value| unsafe { run(data.get(), operands, value, cores as c_int) })
        };
        outcome_of("function", with_tensors(regions, run))
    })
}

/// `set_grid`, as a function of a task's operands and its value.
///
/// # Safety
///
/// As `cpu_body`.
pub(super) unsafe fn grid_of(
    set_grid: GridFn,
    data: Data,
) -> Outcome<impl Fn(&Operands, &[u8]) -> Result<devices::Grid, Error> + Copy> {
    let set_grid = given(set_grid, c"the grid's function is null")?;
    Ok(move |regions: &Operands, value: &[u8]| {
        let mut grid = Grid { size: [1; 3], group: [0; 3] };
        let operands = regions.iter().map(|region| (region.layout().shape(), region.element_size()));
        let set = |operands| {
            // SAFETY: by this function's contract.
            with_aligned(value, |value| unsafe { set_grid(data.get(), operands, value, &mut grid) })
        };
        outcome_of("grid's function", describing(|| with_outlines(operands, set)))?;
        Ok(match grid.group {
            [0, 0, 0] => devices::Grid::new(grid.size),
            group => devices::Grid::grouped(grid.size, group.map(|len| len.max(1))),
        })
    })
}
