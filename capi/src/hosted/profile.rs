//! A context's profile.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;

use crate::context::{self, Context, cleared};
use crate::status::{Failure, enter};

/// A report as a table for people.
pub const GRANULE_REPORT_TEXT: c_int = 0;
/// A report as JSON.
pub const GRANULE_REPORT_JSON: c_int = 1;

/// Switches the profile off, and keeps what it holds. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_pause_profiling(context: Option<&Context>) -> c_int {
    enter(|| context::context(context).map(|context| context.state.threads.profiler().pause()))
}

/// Switches the profile on, whatever the config said, and adds to what it holds. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_resume_profiling(context: Option<&Context>) -> c_int {
    enter(|| context::context(context).map(|context| context.state.threads.profiler().resume()))
}

/// Forgets what the profile holds. It stays on or off. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_reset_profile(context: Option<&Context>) -> c_int {
    enter(|| context::context(context).map(|context| context.state.threads.profiler().reset()))
}

/// Describes the profile so far, by site and by worker. Free the text with `granule_report_free`.
/// Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_report(
    context: Option<&Context>,
    format: c_int,
    report: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    enter(|| {
        let (place, profiler) = (cleared(report)?, context::context(context)?.state.threads.profiler());
        let text = match format {
            GRANULE_REPORT_TEXT => profiler.report().to_string(),
            GRANULE_REPORT_JSON => profiler.report().to_json(),
            _ => return Err(Failure::refused(c"the format is unknown", format)),
        };
        *place = CString::new(text).expect("sites are named by C strings").into_raw();
        Ok(())
    })
}

/// Frees a report, which must not have been changed; or ignores null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_report_free(report: *mut c_char) {
    if !report.is_null() {
        // SAFETY: the header requires an unchanged report of a context or a model, which came from `into_raw`.
        drop(unsafe { CString::from_raw(report) });
    }
}
