//! The back end on an operating system: a context owns a thread pool and its sites.

// In the order of the header.
mod errors;
mod named;

mod config;

mod lifecycle;

mod profile;

mod model;

use std::fmt::{self, Display};

use granule::ThreadPool;
use granule_core::raw::{self, RawPool};
use granule_platform_std::{OsHooks, StdPlatform};

use self::config::Config;
pub(crate) use self::errors::{last_error, record_error, without_panic};
pub(crate) use self::model::ModelState;
use self::named::Named;
use crate::context::{Context, Site};
use crate::model::Model;
use crate::status::Outcome;

pub(crate) struct State {
    config: Config,
    threads: ThreadPool,
    /// Dropped after `threads`. The pool reads the sites' names whenever it saves, and dropping it makes its last save.
    sites: Named<Site>,
    models: Named<Model>,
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
        Site::new(context, name)
    }))
}

/// A context's pool. Unlike a bare `&RawPool`, it finds itself current without an indirect call.
#[derive(Clone, Copy)]
pub(crate) struct Handle(&'static RawPool<'static>);

#[inline]
pub(crate) fn handle(context: &'static Context) -> Handle {
    Handle(&context.pool)
}

// SAFETY: both arms of `with_context` call `op`, and `join_sequentially` is the default.
unsafe impl raw::PoolLocator for Handle {
    #[inline]
    fn with_context<R>(self, op: impl FnOnce(Option<raw::ThreadContext<'_>>) -> R) -> R {
        granule_platform_std::with_local(|local| {
            raw::with_context(local, |current| match current {
                Some(current) if std::ptr::eq(current.pool(), self.0) => op(Some(current)),
                _ => self.0.with_context(op),
            })
        })
    }
}
