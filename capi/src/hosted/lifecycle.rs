//! Making and freeing a context.

use std::ffi::c_int;
use std::mem::{self, MaybeUninit};
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use granule::ThreadPoolBuilder;
use granule::model::FileError;
use granule_core::raw::RawPool;
use granule_runtime::AsRawPool;

use super::{Config, Named, State, current};
use crate::context::{self, Context, cleared};
use crate::status::{Failure, GRANULE_FILE_ERROR, Outcome, enter};

/// What C programs expect of a thread on Linux, and of their main thread on macOS. Rust's default is a quarter.
const STACK_BYTES: usize = 8 << 20;

/// Starts a context with `config`, or with the defaults if that is null. If the system refuses some threads, the
/// context makes do with fewer. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_new(
    config: Option<&Config>,
    context: Option<&mut MaybeUninit<*mut Context>>,
) -> c_int {
    enter(|| {
        let place = cleared(context)?;
        *place = start(config.cloned().unwrap_or_else(Config::new))?.as_ptr();
        Ok(())
    })
}

/// A new context, from a box.
pub(super) fn start(config: Config) -> Outcome<NonNull<Context>> {
    let builder = ThreadPoolBuilder::new().num_threads(config.threads);
    let mut builder = granule::raw::default_stack_size(builder, STACK_BYTES);
    if let Some(folder) = &config.model_dir {
        builder = builder.model_dir(folder);
    }
    let threads = builder.build().map_err(|error| Failure::refused(c"the pool cannot start", error))?;
    // SAFETY: the view points into the pool's storage, which is on the heap and so does not move with `threads`.
    // The context owns both, and the view is used only through the context, during a call that the header forbids
    // to overlap `granule_context_free`.
    let pool = unsafe { mem::transmute::<RawPool<'_>, RawPool<'static>>(threads.pool()) };
    if config.profiling {
        threads.profiler().resume();
    }
    let state = State { config, threads, sites: Named::new(), models: Named::new(), runtimes: 0.into() };
    state.log(format_args!("context started with {} threads", state.threads.current_num_threads()));
    let context = NonNull::from(Box::leak(Box::new(Context { pool, state })));
    pool.set_user_data(context.as_ptr().cast());
    Ok(context)
}

/// Joins the context's threads, saves to its model folder, and frees it with its sites; or ignores null. No other
/// call on it may be running, and it is refused until its runtimes have been freed. If saving fails, the context is freed all the same, and the status is
/// `GRANULE_FILE_ERROR`. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_context_free(context: *mut Context) -> c_int {
    enter(|| {
        // SAFETY: the header requires the pointer to be null or a live context.
        let Some(live) = (unsafe { context.as_ref() }) else { return Ok(()) };
        if current::is_default(live) {
            return Err(Failure::invalid(c"the default context cannot be freed"));
        }
        if live.pool.is_current() {
            return Err(Failure::invalid(c"a context cannot be freed from its own callback"));
        }
        if live.state.runtimes.load(Ordering::Relaxed) > 0 {
            return Err(Failure::invalid(c"the context has a runtime, which must be freed first"));
        }
        live.state.log(format_args!("context ended"));
        // SAFETY: `granule_context_new` made the pointer from a box. The header forbids other calls from here on, and
        // the check above shows that this thread is not inside one.
        let context = unsafe { Box::from_raw(context) };
        granule::raw::close(context.state.threads).map_err(cannot_save)
    })
}

/// Saves what the context has learned to its model folder, if it has one. There is nothing to wait for, as every
/// call has ended by the time it returns. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_sync(context: Option<&Context>) -> c_int {
    enter(|| context::context(context)?.state.threads.save().map_err(cannot_save))
}

fn cannot_save(error: FileError) -> Failure {
    Failure::new(GRANULE_FILE_ERROR, c"cannot save", Some(&error))
}
