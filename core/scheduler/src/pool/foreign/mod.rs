//! Loops whose bodies take ranges and return codes: what the C library is made of.
//!
//! Each is an ordinary `LoopBody`. An operation of the two-level form is one measured call, whose
//! loops are jobs over its subtasks.

mod caution;
mod cells;
mod nesting;
mod operation;
mod ranges;
mod reduce;
mod subtasks;
mod timed;
mod tiny;

use core::panic::Location;

use self::caution::Caution;
use self::nesting::History;
pub use self::operation::{Operation, Plan, Version, prepare};
pub use self::ranges::for_ranges;
pub use self::reduce::{Bytes, OutOfMemory, Reducer, reduce, reduce_reproducibly};
pub use self::subtasks::Schedule;
use super::scratch::Spare;
use super::site::Origin;
use super::{CallSite, Options, PoolLocator, RawPool};

/// What a body returns. Anything but 0 stops its call, and is the call's result.
pub type Code = i32;

/// A named site, with what these forms keep for it besides its costs.
pub struct Site {
    name: super::Site,
    caution: Caution,
    /// Kept only for operations that have a nested version.
    history: History,
    /// Memory for accumulators.
    spare: Spare,
}

impl Site {
    /// A site called `name`.
    pub fn new(name: &'static str) -> Self {
        let name = super::Site::new(name);
        Self { name, caution: Caution::new(), history: History::new(), spare: Spare::new() }
    }

    #[inline]
    fn origin(&'static self) -> Origin {
        Origin::of::<()>(Location::caller(), Some(&self.name))
    }

    #[inline]
    fn call<H: PoolLocator>(&'static self, handle: H) -> CallSite<H> {
        CallSite::here(handle).with(Options { site: Some(&self.name), ..Options::NONE })
    }
}

/// Whether the calling thread is in a call on `pool`, with no call on another pool in between.
pub fn is_inside(pool: &RawPool<'_>) -> bool {
    let local = pool.local();
    local
        .is_some_and(|local| super::with_context(local, |current| current.is_some_and(|it| it.pool.is(pool))))
}
