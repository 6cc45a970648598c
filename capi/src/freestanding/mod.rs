//! The back end for firmware: a context lives in the caller's storage, and cores enter it by themselves.

#[cfg(feature = "critical-section")]
mod critical;
mod flash;
mod lifecycle;
mod model;
mod platform;
mod storage;

use core::ffi::{CStr, c_char};
use core::fmt::{self, Display};
use core::mem::MaybeUninit;

use granule_core::raw::RawPool;
use portable_atomic::{AtomicPtr, Ordering};
use spin::mutex::SpinMutex;

pub(crate) use self::model::ModelState;
use self::platform::Cores;
use crate::context::{Context, Site};
use crate::model::Model;
use crate::status::{Failure, GRANULE_OUT_OF_MEMORY, Outcome};

pub(crate) struct State {
    cores: &'static Cores,
    sites: SpinMutex<Sites>,
    last_model: SpinMutex<Option<&'static Model>>,
    /// It is locked for the whole of each load and save.
    has_loaded: SpinMutex<bool>,
}

struct Sites {
    last: Option<&'static Entry>,
    room: &'static mut [MaybeUninit<Entry>],
}

struct Entry {
    site: Site,
    previous: Option<&'static Entry>,
}

impl State {
    pub(crate) fn is_reproducible(&self) -> bool {
        false
    }

    pub(crate) fn log(&self, _: fmt::Arguments<'_>) {}

    pub(crate) fn trace(&self, _: &Site, _: usize, _: impl Display) {}
}

pub(crate) fn site(context: &'static Context, name: &'static str) -> Outcome<&'static Site> {
    let mut sites = context.state.cores.lock(&context.state.sites)?;
    let previous = sites.last;
    let mut known = core::iter::successors(previous, |entry| entry.previous);
    if let Some(entry) = known.find(|entry| entry.site.name.bytes().eq(name.bytes())) {
        return Ok(&entry.site);
    }
    let Some(place) = sites.room.split_off_first_mut() else {
        return Err(Failure::new(
            GRANULE_OUT_OF_MEMORY,
            cause!("the context has no room for another site"),
            None,
        ));
    };
    Ok(&sites.last.insert(place.write(Entry { site: Site::new(context, name), previous })).site)
}

/// Every site has a context.
pub(crate) type SiteContext = &'static Context;

pub(crate) fn context_of(site: &Site) -> Outcome<&'static Context> {
    Ok(site.context)
}

pub(crate) type Locator = &'static RawPool<'static>;

pub(crate) fn locator(context: &'static Context) -> Locator {
    &context.pool
}

// Relaxed: the texts are constants.
static LAST_ERROR: AtomicPtr<c_char> = AtomicPtr::new(c"".as_ptr().cast_mut());

pub(crate) fn last_error() -> *const c_char {
    LAST_ERROR.load(Ordering::Relaxed)
}

pub(crate) fn record_error(cause: &'static CStr, _: Option<&dyn Display>) {
    LAST_ERROR.store(cause.as_ptr().cast_mut(), Ordering::Relaxed);
}

#[inline]
pub(crate) fn without_panic(entry: impl FnOnce() -> Outcome) -> Outcome {
    entry()
}

/// Arguments are checked, so only a fault of ours comes here. Nothing can unwind; a debugger finds the core.
#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    record_error(cause!("internal error"), None);
    loop {
        core::hint::spin_loop();
    }
}
