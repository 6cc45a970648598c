//! A pool's state, as one borrowed view.

use core::any::Any;
use core::mem::ManuallyDrop;
use core::num::NonZeroUsize;
use core::task::Waker;
use core::{fmt, ptr};

use super::context::{ThreadContext, with_context};
use super::job_queue::{JobQueue, Stealing};
use super::loop_slot::LoopSlot;
use super::overflow::OverflowList;
use super::trace::Tracer;
use super::watch::Watch;
use crate::cost::{CostTable, Digest, KappaPrior, LearnedLoop, LoopPrior, Priors, SharedCalibration};
use crate::platform::{FloatMode, Local, Platform, Stamp, Timing};
use crate::policy::{self, Calibration, Thresholds};
use crate::queue::{AtomicRange, Gate, Lock, Parker, Partition};
use crate::sync::{AtomicBool, AtomicUsize, CachePadded, Ordering, RelaxedUsize, StaticRef};

/// The most threads that a pool can have.
pub const MAX_THREADS: usize = 4096;

const _: () = assert!(MAX_THREADS <= Gate::CAPACITY && MAX_THREADS <= Partition::MAX_BLOCKS);

/// A pool with all its internal operations. [`Pool`](crate::Pool) is its public form.
#[derive(Clone, Copy)]
pub struct RawPool<'a> {
    pub(super) first_costs: CostTable<'a>,
    /// The tables that have replaced that, in a pool whose table can grow.
    #[cfg(feature = "alloc")]
    pub(super) larger_costs: Option<&'a crate::sync::Newest<alloc::boxed::Box<[crate::cost::CostEntry]>>>,
    #[cfg(feature = "alloc")]
    pub(crate) inbox: Option<&'a super::Inbox>,
    pub(crate) platform: &'a dyn Platform,
    pub(crate) shared: &'a Shared,
    /// By thread index. Worker 0 is assigned only where indices are exclusive, and once callers cannot do without it.
    pub(crate) workers: &'a [CachePadded<Worker>],
    pub(crate) loop_slots: &'a [LoopSlot],
    /// `workers.len()` for each loop slot.
    pub(super) ranges: &'a [CachePadded<AtomicRange>],
    pub(crate) job_queues: &'a [CachePadded<JobQueue>],
    pub(crate) priors: Option<Priors<'a>>,
    pub(super) tracer: Option<&'a dyn Tracer>,
    pub(crate) thread_source: Option<&'a dyn ThreadSource>,
}

with_initial_values! {
    /// The state that belongs to no one worker, loop slot or job queue. It starts as zeros, so that a static pool takes
    /// no flash; that is why the two limits are stored complemented.
    pub(crate) struct Shared {
        not_thread_limit: RelaxedUsize = RelaxedUsize::new(0),
        not_cpus: RelaxedUsize = RelaxedUsize::new(0),
        /// Written by `shut_down` and `reopen` only.
        pub(crate) is_stopping: AtomicBool = AtomicBool::new(false),
        /// Not 0 while the tracer is switched on.
        pub(super) is_tracing: RelaxedUsize = RelaxedUsize::new(0),
        pub(crate) parked: CachePadded<Parked> = CachePadded(Parked::new()),
        /// How many callers keep a CPU busy with a call of their own.
        pub(crate) active_callers: CachePadded<RelaxedUsize> = CachePadded(RelaxedUsize::new(0)),
        pub(crate) watch: CachePadded<Watch> = CachePadded(Watch::new()),
        /// Set before the first job becomes public.
        pub(crate) stealing: StaticRef<Stealing> = StaticRef::none(),
        /// Set before the first worker that is a task becomes absent. It is a pointer so that other firmware lacks the code.
        pub(crate) wake_task: StaticRef<WakeTask> = StaticRef::none(),
        /// Costs that were loaded after the pool was made. They replace `RawPool::priors`.
        pub(super) loaded_priors: StaticRef<Priors<'static>> = StaticRef::none(),
        pub(crate) overflows: OverflowList = OverflowList::new(),
        pub(crate) calibration: CachePadded<SharedCalibration> = CachePadded(SharedCalibration::new()),
    }
}

with_initial_values! {
    /// How many threads are parked. `Parker` has the argument for the orderings.
    pub(crate) struct Parked {
        /// Workers with nothing to do, and those without a thread.
        pub(crate) workers: AtomicUsize = AtomicUsize::new(0),
        /// Callers that wait for their helpers.
        pub(crate) callers: AtomicUsize = AtomicUsize::new(0),
    }
}

with_initial_values! {
    /// One worker. Its flags are `Relaxed`: they publish nothing, and change before the fence of parking or of waking,
    /// so any waker that must see them does.
    pub(crate) struct Worker {
        pub(crate) parker: Parker = Parker::new(),
        /// Whether a thread serves as this worker, or will be requested for it.
        pub(crate) is_assigned: AtomicBool = AtomicBool::new(false),
        /// Whether it is assigned, and not running any work.
        pub(crate) is_free: AtomicBool = AtomicBool::new(false),
        /// For a worker that is an executor's task: what has that polled again.
        /// The task takes it back before the pool can be dropped, so programs need no code to drop it here.
        pub(crate) waker: Lock<ManuallyDrop<Option<Waker>>> = Lock::new(ManuallyDrop::new(None)),
    }
}

/// Answers the request for a worker, if that is an executor's task.
pub(crate) type WakeTask = fn(&RawPool<'_>, &Parker);

/// Finds threads for a pool whose workers start on demand. No method may unwind.
pub trait ThreadSource: Send + Sync {
    /// Finds a thread for worker `index`. It must see to one call of [`RawPool::run_worker`] or
    /// [`RawPool::cancel_request`] for that worker.
    fn request(&self, index: usize);

    /// The pool is limited to one thread, has room for more, and is starting work that it could share. The source may
    /// answer with [`RawPool::raise_thread_limit`]. It is called often, so it should usually return at once.
    fn reconsider_limit(&self) {}

    /// What a front end keeps with the pool, and finds again through [`RawPool::owner`].
    fn owner(&self) -> Option<&dyn Any> {
        None
    }
}

impl<'a> RawPool<'a> {
    /// A pool that has only what every pool needs.
    #[inline]
    pub(super) const fn of_parts(
        platform: &'a dyn Platform,
        shared: &'a Shared,
        workers: &'a [CachePadded<Worker>],
        loop_slots: &'a [LoopSlot],
        ranges: &'a [CachePadded<AtomicRange>],
        job_queues: &'a [CachePadded<JobQueue>],
        first_costs: CostTable<'a>,
    ) -> Self {
        Self {
            first_costs,
            #[cfg(feature = "alloc")]
            larger_costs: None,
            #[cfg(feature = "alloc")]
            inbox: None,
            platform,
            shared,
            workers,
            loop_slots,
            ranges,
            job_queues,
            priors: None,
            tracer: None,
            thread_source: None,
        }
    }

    /// How many threads can take part in one loop, its caller included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.workers.len().min(!self.shared.not_thread_limit.get())
    }

    /// Says that only the workers numbered below `threads` exist, as when the system refused to start more.
    pub fn limit_threads(&self, threads: NonZeroUsize) {
        self.shared.not_thread_limit.set(!threads.get());
    }

    /// Lets the thread source raise a limit of one thread.
    #[inline]
    pub fn reconsider_limit(&self) {
        // Only a heap pool can have a source, and testing the feature spares the others the code.
        if cfg!(feature = "alloc") && self.threads() == 1 && self.workers.len() > 1 {
            self.thread_source.inspect(|source| source.reconsider_limit());
        }
    }

    /// Whether each thread index belongs to one thread at a time.
    #[inline]
    pub(crate) fn is_exclusive(&self) -> bool {
        cfg_select! {
            feature = "alloc" => self.exclusive().is_some(),
            _ => false,
        }
    }

    /// Calls `op`, which is a job that was queued by a thread with this floating-point `mode`.
    #[inline]
    pub(crate) fn in_mode_of_job<R>(&self, mode: FloatMode, op: impl FnOnce() -> R) -> R {
        let follows_rayon = cfg_select! {
            feature = "alloc" => self.inbox.is_some_and(|inbox| inbox.follows_rayon),
            _ => false,
        };
        let _restore = (!follows_rayon).then(|| mode.enter());
        op()
    }

    /// As [`ThreadSource::owner`].
    #[inline]
    pub fn owner(&self) -> Option<&'a dyn Any> {
        self.thread_source?.owner()
    }

    /// How many threads can run at once.
    pub(crate) fn cpus(&self) -> usize {
        !self.shared.not_cpus.get()
    }

    /// Says how many threads can run at once. Short loops then use no more than that.
    pub fn set_cpus(&self, cpus: NonZeroUsize) {
        self.shared.not_cpus.set(!cpus.get());
    }

    /// As [`Pool::learned`](crate::Pool::learned).
    pub fn learned(&self) -> impl Iterator<Item = LearnedLoop> + use<'a> {
        let threads = self.threads();
        self.costs().0.iter().filter_map(move |entry| entry.snapshot(threads))
    }

    /// This pool, starting each loop that is in the sorted table `priors` from there. Workers must be given the
    /// result too, for the loops that they start.
    pub const fn with_priors(self, priors: &'a [LoopPrior], digest: Digest) -> Self {
        Self { priors: Some(Priors::new(priors, digest)), ..self }
    }

    /// Starts each loop that has not yet run from `priors`, and no longer from any other table.
    #[inline]
    pub fn load_priors(&self, priors: &'static Priors<'static>) {
        self.shared.loaded_priors.set(priors);
    }

    /// The kappas of a loop.
    pub(crate) fn thresholds(&self, timing: Timing) -> Thresholds {
        policy::thresholds(&self.shared.calibration.get(), timing)
    }

    /// The measurements behind the kappas so far.
    #[inline]
    pub fn kappa(&self) -> KappaPrior {
        measurements(self.shared.calibration.get())
    }

    /// The least work worth waking a thread for, in nanoseconds.
    #[inline]
    pub fn parked_kappa(&self) -> u64 {
        self.thresholds(self.platform.timing()).parked
    }

    /// The least and the greatest measurements that [`set_kappa`](Self::set_kappa) takes unchanged.
    #[inline]
    pub fn kappa_limits(&self) -> [KappaPrior; 2] {
        [1, u64::MAX].map(|extreme| {
            let mut calibration = Calibration::default();
            policy::resume(&mut calibration, self.platform.timing(), [extreme; 3]);
            measurements(calibration)
        })
    }

    /// Goes on from earlier measurements of the kappas.
    #[inline]
    pub fn set_kappa(&self, prior: KappaPrior) {
        let (timing, saved) = (self.platform.timing(), [prior.awake, prior.wake_latency, prior.wake_cost]);
        self.shared.calibration.update(|calibration| policy::resume(calibration, timing, saved));
    }

    /// Whether the calling thread is inside work that others may be waiting for.
    pub fn is_in_parallel_region(&self) -> bool {
        self.local().is_some_and(Local::is_in_parallel_region)
    }

    /// Whether the calling thread is in a call on this pool, with no call on another pool in between.
    pub fn is_current(&self) -> bool {
        let is_this = |current: Option<ThreadContext<'_>>| current.is_some_and(|it| it.pool.is(self));
        self.local().is_some_and(|local| with_context(local, is_this))
    }

    /// The platform that the pool runs on.
    #[inline]
    pub fn platform(&self) -> &'a dyn Platform {
        self.platform
    }

    /// The address of the calling thread's state, if it has any.
    #[inline]
    pub fn local_address(&self) -> Option<usize> {
        self.local().map(|local| ptr::from_ref(local).addr())
    }

    /// The calling thread's state. It must not be stored.
    #[inline]
    pub(crate) fn local(&self) -> Option<&'a Local> {
        // SAFETY: this crate uses it only within the call that asked for it.
        unsafe { self.platform.local() }
    }

    #[inline]
    pub(crate) fn now(&self) -> Stamp {
        Stamp(self.platform.now())
    }

    /// How many workers are parked, about to be, or without a thread.
    #[inline]
    pub fn parked_workers(&self) -> usize {
        self.shared.parked.workers.load(Ordering::Relaxed)
    }

    /// Whether callers keep every CPU busy. One that makes no progress has then most likely been preempted.
    pub(crate) fn is_full_of_callers(&self) -> bool {
        self.shared.active_callers.get() >= self.cpus().min(self.threads()).max(2)
    }

    /// Whether more of its threads are awake than can run at once.
    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        let spare = self.threads().saturating_sub(self.cpus());
        spare > 0 && self.parked_workers() + self.parked_callers() < spare
    }

    pub(crate) fn parked_callers(&self) -> usize {
        self.shared.parked.callers.load(Ordering::Relaxed)
    }

    /// The index of the worker that parks on `parker`.
    #[inline]
    pub(crate) fn index_of(&self, parker: &Parker) -> Option<usize> {
        self.workers.iter().position(|worker| ptr::eq(&worker.parker, parker))
    }

    /// The ranges of the loop slot with this number.
    pub(crate) fn ranges(&self, slot: usize) -> &'a [CachePadded<AtomicRange>] {
        &self.ranges[slot * self.workers.len()..][..self.workers.len()]
    }

    /// Whether both are views of one pool.
    #[inline]
    pub fn is(&self, other: &RawPool<'_>) -> bool {
        ptr::eq(self.shared, other.shared)
    }
}

impl fmt::Debug for RawPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("threads", &self.threads()).finish_non_exhaustive()
    }
}

#[inline]
fn measurements(Calibration { spinning, wake_latency, wake_cost, .. }: Calibration) -> KappaPrior {
    KappaPrior { awake: spinning as u64, wake_latency: wake_latency as u64, wake_cost: wake_cost as u64 }
}
