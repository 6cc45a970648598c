//! Contexts and their sites.
//!
//! # What `'static` means here
//!
//! C cannot name lifetimes, and the scheduler wants a site's name to be `'static`. So in this crate `'static` stands
//! for "as long as the context". No such reference is followed after that, because there are only two ways to follow
//! one:
//!
//! - A call from C. The header forbids any call on a context, or on its sites, to overlap or follow its end.
//! - The pool's saving of its costs, which reads the sites' names and can run on any thread at exit. Dropping the pool
//!   waits for such a save, and prevents later ones. A context drops its pool before its sites.
//!
//! The profiler keeps copies of the names, and a site is owned by the context that it refers to. A site that has no
//! context is never freed.

use core::ffi::{c_char, c_int};
use core::mem::MaybeUninit;
use core::{fmt, ptr};

use granule_core::raw::RawPool;

use crate::status::{self, Failure, Outcome, enter, given};
use crate::{backend, driver};

/// A pool of threads, and what it has learned. Any number of threads may call one context at once.
pub struct Context {
    /// A view of the pool that `state` keeps.
    pub(crate) pool: RawPool<'static>,
    pub(crate) state: backend::State,
}

/// A loop's name. A context learns, saves and profiles costs by site, so give each loop that
/// does different work its own.
pub struct Site {
    pub(crate) inner: driver::SiteState,
    pub(crate) context: backend::SiteContext,
    pub(crate) name: &'static str,
}

impl Site {
    pub(crate) fn new(context: backend::SiteContext, name: &'static str) -> Self {
        Self { inner: driver::SiteState::new(name), context, name }
    }

    /// The outcome of a call whose bodies gave `code`.
    #[inline]
    pub(crate) fn outcome(&self, code: c_int) -> Outcome {
        if code == 0 { Ok(()) } else { Err(self.stopped(code)) }
    }

    #[cold]
    fn stopped(&self, code: c_int) -> Failure {
        let detail = fmt::from_fn(|f| write!(f, "{code}, at site {:?}", self.name));
        if let Ok(context) = backend::context_of(self) {
            context.state.log(format_args!("a callback returned {detail}"));
        }
        Failure::new(code, cause!("a callback returned a code"), Some(&detail))
    }
}

pub(crate) fn context(context: Option<&Context>) -> Outcome<&Context> {
    given(context, cause!("the context is null"))
}

/// Clears a pointer that the caller wants set, so that it is null after a failure.
pub(crate) fn cleared<T>(place: Option<&mut MaybeUninit<*mut T>>) -> Outcome<&mut *mut T> {
    Ok(status::place(place)?.write(ptr::null_mut()))
}

/// How many threads can take part in one loop, its caller included; or a negative status. Worker ids are below
/// this.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_threads(context: Option<&Context>) -> c_int {
    let mut threads = 0;
    match enter(|| self::context(context).map(|context| threads = context.pool.threads())) {
        0 => threads as c_int,
        failure => failure,
    }
}

/// Finds or makes the site called `name`, which is UTF-8. It lasts as long as the context. This takes a lock,
/// so keep the result for loops that run often. Freestanding, the name is not copied and must last as long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_site_get(
    context: Option<&'static Context>,
    name: *const c_char,
    site: Option<&mut MaybeUninit<*mut Site>>,
) -> c_int {
    enter(|| {
        let (site, context) = (cleared(site)?, self::context(context)?);
        // SAFETY: the header requires text to be null or a C string that lasts for the call. The hosted library copies
        // the name, and the freestanding one requires it to last as long as the context.
        let name = unsafe { status::name(name) }?;
        *site = ptr::from_ref(backend::site(context, name)?).cast_mut();
        Ok(())
    })
}
