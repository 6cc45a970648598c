//! `join`, which all of rayon's iterators come down to.

use std::any::type_name;
use std::marker::PhantomData;
use std::ptr;

use granule_platform_std::with_local;
use granule_runtime::with_entered;
use granule_scheduler::raw;

use crate::current::{current_thread_index, here};

/// Calls both closures, on two threads if that pays, and returns both results.
///
/// # Panics
///
/// Both closures run even if one panics. Then the panic goes on to the caller: `oper_a`'s, if both did.
#[inline(always)]
#[track_caller]
pub fn join<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    raw::join(here(), oper_a, oper_b)
}

/// Like [`join`], and tells each closure whether it has moved to another thread.
#[inline]
#[track_caller]
pub fn join_context<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    // Rayon's iterators use `migrated` only to cut their items into more parts. So for them it also says when Granule wants
    // that. Any other call from outside the pool counts as having moved into it, as it would in rayon.
    let is_iterator = type_name::<A>().starts_with("rayon::iter::plumbing::");
    let home = (is_iterator || current_thread_index().is_some()).then(this_thread);
    let context = move || {
        let wants_more_parts = || with_entered(|context| Some(raw::wants_more_parts(context))) == Some(true);
        FnContext {
            migrated: home != Some(this_thread()) || is_iterator && wants_more_parts(),
            _on_thread: PhantomData,
        }
    };
    raw::join_as::<(A, B), _, _>(here(), is_iterator, move || oper_a(context()), move || oper_b(context()))
}

/// A number that no other running thread gets.
#[inline(always)]
fn this_thread() -> usize {
    with_local(|local| ptr::from_ref(local).addr())
}

/// What [`join_context`] tells each of its closures.
#[derive(Debug)]
pub struct FnContext {
    migrated: bool,
    /// It is true of one thread only, so it is neither `Send` nor `Sync`.
    _on_thread: PhantomData<*mut ()>,
}

impl FnContext {
    /// Whether the closure runs on another thread than the one that called `join_context`, or that was outside the pool.
    #[inline]
    pub fn migrated(&self) -> bool {
        self.migrated
    }
}
