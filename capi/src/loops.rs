//! The plain loop and the ordered reduction.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::slice;

use crate::backend;
use crate::context::Site;
use crate::driver::{self, Bytes, Code, OutOfMemory, Reducer};
use crate::status::{Data, Failure, GRANULE_OUT_OF_MEMORY, enter, given};

/// Runs the items from `start` up to `end`, of which there is at least one.
pub type RangeFn = Option<unsafe extern "C" fn(data: *mut c_void, start: usize, end: usize) -> c_int>;

/// Calls `body` on ranges that cover the items from 0 up to `length` once, on as many threads as pays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_for(
    site: Option<&'static Site>,
    length: usize,
    body: RangeFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let (site, body, data) =
            (given(site, cause!("the site is null"))?, given(body, cause!("the body is null"))?, Data(data));
        let context = backend::context_of(site)?;
        context.state.trace(site, length, "a loop");
        // SAFETY: the header's contract.
        let body = move |range: Range<usize>| unsafe { body(data.get(), range.start, range.end) };
        site.outcome(driver::for_ranges(backend::locator(context), &site.inner, length, body))
    })
}

/// Adds the items from `start` up to `end` to `accumulator`. They follow those that it already holds.
pub type FoldFn = Option<
    unsafe extern "C" fn(data: *mut c_void, accumulator: *mut c_void, start: usize, end: usize) -> c_int,
>;

/// Adds `right` to `left`, whose items come just before its own.
pub type MergeFn =
    Option<unsafe extern "C" fn(data: *mut c_void, left: *mut c_void, right: *const c_void) -> c_int>;

struct Callbacks {
    fold: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize) -> c_int,
    merge: unsafe extern "C" fn(*mut c_void, *mut c_void, *const c_void) -> c_int,
    data: Data,
}

impl Reducer for Callbacks {
    #[inline]
    fn fold(&self, accumulator: &mut Bytes, range: Range<usize>) -> Code {
        // SAFETY: the header's contract.
        unsafe { (self.fold)(self.data.get(), accumulator.as_mut_ptr().cast(), range.start, range.end) }
    }

    fn merge(&self, left: &mut Bytes, right: &Bytes) -> Code {
        // SAFETY: the header's contract.
        unsafe { (self.merge)(self.data.get(), left.as_mut_ptr().cast(), right.as_ptr().cast()) }
    }
}

/// Reduces the items from 0 up to `length` in index order, so the operation must be associative but need not
/// commute. `value` holds `size` bytes: the identity on entry, the result on success, and either or a partial
/// result on failure. Callbacks must not reach those bytes but through their accumulators.
///
/// Accumulators start as copies of the identity, are moved and dropped as plain bytes, and are aligned for any
/// type of their size, up to 64 bytes. Their grouping varies between calls unless the context is reproducible.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_reduce(
    site: Option<&'static Site>,
    length: usize,
    value: *mut c_void,
    size: usize,
    fold: FoldFn,
    merge: MergeFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let site = given(site, cause!("the site is null"))?;
        let (fold, merge) =
            (given(fold, cause!("the fold is null"))?, given(merge, cause!("the merge is null"))?);
        if value.is_null() || size == 0 || isize::try_from(size).is_err() {
            return Err(Failure::invalid(cause!("the value is null, or its size is 0 or over PTRDIFF_MAX")));
        }
        // SAFETY: the header's contract, and the checks above.
        let value = unsafe { slice::from_raw_parts_mut(value.cast(), size) };
        let (context, reducer) = (backend::context_of(site)?, Callbacks { fold, merge, data: Data(data) });
        let (locator, pool) = (backend::locator(context), &context.pool);
        context.state.trace(site, length, "a reduction");
        site.outcome(if context.state.is_reproducible() {
            driver::reduce_reproducibly(locator, &site.inner, length, value, &reducer).map_err(
                |OutOfMemory| {
                    Failure::new(GRANULE_OUT_OF_MEMORY, cause!("no memory for the accumulators"), None)
                },
            )?
        } else {
            driver::reduce(locator, pool, &site.inner, length, value, &reducer)
        })
    })
}
