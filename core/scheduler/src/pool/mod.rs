//! The scheduler: one loop's way from call to join.
//!
//! A call starts in `dispatch`, where loops known to be small take the `shortcut`. Others go to `measured`, which times them
//! on the caller and asks `policy` whether to share the rest. `publish` puts a loop on a board, where the
//! caller and any `helper` each take a `seat` and work until no blocks are left. `join` and `scope` are in `fork`.
//! On microcontrollers, `compact` stands in for `shortcut` and `measured`.

mod board;
mod body_key;
mod compact;
mod dispatch;
pub mod foreign;
mod fork;
mod frame;
mod helper;
mod job;
mod learned;
pub(crate) mod local;
mod measured;
mod observe;
mod policy;
mod prior;
mod publish;
mod record;
mod rivals;
mod runs;
mod scratch;
mod seat;
#[cfg(feature = "alloc")]
mod sequel;
mod shortcut;
mod site;
pub(crate) mod sleep;
mod stopwatch;
mod storage;
mod streak;
mod worker;

use core::fmt;
use core::num::NonZeroUsize;

use self::board::Board;
pub use self::body_key::BodyKey;
pub(crate) use self::compact::COMPACT;
pub use self::dispatch::run;
pub use self::dispatch::{CallSite, Options, PoolLocator};
use self::fork::Desk;
#[cfg(feature = "alloc")]
pub use self::fork::Scope;
pub use self::fork::divide;
pub use self::fork::join;
#[cfg(feature = "alloc")]
pub use self::fork::scope;
#[cfg(feature = "alloc")]
pub use self::fork::{help_until, wake_scope};
pub use self::job::Flow;
pub use self::job::{LoopBody, NextChunk, Remaining};
pub use self::learned::LearnedLoop;
pub use self::local::{ThreadContext, has_pool, set_default_pool, skips_join, with_context};
pub use self::observe::{Role, Span, Tracer};
use self::policy::KappaMeter;
use self::prior::Priors;
pub use self::prior::{KappaPrior, LoopPrior};
use self::record::Sites;
#[cfg(feature = "alloc")]
pub use self::sequel::charge_epilogue;
pub use self::site::LoopKey;
pub use self::site::Site;
use self::sleep::Sleepers;
#[cfg(feature = "alloc")]
pub use self::storage::HeapPool;
#[cfg(not(loom))]
pub use self::storage::StaticPool;
pub use self::worker::ThreadSource;
use self::worker::Worker;
use crate::platform::{Local, Platform};
use crate::queue::{Lane, Slot};
use crate::sync::{AtomicBool, AtomicUsize, Ceiling, Padded, RelaxedUsize, StaticRef};

/// The most threads that a pool can have.
pub const MAX_THREADS: usize = 4096;

/// A pool, wherever its storage lives. It starts no thread: threads or cores join it by calling
/// [`work`](Self::work), and any number of others may run loops on it at once.
#[derive(Clone, Copy)]
pub struct RawPool<'a> {
    sites: Sites<'a>,
    platform: &'a dyn Platform,
    shared: &'a Shared,
    /// By thread index. Slot 0 stands for callers and stays unused.
    workers: &'a [Padded<Worker>],
    boards: &'a [Board],
    /// `workers.len()` for each board.
    lanes: &'a [Padded<Lane>],
    desks: &'a [Padded<Desk>],
    /// `slots_per_desk`, a power of two, for each desk.
    slots: &'a [Slot],
    slots_per_desk: usize,
    priors: Priors<'a>,
    observer: Option<&'a dyn Tracer>,
    summon: Option<&'a dyn ThreadSource>,
}

/// The pool's state that belongs to no one worker or board.
struct Shared {
    thread_limit: Ceiling,
    cpus: Ceiling,
    /// How many workers have come, or come when summoned. It only rises, and too low a count costs a search.
    staffed: RelaxedUsize,
    /// No board from this number on has been used yet, so polls may skip those. A last look before sleep may not.
    boards_used: RelaxedUsize,
    /// Likewise for the desks of further callers.
    desks_used: RelaxedUsize,
    /// Written by `shut_down` and `reopen` only.
    stopping: AtomicBool,
    /// Not 0 while the observer is switched on.
    observed: RelaxedUsize,
    sleepers: Padded<Sleepers>,
    /// See `rivals`.
    callers: Padded<RelaxedUsize>,
    /// How many threads the open joins and scopes can use between them. Only workers below this number steal.
    offering: Padded<AtomicUsize>,
    thieving: StaticRef<fork::Thieving>,
    #[cfg(feature = "alloc")]
    spills: fork::Spills,
    kappa: Padded<KappaMeter>,
}

impl Shared {
    const_unless_loom! {
        fn new() -> Self {
            Self {
                thread_limit: Ceiling::none(),
                cpus: Ceiling::none(),
                staffed: RelaxedUsize::new(0),
                boards_used: RelaxedUsize::new(0),
                desks_used: RelaxedUsize::new(0),
                stopping: AtomicBool::new(false),
                observed: RelaxedUsize::new(0),
                sleepers: Padded(Sleepers::new()),
                callers: Padded(RelaxedUsize::new(0)),
                offering: Padded(AtomicUsize::new(0)),
                thieving: StaticRef::none(),
                #[cfg(feature = "alloc")]
                spills: fork::Spills::new(),
                kappa: Padded(KappaMeter::new()),
            }
        }
    }
}

impl<'a> RawPool<'a> {
    /// How many threads can take part in one loop, its caller included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.workers.len().min(self.shared.thread_limit.get())
    }

    /// Says that only the workers numbered below `threads` exist, as when the system refused to start more.
    pub fn limit_threads(&self, threads: NonZeroUsize) {
        self.shared.thread_limit.set(threads.get());
    }

    /// Says how many threads can run at once. Short loops then use no more than that.
    pub fn set_cpus(&self, cpus: NonZeroUsize) {
        self.shared.cpus.set(cpus.get());
    }

    /// Calls `op` on this thread, with this pool as the one that its loops use.
    pub fn install<R>(&self, op: impl FnOnce() -> R) -> R {
        self.with_context(|_| op())
    }

    /// What the pool has learned: an entry for each loop in the source and each power of two of its length.
    /// Loops of under two items are not measured, and a full table forgets some.
    pub fn learned(&self) -> impl Iterator<Item = LearnedLoop> + use<'a> {
        let threads = self.threads();
        self.sites.records().filter_map(move |record| record.describe(threads))
    }

    /// This pool, starting each loop that is in the sorted table `priors` from there. Workers must be given the
    /// result too, for the loops that they start.
    pub const fn with_priors(self, priors: &'a [LoopPrior]) -> Self {
        Self { priors: Priors::new(priors), ..self }
    }

    /// The kappas as measured so far.
    pub fn kappa(&self) -> KappaPrior {
        self.shared.kappa.to_prior()
    }

    /// Goes on from earlier measurements of the kappas.
    pub fn set_kappa(&self, prior: KappaPrior) {
        self.shared.kappa.resume(self.platform.timing(), prior);
    }

    /// Whether the calling thread is inside work that others may be waiting for.
    pub fn is_in_parallel_region(&self) -> bool {
        self.local().is_some_and(Local::is_engaged)
    }

    /// The platform that the pool runs on.
    #[inline]
    pub fn platform(&self) -> &'a dyn Platform {
        self.platform
    }

    /// The address of the calling thread's state, if it has any.
    #[inline]
    pub fn local_address(&self) -> Option<usize> {
        self.local().map(|local| core::ptr::from_ref(local).addr())
    }

    /// The calling thread's state. It must not be stored.
    #[inline]
    pub(crate) fn local(&self) -> Option<&'a Local> {
        // SAFETY: this crate uses it only within the call that asked for it.
        unsafe { self.platform.local() }
    }

    /// How many workers are asleep or about to be.
    #[inline]
    pub fn parked_workers(&self) -> usize {
        self.shared.sleepers.count(false)
    }

    #[cfg_attr(feature = "std", inline)]
    fn lanes_of(&self, board: usize) -> &'a [Padded<Lane>] {
        &self.lanes[board * self.workers.len()..][..self.workers.len()]
    }

    #[inline]
    fn is(&self, other: &RawPool<'_>) -> bool {
        core::ptr::eq(self.shared, other.shared)
    }
}

impl fmt::Debug for RawPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("threads", &self.threads()).finish_non_exhaustive()
    }
}
