//! The default context, the current one, and the sites that run on whichever is current.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use granule_core::raw::PoolLocator;
use granule_platform_std::fork::{self, ForkMutex, Rank};

use super::arguments::outcome;
use super::{Config, lifecycle, locator};
use crate::context::{self, Context, Site, cleared};
use crate::join::CallFn;
use crate::status::{self, Outcome, enter, given};

static DEFAULT: OnceLock<&'static Context> = OnceLock::new();

pub(super) fn is_default(context: &Context) -> bool {
    DEFAULT.get().is_some_and(|&default| ptr::eq(default, context))
}

#[cold]
fn start_default() -> Outcome<&'static Context> {
    // Its threads are never joined, so their code must stay.
    granule_runtime::global::stay_loaded();
    fork::initialise(|| match DEFAULT.get() {
        Some(&default) => Ok(default),
        // SAFETY: `granule_context_free` refuses this context, so it lasts for ever.
        None => lifecycle::start(Config::new()).map(|new| *DEFAULT.get_or_init(|| unsafe { new.as_ref() })),
    })
}

#[inline]
fn current() -> Outcome<&'static Context> {
    // SAFETY: a pool's data is null or its context, which the header keeps alive while a call is inside it.
    let entered =
        granule_runtime::with_entered(|it| unsafe { it.pool().user_data().cast::<Context>().as_ref() });
    entered.or_else(|| DEFAULT.get().copied()).map_or_else(start_default, Ok)
}

/// The context that a call at `site` runs on.
#[inline]
pub(crate) fn context_of(site: &Site) -> Outcome<&'static Context> {
    site.context.map_or_else(current, Ok)
}

/// Gives the context whose callback this thread is in, or else the default one. That starts when it is first needed,
/// with the default settings, and lasts until the process ends. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_current(context: Option<&mut MaybeUninit<*mut Context>>) -> c_int {
    enter(|| {
        let place = cleared(context)?;
        *place = ptr::from_ref(current()?).cast_mut();
        Ok(())
    })
}

/// Calls `run` on this thread, as a callback of `context`. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_context_run(
    context: Option<&'static Context>,
    run: CallFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let (context, run) = (context::context(context)?, given(run, c"the function is null")?);
        // SAFETY: the header's contract.
        outcome(locator(context).with_context(|_| unsafe { run(data) }))
    })
}

/// Makes a site that belongs to no context: each call at it runs on `granule_context_current`. It is never freed, so make
/// it once and keep it in a static variable. A `name` that was given before gets a suffix, from ` #2` on.
/// Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_site_new(
    name: *const c_char,
    site: Option<&mut MaybeUninit<*mut Site>>,
) -> c_int {
    /// The sites by the name that was given. Listing them also shows leak checkers that they are in use.
    static SITES: OnceLock<ForkMutex<BTreeMap<String, Vec<&'static Site>>>> = OnceLock::new();
    enter(|| {
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let (place, name) = (cleared(site)?, unsafe { status::name(name) }?);
        let mut sites = fork::get_or_init(&SITES, || ForkMutex::new(Rank::Inner, BTreeMap::new())).lock();
        let namesakes = sites.entry(name.into()).or_default();
        let name =
            if namesakes.is_empty() { name.into() } else { format!("{name} #{}", namesakes.len() + 1) };
        let site = &*Box::leak(Box::new(Site::new(None, name.leak())));
        namesakes.push(site);
        *place = ptr::from_ref(site).cast_mut();
        Ok(())
    })
}
