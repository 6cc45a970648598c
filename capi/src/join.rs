//! Two calls that may run at once.

use std::ffi::{c_int, c_void};

use granule_core::raw;

use crate::backend;
use crate::context::Site;
use crate::status::{Data, enter, given};

/// Does one piece of work.
pub type CallFn = Option<unsafe extern "C" fn(data: *mut c_void) -> c_int>;

/// Calls `first` and `second`, on two threads if that pays. It suits recursions, however fine. Both are always called,
/// and if both return codes, the status is the first's. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_join(
    site: Option<&'static Site>,
    first: CallFn,
    first_data: *mut c_void,
    second: CallFn,
    second_data: *mut c_void,
) -> c_int {
    enter(|| {
        let site = given(site, cause!("the site is null"))?;
        let (first, second) = given(first.zip(second), cause!("a function is null"))?;
        let (context, first_data, second_data) =
            (backend::context_of(site)?, Data(first_data), Data(second_data));
        // SAFETY: the header's contract.
        let (first, second) = unsafe { (move || first(first_data.get()), move || second(second_data.get())) };
        let (first, second) = raw::join(site.inner.call(backend::locator(context)), first, second);
        site.outcome(if first == 0 { second } else { first })
    })
}
