//! The two-level form, for compilers: an operation is planned once, and then runs its loops.
//!
//! The number of subtasks sizes the operation's scratch memory, so it is fixed before any item runs, from the site's
//! cost. The whole operation is then one metered call. So the pool compares one subtask with many by their real times,
//! with a scan's second pass or a histogram's atomics counted in.

use core::num::NonZeroUsize;
use core::ops::Range;

use granule_core::chunk::{Limits, even_range};
use granule_core::platform::Nanos;
use granule_core::raw::{self, Counts, FastPath, Kind, Meter, PoolLocator, Role, ThreadContext};

use super::ranges::{Code, Ranges, for_ranges};
use super::site::SiteState;
use super::subtasks::Schedule;

/// An operation, as its compiler describes it.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    /// Where its cost is learned.
    pub(crate) site: &'static SiteState,
    /// Its number of items.
    pub(crate) len: usize,
    pub(crate) schedule: Schedule,
    /// The most subtasks that its code can take, whatever the schedule would give.
    pub(crate) max_subtasks: NonZeroUsize,
    /// Whether it has a second version, whose items hold operations of their own.
    pub(crate) has_nested: bool,
    /// Whether its version and subtasks must depend on `len` alone.
    pub(crate) reproducible: bool,
}

/// Which of an operation's versions is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    /// The one that runs each item on one thread.
    Outer,
    /// The one whose items hold operations.
    Nested,
}

/// How a prepared operation runs its loops.
pub(crate) struct Prepared<'p, 'c, P> {
    pool: P,
    /// How many subtasks each loop has: at least 1, and no more than a non-zero length.
    pub(crate) subtasks: usize,
    /// The index of the thread that prepared the operation.
    pub(crate) worker: usize,
    mode: Mode<'p, 'c>,
}

enum Mode<'p, 'c> {
    /// One subtask after another, on this thread.
    Sequential,
    /// Each loop is a call of its own.
    Dynamic(&'static SiteState),
    Metered(&'p mut Metered<'c>),
}

/// The state of an operation between its loops.
struct Metered<'c> {
    meter: Meter<'c>,
    /// The work of its most expensive loop so far. Each loop pays for being shared by itself, and a second pass exists
    /// only because of the subtasks, so this stands for the operation's work.
    max_work: Option<Nanos>,
}

/// Plans `operation`, and calls `run` once to carry it out, on a thread that has an index in the pool.
#[inline]
pub(crate) fn prepare<P: PoolLocator>(
    pool: P,
    operation: Operation,
    run: impl FnOnce(Version, &mut Prepared<'_, '_, P>) -> Code + Send,
) -> Code {
    let Operation { site, len, schedule, max_subtasks, has_nested, reproducible } = operation;
    raw::in_pool_with_context(pool, move |context| {
        let subtasks =
            if reproducible { schedule.reproducible_subtasks(len).min(max_subtasks.get()) } else { 1 };
        let mut plan = Prepared {
            pool,
            subtasks,
            worker: context.map_or(0, ThreadContext::index),
            mode: Mode::Sequential,
        };
        let Some(context) = context else { return run(Version::Outer, &mut plan) };
        let may_nest = has_nested && !reproducible && (1..context.pool().threads()).contains(&len);
        if !may_nest && !reproducible && schedule == Schedule::Dynamic {
            plan.mode = Mode::Dynamic(site);
            return run(Version::Outer, &mut plan);
        }
        // One item is worth measuring only if it may hold operations. It then shares the cost entry of two.
        let timed_len = if may_nest { len.max(2) } else { len };
        let begin = || FastPath::begin(context, site.call(pool).origin::<()>(), timed_len);
        let Some(fast_path) = (timed_len >= 2).then(begin).flatten() else {
            return run_metered(context, operation, may_nest, plan, run);
        };
        let code = run(Version::Outer, &mut plan);
        fast_path.finish();
        site.history.learn_tiny(len, has_nested);
        code
    })
}

#[inline(never)]
fn run_metered<P: PoolLocator>(
    context: ThreadContext<'_>,
    Operation { site, len, schedule, max_subtasks, has_nested, reproducible }: Operation,
    may_nest: bool,
    mut plan: Prepared<'_, '_, P>,
    run: impl FnOnce(Version, &mut Prepared<'_, '_, P>) -> Code,
) -> Code {
    let (origin, alone) = (site.call(plan.pool).origin::<()>(), Counts::of_caller(len, false));
    context.traced(origin, || {
        if len < 2 && !may_nest || Meter::is_needless(context, origin, len.max(2)) {
            site.history.learn_tiny(len, has_nested);
            return (run(Version::Outer, &mut plan), alone);
        }
        let mut meter = Meter::begin(context, origin, Kind::Operation, len.max(2), 0);
        let (timing, predicted) = (meter.timing(), meter.predicted_work());
        let most = if schedule == Schedule::Single { 1 } else { max_subtasks.get().min(len) };
        let threads = meter.plan(Limits::NONE, if reproducible { plan.subtasks } else { most }, predicted);
        let subtasks = match threads {
            _ if reproducible => plan.subtasks,
            1 if meter.is_eager() => schedule.subtasks_after_surprise(len).min(most),
            1 => 1,
            _ => schedule.subtasks(timing, len, predicted, threads).min(most),
        };
        let is_worth_nesting = || site.history.favours_nested(timing, meter.min_work(), len, predicted);
        let is_nested = may_nest && !context.is_saturated() && is_worth_nesting();
        let version = if is_nested { Version::Nested } else { Version::Outer };

        let mut metered = Metered { meter, max_work: None };
        let mode = if subtasks > 1 { Mode::Metered(&mut metered) } else { Mode::Sequential };
        let code = run(version, &mut Prepared { pool: plan.pool, subtasks, worker: plan.worker, mode });

        let work = metered.max_work.unwrap_or(metered.meter.lap());
        metered.meter.replace_work(work);
        let counts = metered.meter.finish(code != 0);
        if has_nested {
            site.history.learn(timing, len, work);
        }
        (code, if counts.role == Role::Leader { counts } else { alone })
    })
}

impl<P: PoolLocator> Prepared<'_, '_, P> {
    /// Runs a loop over `0..len`. `body` is given a range, its subtask, and the index of the thread.
    #[inline]
    pub(crate) fn execute(
        &mut self,
        len: usize,
        body: impl Fn(Range<usize>, usize, usize) -> Code + Sync,
    ) -> Code {
        let Self { pool, subtasks, worker, .. } = *self;
        let this_worker = move || pool.with_context(|context| context.map_or(0, ThreadContext::index));
        let run_subtasks = |ids: Range<usize>, worker| {
            ids.map(|id| body(even_range(len, subtasks, id), id, worker)).find(|&code| code != 0).unwrap_or(0)
        };
        match &mut self.mode {
            Mode::Sequential if subtasks == 1 => body(0..len, 0, worker),
            Mode::Sequential => run_subtasks(0..subtasks, worker),
            Mode::Dynamic(site) => for_ranges(pool, site, len, |range| body(range, 0, this_worker())),
            Mode::Metered(metered) => metered.run(len, subtasks, |ids| run_subtasks(ids, this_worker())),
        }
    }
}

#[cfg(not(freestanding))]
impl<P: PoolLocator> Prepared<'_, '_, P> {
    /// Runs a loop that updates cells with atomics, in any ranges. `body` is given a range, whether it runs alone, and
    /// the index of the thread. Only running alone fixes the order of the updates, as a `reproducible` context must.
    pub(crate) fn execute_atomic(
        &mut self,
        site: &SiteState,
        len: usize,
        reproducible: bool,
        body: impl Fn(Range<usize>, bool, usize) -> Code + Sync,
    ) -> Code {
        use super::contention::{Contention, Way};

        let threads = self.pool.with_context(|context| context.map_or(1, |context| context.pool().threads()));
        if reproducible || threads == 1 || matches!(self.mode, Mode::Sequential) {
            return body(0..len, true, self.worker);
        }
        let start = std::time::Instant::now();
        let run = |part: Range<usize>, way| match way {
            Way::Alone => body(part, true, self.worker),
            Way::Shared => self.execute(part.len(), |range, _, worker| {
                body(part.start + range.start..part.start + range.end, false, worker)
            }),
        };
        let contention = site.contention.get_or_init(|| Box::new(Contention::new()));
        contention.run(len, threads, || start.elapsed().as_secs_f32() * 1e9, run)
    }
}

impl Metered<'_> {
    /// Runs a loop of `len` items, whose indices are its `subtasks`.
    fn run(&mut self, len: usize, subtasks: usize, body: impl Fn(Range<usize>) -> Code + Sync) -> Code {
        // The time between loops is not their work.
        self.meter.lap();
        self.meter.replace_work(0);
        let body = Ranges::new(body, Some((len, subtasks)));
        // SAFETY: the body is new, its indices own nothing, and the version runs its loops on its own thread.
        let code = unsafe { raw::run_metered(&mut self.meter, &body, subtasks) };
        let work = self.meter.replace_work(0);
        self.max_work = self.max_work.max(Some(work));
        if self.meter.timing().has_clock() {
            self.meter.expect(work);
        }
        code
    }
}
