//! Finds the pool for a loop that names none.
//!
//! Each platform may keep its own `Local`s, so the search starts at one that every loop can find: the thread's *home*. With
//! `std` that is a thread-local variable, which the system's own pools use. Without, it is the `Local` that the default pool's
//! platform gives. In order, a loop runs on:
//!
//! 1. The innermost pool that the home lists as *installed*.
//! 2. The pool of the call that the thread is inside.
//! 3. The *default* pool, which `set_pool` names. It is current only for the length of each outermost call, so that it can be
//!    replaced.
//! 4. With `std`, the global pool.

use core::cell::Cell;
use core::ptr;

use super::context::{ThreadContext, has_pool};
use super::pool::RawPool;
use crate::platform::Local;
use crate::sync::{RelaxedU8, StaticRef};

static DEFAULT: StaticRef<RawPool<'static>> = StaticRef::none();

/// Not 0 once there has been a default or an installed pool. Until then, a loop with `std` need only look at its home. A thread
/// that must see this set has set it itself, or has learned of `set_pool` by other means.
static HAS_PORTS: RelaxedU8 = RelaxedU8::new(0);

/// Makes `pool` the default one.
#[inline]
pub fn set_pool(pool: &'static RawPool<'static>) {
    DEFAULT.set(pool);
    if cfg!(feature = "std") {
        HAS_PORTS.set(1);
    }
}

/// Calls `op` with this thread's home.
#[cfg(feature = "std")]
#[inline(always)]
pub fn with_local<R>(op: impl FnOnce(&Local) -> R) -> R {
    std::thread_local!(static LOCAL: Local = const { Local::new() });
    // Through a pointer, so that `op` is not buried in `LocalKey::with`, where it might not be inlined.
    let local = LOCAL.with(ptr::from_ref);
    // SAFETY: the value goes only as this thread ends, which it cannot do while `op` runs.
    op(unsafe { &*local })
}

/// This thread's home, for use within the call that asks for it.
#[inline(always)]
fn home<'a>() -> Option<&'a Local> {
    cfg_select! {
        // SAFETY: the thread cannot end during that call.
        feature = "std" => Some(unsafe { &*with_local(ptr::from_ref) }),
        _ => DEFAULT.get()?.local(),
    }
}

/// Calls `op` with the pool for a loop that starts here, or with `None` to run inline. `use_global_pool` may give a home that has
/// no pool the global one.
#[inline(always)]
pub fn with_current_pool<R>(
    use_global_pool: fn(&Local),
    op: impl FnOnce(Option<ThreadContext<'_>>) -> R,
) -> R {
    // There is one call of `op`, as it is inlined and may be a whole loop.
    let found = match if cfg!(feature = "std") { home() } else { None } {
        Some(home) if has_pool(home) && HAS_PORTS.get() == 0 => Found::at(Some(home)),
        _ => find(use_global_pool),
    };
    // SAFETY: the pool is current until `found` or a call further up this stack ends, and `op` cannot keep the reference.
    op(unsafe { ThreadContext::of(found.local) })
}

/// The `Local` whose current pool a loop uses.
struct Found<'a> {
    local: Option<&'a Local>,
    /// Whether that is the default pool, and is current until this is dropped.
    is_temporary: bool,
}

impl<'a> Found<'a> {
    #[inline(always)]
    fn at(local: Option<&'a Local>) -> Self {
        Self { local, is_temporary: false }
    }
}

impl Drop for Found<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_temporary {
            leave_default(self.local);
        }
    }
}

#[cfg_attr(feature = "std", cold)]
fn find<'a>(use_global_pool: fn(&Local)) -> Found<'a> {
    let Some(home) = home() else { return Found::at(None) };
    // SAFETY: each link belongs to a call of `as_installed` that has not yet removed it.
    let link_at = |link: &Cell<*const ()>| unsafe { link.get().cast::<Installed<'_>>().as_ref() };
    let mut next = link_at(&home.installed);
    while let Some(Installed { context, outer, .. }) = next {
        match context.pool.local() {
            // Coroutines that share a home each have their own `Local`.
            Some(local) if cfg!(feature = "std") && !ptr::eq(local, context.local) => next = link_at(outer),
            local => return Found::at(local),
        }
    }
    let Some(default) = DEFAULT.get().filter(|_| !is_in_call(home)) else {
        if cfg!(feature = "std") && !has_pool(home) {
            use_global_pool(home);
        }
        return Found::at(Some(home));
    };
    let local = if cfg!(feature = "std") { default.local() } else { Some(home) };
    let outside = local.filter(|local| ptr::eq(*local, home) || !has_pool(local));
    outside.inspect(|local| enter_default(local, default));
    Found { local, is_temporary: outside.is_some() }
}

/// Whether the thread is inside a call on the pool that is current at its `home`. The global pool stays current between calls.
fn is_in_call(home: &Local) -> bool {
    cfg_select! {
        feature = "std" => home.index_state.get() != crate::platform::IndexState::None
            || home.is_entered.get()
            || has_pool(home) && home.is_in_parallel_region(),
        _ => has_pool(home),
    }
}

/// Like `ThreadContext::enter`, for a thread that is inside no call, and so has nothing to restore.
fn enter_default(local: &Local, pool: &'static RawPool<'static>) {
    local.pool.set(ptr::from_ref(pool).cast());
    if crate::policy::IS_FULL {
        local.costs.set(ptr::from_ref(pool.costs().0) as *const [()]);
    }
    local.last_job_queue.set(ptr::null());
    local.index.set(0);
    #[cfg(feature = "alloc")]
    local.index_state.set(crate::platform::IndexState::Shared);
}

#[cfg_attr(feature = "std", cold)]
fn leave_default(local: Option<&Local>) {
    let Some(local) = local else { return };
    local.pool.set(ptr::null());
    local.last_job_queue.set(ptr::null());
    #[cfg(feature = "alloc")]
    local.index_state.set(crate::platform::IndexState::None);
}

/// A link in a home's list of installed pools, innermost first.
struct Installed<'a> {
    context: ThreadContext<'a>,
    home: &'a Local,
    outer: Cell<*const ()>,
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        let link = cfg_select! {
            feature = "std" => self.link_to_self(),
            _ => &self.home.installed,
        };
        link.set(self.outer.get());
    }
}

#[cfg(feature = "std")]
impl Installed<'_> {
    /// The link that points here. Coroutines that share a home need not leave in the order in which they came. One that has
    /// moved to another thread cannot be unlisted safely, and ends the process.
    fn link_to_self(&self) -> &Cell<*const ()> {
        let mut link = home().filter(|home| ptr::eq(*home, self.home)).map(|home| &home.installed);
        while let Some(other) = link.map(Cell::get).filter(|&other| other != ptr::from_ref(self).cast()) {
            // SAFETY: as in `find`.
            link = unsafe { other.cast::<Self>().as_ref() }.map(|other| &other.outer);
        }
        link.unwrap_or_else(|| std::process::abort())
    }
}

/// Calls `op`, whose loops find the pool of `context` even if its platform keeps other `Local`s than the home.
#[inline]
pub(crate) fn as_installed<R>(context: Option<ThreadContext<'_>>, op: impl FnOnce() -> R) -> R {
    let installed = match (context, home()) {
        (Some(context), Some(home)) if !ptr::eq(home, context.local) || !home.installed.get().is_null() => {
            Some(Installed { context, home, outer: home.installed.clone() })
        }
        _ => None,
    };
    if let Some(installed) = &installed {
        installed.home.installed.set(ptr::from_ref(installed).cast());
        if cfg!(feature = "std") {
            HAS_PORTS.change(HAS_PORTS.get(), 1);
            installed.home.join_countdown.set(0);
        }
    }
    op()
}
