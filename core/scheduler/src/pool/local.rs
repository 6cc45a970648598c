//! What each thread knows about itself.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr;

use super::RawPool;
use super::fork::Forking;
use super::frame::Frame;
use super::record::Sites;
use crate::platform::{Nanos, Stamp};
use crate::queue::Door;

/// The scheduler's state for one thread. A [`Platform`](crate::platform::Platform) keeps one for each.
// A small loop touches only the first cache line.
#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
pub struct Local {
    /// Null, or set by `enter` for the length of that call, or by `adopt` for good.
    pool: Cell<*const RawPool<'static>>,
    /// That pool's table, here to spare a small loop one cache miss. It is set whenever `pool` is.
    sites: Cell<MaybeUninit<Sites<'static>>>,
    nesting: Cell<Nesting>,
    /// The last reading of the clock in any loop.
    pub(super) stamp: Cell<Stamp>,
    /// The address of the record whose loop ran on after `stamp`, untimed; or 0.
    pub(super) untimed: Cell<usize>,
    /// When a small loop last came after a pause.
    pub(super) burst_start: Cell<Stamp>,
    index: Cell<usize>,
    /// A running total of inner loops' work less the time that this thread spent in them.
    pub(super) credit: Cell<Nanos>,
    /// What sleeping workers would have saved over the present streak of loops.
    pub(super) forgone: Cell<Nanos>,
    /// When the last loop worth sharing ended.
    pub(super) streak_end: Cell<Stamp>,
    #[cfg(feature = "alloc")]
    pub(super) wide_call: Cell<Option<super::sequel::WideCall>>,
    pub(super) forking: Forking,
    /// Whether the thread is engaged in a way that `nesting` does not show: in an outer pool, or summoning.
    pub(super) also_engaged: Cell<bool>,
    /// Whether the thread has a `Presence`.
    pub(super) is_counted: Cell<bool>,
    /// Running totals for an observer: time spent waiting, and time within any observation.
    pub(super) waited: Cell<Nanos>,
    pub(super) accounted: Cell<Nanos>,
}

impl core::fmt::Debug for Local {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Local").finish_non_exhaustive()
    }
}

/// The shared work that a thread is inside. Both pointers are null or set by `ThreadContext::inside`, for the
/// length of that call.
#[derive(Clone, Copy)]
struct Nesting {
    frame: *const Frame,
    /// The door of an enclosing loop that has all the threads that it can use.
    shelter: *const Door,
}

impl Nesting {
    const NONE: Self = Self { frame: ptr::null(), shelter: ptr::null() };
}

/// Puts a cell's old value back on drop, so on a panic too.
pub(super) struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    #[inline]
    pub(super) fn set(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Local {
    /// The state of a thread that is in no pool.
    pub const fn new() -> Self {
        Self {
            pool: Cell::new(ptr::null()),
            sites: Cell::new(MaybeUninit::zeroed()),
            index: Cell::new(0),
            nesting: Cell::new(Nesting::NONE),
            stamp: Cell::new(Stamp(0)),
            untimed: Cell::new(0),
            burst_start: Cell::new(Stamp(0)),
            credit: Cell::new(0),
            forgone: Cell::new(0),
            streak_end: Cell::new(Stamp(0)),
            #[cfg(feature = "alloc")]
            wide_call: Cell::new(None),
            forking: Forking::new(),
            also_engaged: Cell::new(false),
            is_counted: Cell::new(false),
            waited: Cell::new(0),
            accounted: Cell::new(0),
        }
    }

    /// Whether this thread is inside shared work or a `join`.
    pub(super) fn is_engaged(&self) -> bool {
        self.also_engaged.get() || !self.nesting.get().frame.is_null() || self.forking.is_in_session()
    }

    /// Calls `op` as thread `index` of `pool`, outside all of its loops.
    pub(super) fn enter<R>(
        &self,
        pool: &RawPool<'_>,
        index: usize,
        op: impl FnOnce(ThreadContext<'_>) -> R,
    ) -> R {
        // Only heap pools ask.
        #[cfg(feature = "alloc")]
        let _engaged = Restore::set(&self.also_engaged, self.is_engaged());
        let _pool = Restore::set(&self.pool, ptr::from_ref(pool).cast());
        // SAFETY: only the lifetime changes. `ThreadContext::sites` shortens it again, and it is gone when we return.
        let sites = unsafe { core::mem::transmute::<Sites<'_>, Sites<'static>>(pool.sites) };
        let _sites = Restore::set(&self.sites, MaybeUninit::new(sites));
        let _index = Restore::set(&self.index, index);
        let _nesting = Restore::set(&self.nesting, Nesting::NONE);
        let _forking = self.forking.leave_pool();
        op(ThreadContext { pool, local: self })
    }
}

impl Default for Local {
    fn default() -> Self {
        Self::new()
    }
}

/// A thread and its current pool.
#[derive(Clone, Copy)]
pub struct ThreadContext<'a> {
    pub(super) pool: &'a RawPool<'a>,
    pub(super) local: &'a Local,
}

impl<'a> ThreadContext<'a> {
    /// The current pool.
    #[inline]
    pub fn pool(self) -> &'a RawPool<'a> {
        self.pool
    }

    /// This thread's number in the pool; 0 for any thread that is not its worker.
    #[inline]
    pub fn index(self) -> usize {
        self.local.index.get()
    }

    /// The pool's table of sites.
    #[inline]
    pub(super) fn sites(self) -> Sites<'a> {
        // SAFETY: a context exists only while its thread has a pool.
        unsafe { self.local.sites.get().assume_init() }
    }

    #[inline]
    pub(super) fn now(self) -> Stamp {
        Stamp(self.pool.platform.now())
    }

    /// The innermost shared work that this thread is inside. It outlives any call made from here.
    #[inline]
    pub(super) fn frame(self) -> *const Frame {
        self.local.nesting.get().frame
    }

    /// The numbers of the boards that the enclosing loops are on.
    pub(super) fn enclosing_boards(self) -> impl Iterator<Item = usize> + use<'a> {
        // SAFETY: the frame and its ancestors belong to calls that end after this context's.
        Frame::boards(unsafe { self.frame().as_ref() })
    }

    /// Whether an enclosing loop still has work for all the threads worth using, so that sharing a small one gains nothing.
    #[inline]
    pub(super) fn is_sheltered(self) -> bool {
        // SAFETY: the door is borrowed by a call of `inside` further up this stack.
        unsafe { self.local.nesting.get().shelter.as_ref() }.is_some_and(Door::is_open)
    }

    /// Calls `op` as part of the work of `frame`.
    #[inline]
    pub(super) fn inside<R>(self, frame: &Frame, shelter: Option<&Door>, op: impl FnOnce() -> R) -> R {
        let shelter = shelter.map_or(self.local.nesting.get().shelter, ptr::from_ref);
        let _nesting = Restore::set(&self.local.nesting, Nesting { frame, shelter });
        let _session = self.local.forking.leave_session();
        op()
    }
}

/// Counts a `join` on the thread that owns `local`, and says whether it may run as two plain calls.
#[inline(always)]
pub fn skips_join(local: &Local) -> bool {
    local.forking.burn_fuel()
}

/// Whether the thread that owns `local` has a current pool.
#[inline]
pub fn has_pool(local: &Local) -> bool {
    !local.pool.get().is_null()
}

/// Makes `pool` current for good on the thread that owns `local`, if no pool is.
pub fn set_default_pool(local: &Local, pool: &'static RawPool<'static>) {
    if !has_pool(local) {
        local.pool.set(pool);
        local.sites.set(MaybeUninit::new(pool.sites));
    }
}

/// Calls `op` with the current pool of the thread that owns `local`, if it has one.
#[inline(always)]
pub fn with_context<R>(local: &Local, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
    // SAFETY: the pool is static, or borrowed by a call of `enter` further up this stack; `op` cannot
    // keep the reference.
    let pool = unsafe { local.pool.get().as_ref() };
    op(pool.map(|pool| ThreadContext { pool, local }))
}
