//! What threads do when they have no work: look for some, spin, park, watch, and wake each other. This layer knows work only
//! as a `Job`.

#[cfg(feature = "alloc")]
mod absent;
#[cfg(feature = "alloc")]
mod index;
mod lend;
#[cfg(feature = "alloc")]
mod outside;
mod search;
mod steal;
mod threads;
mod wake;
mod watch;

#[cfg(feature = "alloc")]
pub(crate) use self::index::take_index;
#[cfg(feature = "alloc")]
pub(crate) use self::outside::{run_on_worker, run_unrelated, wait_outside};
pub(crate) use self::{lend::Lend, search::*, steal::*, wake::*, watch::take_queue};

/// Without a heap no pool has exclusive indices, so every caller may work.
#[cfg(not(feature = "alloc"))]
#[inline(always)]
pub(crate) fn take_index(_: crate::state::ThreadContext<'_>) -> Option<()> {
    Some(())
}
