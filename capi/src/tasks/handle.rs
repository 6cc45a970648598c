//! Registering data, cutting it into tiles, and ending its handle.

use std::cell::{OnceCell, RefCell};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::MutexGuard;

use granule::devices::Error;
use granule::tensor::{Layout, Order};
use granule_devices::raw::{Mode, OpenScope, RawHandle};

use super::operands::{Lists, lengths};
use super::runtime::{self, Runtime, State};
use super::{failed, mode_of};
use crate::context::cleared;
use crate::status::{Failure, Outcome, enter, given};
use crate::tensor::{Checked, GRANULE_ORDER_C, GRANULE_ORDER_FORTRAN, Tensor};

/// A tensor that a runtime copies to the nodes that need it. It has up to 8 axes, and elements of 1 byte to 1 MiB.
// Its cells, and those in `raw`, are used only under the runtime's lock.
pub struct Handle {
    pub(super) runtime: &'static Runtime,
    /// Its grid of tiles and the tiles, while it is partitioned.
    tiles: RefCell<Option<(Layout, Vec<Handle>)>>,
    pub(super) raw: RawHandle<'static>,
    /// Whether the memory that it started with is the user's.
    is_borrowed: bool,
    /// The lists of its replica on the host, once that has been acquired. They never change.
    pub(super) host_lists: OnceCell<Lists>,
}

impl Handle {
    fn new(runtime: &'static Runtime, raw: RawHandle<'static>, is_borrowed: bool) -> Self {
        Self { runtime, tiles: RefCell::new(None), raw, is_borrowed, host_lists: OnceCell::new() }
    }

    /// Ends its partition and those of its tiles, and returns whether it had one.
    fn join(&self) -> bool {
        let Some((_, tiles)) = self.tiles.take() else { return false };
        tiles.iter().for_each(|tile| _ = tile.join());
        // SAFETY: these are its tiles, which are dropped next. The header forbids their use from here on.
        unsafe { self.raw.join(tiles.iter().map(|tile| &tile.raw)) };
        true
    }
}

/// A handle, with the right to use it.
pub(super) fn locked(handle: Option<&Handle>) -> Outcome<(&Handle, MutexGuard<'static, State>)> {
    let handle = given(handle, c"the handle is null")?;
    Ok((handle, handle.runtime.lock()?))
}

/// The body of each function that makes a handle. `register` checks the other arguments, and makes it.
pub(super) fn add(
    runtime: Option<&'static Runtime>,
    place: Option<&mut MaybeUninit<*mut Handle>>,
    is_borrowed: bool,
    register: impl FnOnce(&Runtime, &OpenScope) -> Outcome<Result<RawHandle<'static>, Error>>,
) -> c_int {
    enter(|| {
        let (place, runtime) = (cleared(place)?, runtime::runtime(runtime)?);
        let mut state = runtime.lock()?;
        let raw = register(runtime, &state.scope)?.map_err(failed(c"the data cannot be registered"))?;
        let handle = NonNull::from(Box::leak(Box::new(Handle::new(runtime, raw, is_borrowed))));
        state.handles.insert(handle);
        *place = handle.as_ptr();
        Ok(())
    })
}

/// Whether data that is registered in `mode` is read-only.
pub(super) fn is_read_only(mode: c_int) -> Outcome<bool> {
    match mode_of(mode)? {
        Mode::Write => Err(Failure::invalid(c"data is registered as GRANULE_READ or GRANULE_READ_WRITE")),
        mode => Ok(mode == Mode::Read),
    }
}

pub(super) fn unfit(error: granule::tensor::Error) -> Failure {
    Failure::refused(c"the tensor's layout is refused", error)
}

/// Registers a tensor in the host's memory. `mode` is `GRANULE_READ` or `GRANULE_READ_WRITE`, and is the most that
/// tasks may do. Until the handle is freed its elements are the runtime's, and `granule_handle_acquire` lends them.
/// No other handle may have any of them, unless both are read-only. The lists are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_register(
    runtime: Option<&'static Runtime>,
    tensor: Option<&Tensor>,
    mode: c_int,
    handle: Option<&mut MaybeUninit<*mut Handle>>,
) -> c_int {
    add(runtime, handle, true, |_, scope| {
        let is_read_only = is_read_only(mode)?;
        // SAFETY: the header requires a tensor's lists to hold `rank` numbers.
        let tensor = unsafe { Checked::new(tensor) }?;
        let layout = Layout::new(tensor.shape(), tensor.strides()).map_err(unfit)?;
        if !is_read_only {
            tensor.distinct()?;
        }
        let elements = (tensor.data.cast_const(), layout, tensor.element_size);
        // SAFETY: the header gives us the elements, and they are distinct if they may be written.
        Ok(unsafe { scope.register(elements, is_read_only) })
    })
}

/// Makes a handle that has no memory anywhere until it is first written. Its elements are then dense, in `order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_new(
    runtime: Option<&'static Runtime>,
    element_size: usize,
    rank: usize,
    shape: *const i64,
    order: c_int,
    handle: Option<&mut MaybeUninit<*mut Handle>>,
) -> c_int {
    add(runtime, handle, false, |_, scope| {
        let order = match order {
            GRANULE_ORDER_C => Order::C,
            GRANULE_ORDER_FORTRAN => Order::Fortran,
            _ => return Err(Failure::refused(c"the order is unknown", order)),
        };
        // SAFETY: the header requires the shape to hold `rank` numbers.
        let layout = Layout::dense(&unsafe { lengths(shape, rank) }?, order).map_err(unfit)?;
        Ok(scope.register_unwritten(layout, element_size))
    })
}

/// Frees a handle with its tiles, or ignores null. If its memory is yours, this waits for its tasks and writes its value
/// back. If that value comes from a task that failed, the status says so, and the handle is freed all the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_free(handle: *mut Handle) -> c_int {
    enter(|| {
        let Some(handle) = NonNull::new(handle) else { return Ok(()) };
        // SAFETY: the header requires the pointer to be null or a live handle.
        let mut state = unsafe { handle.as_ref() }.runtime.lock()?;
        if !state.handles.remove(&handle) {
            return Err(Failure::invalid(c"a tile cannot be freed; unpartition its parent"));
        }
        // SAFETY: `add` made the pointer from a box, and the header forbids its use from here on.
        let handle = unsafe { Box::from_raw(handle.as_ptr()) };
        handle.join();
        if handle.is_borrowed {
            handle.raw.unregister().map_err(failed(c"the data was not written back"))?;
        }
        Ok(())
    })
}

/// Cuts a handle into up to 2^24 tiles of the shape `tile`, which has a length for each axis. The last tile on an axis may be
/// smaller. The whole cannot be used until `granule_handle_unpartition`. Neither call waits, and both go through the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_partition(handle: Option<&Handle>, tile: *const i64) -> c_int {
    enter(|| {
        let (handle, _state) = locked(handle)?;
        // SAFETY: the header requires a length for each axis.
        let tile = unsafe { lengths(tile, handle.raw.shape().len()) }?;
        let (grid, tiles) = handle.raw.partition(&tile).map_err(failed(c"the data cannot be partitioned"))?;
        let tiles = tiles.into_iter().map(|tile| Handle::new(handle.runtime, tile, false)).collect();
        handle.tiles.replace(Some((grid, tiles)));
        Ok(())
    })
}

/// Finds the tile at `index`, which has a number for each axis. It is a handle that lasts until its parent is unpartitioned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_handle_tile(
    handle: Option<&Handle>,
    index: *const i64,
    tile: Option<&mut MaybeUninit<*mut Handle>>,
) -> c_int {
    enter(|| {
        let (place, (handle, _state)) = (cleared(tile)?, locked(handle)?);
        let tiles = handle.tiles.borrow();
        let (grid, tiles) = given(tiles.as_ref(), c"the data is not partitioned")?;
        // SAFETY: the header requires a number for each axis.
        let index = unsafe { lengths(index, grid.rank()) }?;
        let outside =
            || Failure::refused(c"there is no such tile", format_args!("{index:?} in {:?}", grid.shape()));
        *place = ptr::from_ref(&tiles[grid.position(&index).ok_or_else(outside)?]).cast_mut();
        Ok(())
    })
}

/// Ends a handle's tiles, and makes the whole usable again. Tiles that were never written hold zeros.
#[unsafe(no_mangle)]
pub extern "C" fn granule_handle_unpartition(handle: Option<&Handle>) -> c_int {
    enter(|| {
        let (handle, _state) = locked(handle)?;
        if handle.join() { Ok(()) } else { Err(Failure::invalid(c"the data is not partitioned")) }
    })
}
