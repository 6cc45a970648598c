//! `join` and `scope`: work that is offered one job at a time.
//!
//! A thread that offers jobs leases a `desk`, whose deque a `thief` takes them from. Nearly every `join` only
//! counts down the thread's *fuel* and runs as two plain calls. When that is spent, the thread's `session`
//! decides whether to offer this one, and how long to coast before the next look.

mod desk;
mod join;
#[cfg(feature = "alloc")]
mod scope;
mod session;
#[cfg(feature = "alloc")]
mod spill;
mod thief;

use core::cell::Cell;
use core::ptr::{self, NonNull};

pub(super) use self::desk::Desk;
pub use self::join::join;
#[cfg(feature = "alloc")]
pub use self::scope::{Scope, help_until, scope, wake_scope};
pub use self::session::divide;
#[cfg(feature = "alloc")]
pub(super) use self::spill::Spills;
pub(super) use self::thief::{Thief, Thieving};
use super::ThreadContext;
use super::frame::Frame;
use super::local::Restore;
use crate::sync::RelaxedU32;

/// A thread's part in joins and scopes. Each pointer is null, or set for the length of a call further up its
/// stack.
pub(super) struct Forking {
    /// How many more joins run as plain calls. The thief of the last job on offer empties it, to ask for another.
    fuel: RelaxedU32,
    /// The `Session` that joins belong to.
    session: Cell<*const ()>,
    /// The number of the leased desk.
    desk: Cell<Option<usize>>,
    /// The scope whose tasks may go on that desk: no job of a `join` lies above them there.
    scope: Cell<*const ()>,
}

impl Forking {
    pub(super) const fn new() -> Self {
        Self {
            fuel: RelaxedU32::new(0),
            session: Cell::new(ptr::null()),
            desk: Cell::new(None),
            scope: Cell::new(ptr::null()),
        }
    }

    #[inline(always)]
    pub(super) fn burn_fuel(&self) -> bool {
        let fuel = self.fuel.get();
        if fuel != 0 {
            self.fuel.set(fuel - 1);
        }
        fuel != 0
    }

    pub(super) fn is_in_session(&self) -> bool {
        !self.session.get().is_null()
    }

    /// Until the result drops, the next `join` starts a session of its own.
    #[inline]
    pub(super) fn leave_session(&self) -> impl Sized {
        self.switch_session(ptr::null())
    }

    /// Likewise, for work in another pool.
    #[inline]
    pub(super) fn leave_pool(&self) -> impl Sized {
        (self.leave_session(), Restore::set(&self.desk, None), Restore::set(&self.scope, ptr::null()))
    }

    #[inline]
    fn switch_session(&self, session: *const ()) -> impl Sized {
        struct Drain<'a>(&'a RelaxedU32);
        impl Drop for Drain<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(0);
            }
        }
        self.fuel.set(0);
        (Restore::set(&self.session, session), Drain(&self.fuel))
    }
}

/// The first field of every job, which deques point to. The job lives until it has run.
#[repr(C)]
struct Header {
    /// The work that the job is part of. It lives as long as the job.
    frame: *const Frame,
    /// Runs the job, on a thread that has taken it from another.
    run_stolen: unsafe fn(NonNull<Header>, ThreadContext<'_>),
}

/// The sole right, and the duty, to run a job.
#[must_use]
pub(super) struct Stolen(NonNull<Header>);

impl Stolen {
    pub(super) fn run(self, context: ThreadContext<'_>) {
        // SAFETY: the job has not run, so it is alive, and it is ours.
        unsafe { (self.0.as_ref().run_stolen)(self.0, context) }
    }
}
