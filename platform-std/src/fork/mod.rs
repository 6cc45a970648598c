//! Keeps pools usable in the child of a `fork`, which has only the thread that called it.
//!
//! A lock that another thread held at the `fork` would never be released in the child. So the thread that forks first
//! takes every lock, in this order: the one for [`get_or_init`], the one for [`without_forks`], and each
//! [`ForkMutex`] by its [`Rank`]. Any state that threads share across calls must be behind one of the three.
//!
//! The child's handler only marks each pool's workers as absent. A child that goes on to `exec` therefore starts no
//! thread, and one that runs a large loop requests new ones. This is the pattern that the rationale of
//! pthread_atfork(3) describes.

mod list;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use self::list::Entry;
pub use self::list::Rank;
use granule_scheduler::raw::HeapPool;

use crate::{parking, posix};

type Pools = Vec<Arc<HeapPool>>;

static INITIALISING: Mutex<()> = Mutex::new(());
static POOLS: Mutex<Pools> = Mutex::new(Vec::new());
/// `Relaxed`: it changes only in a new child, while that has one thread.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The locks that a thread holds while it forks.
struct AllLocks {
    _locks: [list::Held; 2],
    pools: MutexGuard<'static, Pools>,
    _initialising: Option<Initialising>,
}

// Neither variable has a destructor, so a thread can fork even as it ends.
thread_local! {
    static HELD: Cell<Option<ManuallyDrop<AllLocks>>> = const { Cell::new(None) };
    static IS_INITIALISING: Cell<bool> = const { Cell::new(false) };
}

/// Registers the handlers for `fork`. This must come before any use of a lock here.
fn register_handlers() {
    // A `Once` could itself be caught by a `fork`. Threads that race may each register the handlers, which is harmless.
    static ARE_REGISTERED: AtomicBool = AtomicBool::new(false);
    // Acquire: pairs with the store below, so that the registration comes before this thread's locks.
    if !ARE_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: `resume_child` needs only to run on the only thread of a forked child.
        unsafe { posix::at_fork(prepare, resume_parent, resume_child) };
        ARE_REGISTERED.store(true, Ordering::Release);
    }
}

/// A number that changes in the child of each `fork`, once any lock here has been made or used.
#[inline]
pub fn count() -> usize {
    FORKS.load(Ordering::Relaxed)
}

/// This thread's hold on `INITIALISING`.
struct Initialising {
    _guard: MutexGuard<'static, ()>,
}

impl Initialising {
    /// `None` if the thread holds it already, as when one initialiser needs another or runs code that forks.
    fn begin() -> Option<Self> {
        (!IS_INITIALISING.replace(true)).then(|| Self { _guard: list::lock(&INITIALISING) })
    }
}

impl Drop for Initialising {
    fn drop(&mut self) {
        IS_INITIALISING.set(false);
    }
}

/// Like [`OnceLock::get_or_init`], but a `fork` waits for `init` to end.
#[inline]
pub fn get_or_init<T>(cell: &OnceLock<T>, init: impl FnOnce() -> T) -> &T {
    if let Some(value) = cell.get() {
        return value;
    }
    initialise(|| cell.get_or_init(init))
}

/// Calls `init` while no thread forks, and while no other runs this function or an initialiser of [`get_or_init`].
#[inline]
pub fn initialise<R>(init: impl FnOnce() -> R) -> R {
    register_handlers();
    let _initialising = Initialising::begin();
    init()
}

/// A mutex that the child of a `fork` never finds locked, because the `fork` waits for it. It ignores poisoning.
pub struct ForkMutex<T> {
    mutex: Arc<Mutex<T>>,
    _entry: Entry,
}

impl<T: Send + 'static> ForkMutex<T> {
    /// An unlocked mutex that holds `value`.
    pub fn new(rank: Rank, value: T) -> Self {
        register_handlers();
        let mutex = Arc::new(Mutex::new(value));
        Self { _entry: Entry::new(rank, Arc::<Mutex<T>>::clone(&mutex)), mutex }
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        list::lock(&self.mutex)
    }
}

fn pools() -> MutexGuard<'static, Pools> {
    register_handlers();
    list::lock(&POOLS)
}

/// Runs `op` while no thread forks, and while no other runs this function. It must not make or drop a pool.
pub fn without_forks<R>(op: impl FnOnce() -> R) -> R {
    let _pools = pools();
    op()
}

/// Whether some thread holds one of the locks here. The answer lasts only if no other thread can run. On Unix, which
/// kills no thread before the exit handlers have run, it is always false.
#[inline]
pub fn is_any_lock_held() -> bool {
    list::is_held(&INITIALISING) || list::is_held(&POOLS) || list::is_any_held()
}

/// Keeps a pool on the list of those that a forked child must reset.
pub(crate) struct Registration(Arc<HeapPool>);

impl Registration {
    pub(crate) fn new(storage: Arc<HeapPool>) -> Self {
        pools().push(Arc::clone(&storage));
        Self(storage)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut pools = pools();
        let index = pools.iter().position(|storage| Arc::ptr_eq(storage, &self.0));
        pools.swap_remove(index.expect("only this drop removes the pool"));
        if pools.is_empty() {
            // A library that is unloaded must leave nothing allocated.
            *pools = Vec::new();
        }
    }
}

/// Takes every lock, just before a `fork`. A second call does nothing.
extern "C" fn prepare() {
    HELD.set(HELD.take().or_else(|| {
        let _initialising = Initialising::begin();
        let pools = list::lock(&POOLS);
        let _locks = [list::hold_all(Rank::Outer), list::hold_all(Rank::Inner)];
        Some(ManuallyDrop::new(AllLocks { _locks, pools, _initialising }))
    }));
}

/// Releases the locks in the parent, just after a `fork`.
extern "C" fn resume_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

/// Resets every pool and releases the locks, in the child of a `fork`.
///
/// # Safety
///
/// This is the process's only thread, in the child of a `fork`.
unsafe extern "C" fn resume_child() {
    if let Some(held) = HELD.take().map(ManuallyDrop::into_inner) {
        FORKS.fetch_add(1, Ordering::Relaxed);
        parking::forget_parked_threads();
        for storage in &*held.pools {
            // SAFETY: `after_fork` needs this to be the process's only thread, which our caller has promised.
            unsafe { storage.pool().after_fork() };
        }
    }
}
