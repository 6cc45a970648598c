//! The back end on an operating system: a context owns a thread pool and its sites.

// In the order of the header.
pub(crate) mod arguments;
mod errors;
mod named;

mod config;

mod lifecycle;

mod current;

mod profile;

mod model;

mod models;

use std::fmt::{self, Display};
use std::sync::atomic::AtomicUsize;

use granule::ThreadPool;
use granule_core::raw::OnPool;
use granule_platform_std::{OsHooks, StdPlatform};

use self::config::Config;
pub(crate) use self::current::context_of;
pub(crate) use self::errors::{last_error, last_error_text, record_error, without_panic};
pub(crate) use self::model::{ModelState, plain_kind};
pub(crate) use self::models::{Architecture, GRANULE_CPU, GRANULE_CUDA, GRANULE_OPENCL, work_of_task};
use self::named::Named;
use crate::context::{Context, Site};
use crate::model::Model;
use crate::status::Outcome;

pub(crate) struct State {
    config: Config,
    pub(crate) threads: ThreadPool,
    /// Dropped after `threads`. The pool reads the sites' names whenever it saves, and dropping it makes its last save.
    sites: Named<Site>,
    models: Named<Model>,
    /// How many runtimes borrow `threads`. `Relaxed`: the header has the user order a runtime's end before ours.
    pub(crate) runtimes: AtomicUsize,
}

impl State {
    #[inline]
    pub(crate) fn is_reproducible(&self) -> bool {
        self.config.reproducible
    }

    pub(crate) fn log(&self, message: fmt::Arguments<'_>) {
        if self.config.logging || self.config.debugging {
            write_line(message);
        }
    }

    /// Logs how a call is run, when debugging.
    #[inline]
    pub(crate) fn trace(&self, site: &Site, length: usize, how: impl Display) {
        #[cold]
        fn write(name: &str, length: usize, how: impl Display) {
            write_line(format_args!("site {name:?}, {length} items: {how}"));
        }
        if self.config.debugging {
            write(site.name, length, how);
        }
    }
}

/// Writes a line to standard error in one write.
fn write_line(message: fmt::Arguments<'_>) {
    StdPlatform::write_stderr(&format!("granule: {message}\n"));
}

pub(crate) fn site(context: &'static Context, name: &str) -> Outcome<&'static Site> {
    Ok(context.state.sites.get(name, |name| {
        context.state.log(format_args!("new site {name:?}"));
        Site::new(Some(context), name)
    }))
}

/// A site from `granule_site_new` has no context.
pub(crate) type SiteContext = Option<&'static Context>;

pub(crate) type Locator = OnPool<'static>;

#[inline]
pub(crate) fn locator(context: &'static Context) -> Locator {
    // SAFETY: a context's pool is on the system's own platform.
    unsafe { OnPool::new(&context.pool) }
}
