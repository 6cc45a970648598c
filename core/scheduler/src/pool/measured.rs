//! Runs a loop on its caller in timed pieces, shares the rest once that pays, and learns from the call.

use super::job::Task;
use super::observe::{Observation, Role, Tally};
use super::policy::{self, Crew, Kappa, Supply, Tuning};
use super::publish::{self, Outcome, Plan};
use super::record::Record;
use super::rivals::Presence;
use super::site::Origin;
use super::stopwatch::Stopwatch;
use super::{Flow, ThreadContext};
use crate::chunk::{Limits, Rate, Schedule, eighth, take_front};
use crate::platform::{Nanos, SignalMask, Stamp, Timing};

/// Finishes `task`.
///
/// # Safety
///
/// `task.unrun` ends at the loop's length and is unused, and `task.caller` has run all positions before it.
#[inline(never)]
pub(super) unsafe fn run(context: Option<ThreadContext<'_>>, origin: Origin, mut task: Task<'_>) {
    let Some(context) = context else { return run_untimed(&mut task) };
    let observation = Observation::begin(context);
    let (skipped, len) = (task.unrun.start, task.unrun.end);
    let is_auto = task.limits.schedule() == Schedule::Auto;
    let mut shared = None;
    if len >= 2
        && skipped < len
        && let Some((mut call, predicted)) = Measured::start(context, origin, len, skipped, is_auto)
    {
        // SAFETY: the caller's duty is the same.
        let flow = unsafe { call.run(&mut task, predicted) };
        call.learn(flow);
        shared = call.shared;
    } else {
        run_untimed(&mut task);
    }
    if let Some(observation) = observation {
        let role = if shared.is_some_and(|outcome| outcome.threads > 1) { Role::Leader } else { Role::Alone };
        let inline = Tally { items: task.body.items_in(0..task.unrun.start), steals: 0 };
        observation.end(origin, role, shared.map_or(inline, |outcome| outcome.own));
    }
}

pub(super) fn run_untimed(task: &mut Task<'_>) {
    // An empty loop has one run too, whose part is its result.
    let mut goes_on = task.unrun.start < task.unrun.end || task.unrun.end == 0;
    while goes_on {
        goes_on = run_piece(task, usize::MAX) == Flow::Continue && task.unrun.start < task.unrun.end;
    }
}

pub(super) fn run_piece(task: &mut Task<'_>, wanted: usize) -> Flow {
    run_pieces(task, wanted, |_, _| None)
}

/// Runs about `wanted` items on the caller, and goes on while `after` gives the length of another piece.
/// That is told how many items ran, and how many are still to run.
#[inline]
fn run_pieces(
    task: &mut Task<'_>,
    wanted: usize,
    mut after: impl FnMut(usize, usize) -> Option<usize>,
) -> Flow {
    let (limits, unrun) = (task.limits, &mut *task.unrun);
    let first = take_front(unrun, limits.piece(wanted, unrun.len()));
    let (mut items, mut last_flow) = (first.len(), Flow::Continue);
    let mut more = |flow| {
        last_flow = flow;
        let left = if flow == Flow::Continue { unrun.len() } else { 0 };
        items = limits.piece(after(items, left)?, left);
        (left > 0 && !limits.cuts(unrun.end)).then(|| take_front(unrun, items))
    };
    // SAFETY: the pieces come from the front of `unrun`, which follows what the caller has run.
    unsafe { task.caller.run(first, &mut more) };
    last_flow
}

/// One timed call. `foreign` also uses one for an operation of several loops.
pub(super) struct Measured<'a> {
    context: ThreadContext<'a>,
    origin: Origin,
    pub(super) record: &'a Record,
    pub(super) timing: Timing,
    pub(super) kappa: Kappa,
    pub(super) watch: Stopwatch<'a>,
    start: Stamp,
    /// The time from the thread's last loop to `start`.
    gap: Nanos,
    len: usize,
    /// The items that ran untimed before this.
    skipped: usize,
    /// The timed items that surely ran on the caller. Of a piece that stops the loop, only the first did.
    surely_run: usize,
    pub(super) work: Nanos,
    /// The site's tuning while it binds this call.
    pub(super) tuning: Tuning,
    /// The last crew that was considered, if the loop deserved more than one thread.
    pub(super) considered: Option<Crew>,
    pub(super) shared: Option<Outcome>,
    presence: Option<Presence<'a>>,
}

impl<'a> Measured<'a> {
    /// Starts timing a call of `len` items and predicts its work. `None` if it `may_skip` that, and is too small
    /// to share from inside a loop that is sated with threads.
    #[inline]
    pub(super) fn start(
        context: ThreadContext<'a>,
        origin: Origin,
        len: usize,
        skipped: usize,
        may_skip: bool,
    ) -> Option<(Self, Option<Nanos>)> {
        let (pool, record) = (context.pool, context.record(origin, len));
        let timing = pool.platform.timing();
        let kappa = pool.shared.kappa.get(timing);
        let predicted = record.work(len);
        if may_skip && context.is_sheltered() && predicted.is_some_and(|work| work < kappa.asleep) {
            return None;
        }

        let watch = Stopwatch::start(context, timing);
        let start = watch.last();
        let gap = timing.between(context.local.stamp.get(), start);
        let untimed = context.local.untimed.replace(0);
        if untimed != 0
            && gap >= kappa.asleep
            && let Some(previous) = pool.sites.at(untimed)
        {
            previous.suspect();
        }
        let call = Self {
            context,
            origin,
            record,
            timing,
            kappa,
            watch,
            start,
            gap,
            len,
            skipped,
            surely_run: 1,
            work: 0,
            tuning: Tuning::INITIAL,
            considered: None,
            shared: None,
            presence: None,
        };
        Some((call, predicted))
    }

    /// # Safety
    ///
    /// As [`run`].
    pub(super) unsafe fn run(&mut self, task: &mut Task<'_>, predicted: Option<Nanos>) -> Flow {
        let len = task.unrun.end;
        // A loop that has left the shortcut midway, or is under suspicion, may cost anything.
        let trusted = predicted.filter(|_| self.skipped == 0 && !self.record.is_suspect());
        let (limits, threads) = (task.limits, self.context.pool.threads());
        let unseen = limits.schedule() != Schedule::Auto
            || predicted.is_none() && policy::shares_unseen(self.timing, len, threads);
        if trusted.is_some() {
            self.tuning = self.record.tuning();
        }
        let mut plan = trusted
            .or(unseen.then_some(policy::UNKNOWN_WORK))
            .and_then(|work| self.plan(limits, task.unrun.len(), work));
        let mut wanted = if trusted.is_some() { eighth(len) } else { 1 };
        loop {
            if let Some(plan) = plan.take() {
                // SAFETY: the caller's duty, which running pieces from the front keeps true.
                if let Some(flow) = unsafe { self.share(task, plan) } {
                    return flow;
                }
                // The pool may have room again long before an eighth of a large loop has run.
                if plan.work != policy::UNKNOWN_WORK {
                    wanted = wanted.min(Rate::new(task.unrun.len(), plan.work).items_in(self.kappa.asleep));
                }
            }
            let flow = run_pieces(task, wanted, |items, left| {
                let lap = self.watch.lap();
                self.work = self.work.saturating_add(lap);
                if left == 0 {
                    return None;
                }
                self.surely_run += items;
                let rate = Rate::new(items, lap);
                if policy::is_evidence(self.timing, lap) {
                    plan = self.plan(limits, left, rate.time_for(left));
                }
                wanted = match trusted {
                    Some(_) => rate.items_in(policy::inline_piece(self.timing)).max(eighth(len)),
                    None => policy::next_probe(items, len),
                };
                plan.is_none().then_some(wanted)
            });
            if flow != Flow::Continue || task.unrun.start == task.unrun.end {
                return flow;
            }
        }
    }

    /// How to share the `left` items, which look like `rest` of work, if that pays.
    #[inline]
    pub(super) fn plan(&mut self, limits: Limits, left: usize, rest: Nanos) -> Option<Plan> {
        match limits.schedule() {
            Schedule::Auto if rest < self.kappa.awake => None,
            Schedule::Auto => self.plan_crew(limits, left, rest),
            _ => self.plan_as_told(limits, left),
        }
    }

    #[cold]
    fn plan_as_told(&self, limits: Limits, left: usize) -> Option<Plan> {
        let supply = self.context.supply(limits.most_shares(left));
        let crew = Crew { useful: supply.seats, wanted: supply.seats, shares: supply.seats, wake: true };
        (supply.seats > 1).then(|| self.plan_for(crew, supply, policy::UNKNOWN_WORK))
    }

    #[inline]
    fn plan_for(&self, crew: Crew, supply: Supply, work: Nanos) -> Plan {
        let Self { origin, timing, kappa, .. } = *self;
        // An explicit schedule plans without an estimate, but the site may have one.
        let expected = if work == policy::UNKNOWN_WORK { self.record.work(self.len) } else { None };
        let signal_mask = SignalMask::for_call(self.context.pool.platform, expected.unwrap_or(work));
        Plan {
            origin,
            crew,
            supply,
            work,
            timing,
            kappa,
            start: self.watch.last(),
            narrow_for: 0,
            signal_mask,
        }
    }

    #[inline(never)]
    fn plan_crew(&mut self, limits: Limits, left: usize, rest: Nanos) -> Option<Plan> {
        let streak = self.context.streak(self.timing, self.start);
        let elapsed = self.timing.between(self.start, self.watch.last());
        let allowance = policy::narrow_allowance(self.timing, self.record.wide(self.len));
        if elapsed.saturating_add(rest) > allowance && elapsed > 0 && self.tuning.halvings() > 0 {
            self.record.set_tuning(self.tuning.after_failure());
            self.tuning = Tuning::INITIAL;
        }
        if self.presence.is_none() && rest >= self.kappa.asleep && !policy::may_block(self.timing, rest, left)
        {
            self.presence = self.context.count_in();
        }
        let mut supply = self.context.supply(limits.most_shares(left));
        supply.cpus = supply.cpus.saturating_sub(self.context.rivals()).max(1);
        let crew =
            Crew::choose(self.timing, self.kappa, supply, self.tuning, rest, left, streak.unwrap_or(0));
        if crew.useful > 1 {
            self.considered = Some(crew);
        }
        if crew.shares < 2 {
            return None;
        }
        if crew.wake {
            self.context.adapt_patience(streak);
        }
        let narrow_for = if self.tuning.halvings() > 0 { allowance.saturating_sub(elapsed) } else { 0 };
        Some(Plan { narrow_for, ..self.plan_for(crew, supply, rest) })
    }

    /// `None` if the pool has no room for the loop just now.
    ///
    /// # Safety
    ///
    /// As [`run`].
    #[inline(never)]
    pub(super) unsafe fn share(&mut self, task: &mut Task<'_>, plan: Plan) -> Option<Flow> {
        let items = task.unrun.len();
        // SAFETY: the caller's duty is the same.
        let outcome = unsafe { publish::share(self.context, task, plan) }?;
        let elapsed = self.watch.settle(outcome.work);
        // An explicit schedule has overheads of its own, which say nothing of other loops'.
        if task.limits.schedule() == Schedule::Auto {
            self.context.pool.shared.kappa.observe_shared(self.timing, self.kappa, &outcome, items, elapsed);
        }
        self.work = self.work.saturating_add(outcome.work);
        self.shared = Some(outcome);
        Some(outcome.flow)
    }

    pub(super) fn learn(&self, flow: Flow) {
        self.context.local.stamp.set(self.watch.last());
        #[cfg(feature = "alloc")]
        self.context.local.wide_call.set(None);
        if !self.timing.has_clock() {
            return;
        }
        let work = match (flow, self.skipped) {
            (Flow::Continue, 0) => self.work,
            (Flow::Continue, skipped) => Rate::new(self.len - skipped, self.work).time_for(self.len),
            _ => Rate::new(self.surely_run, self.work).time_for(self.len),
        };
        // A loop that stopped early gives only an upper bound. Taken for its cost, its time would make the next
        // call's pieces far too long; and the bound, unless it is small, would share a search that ends at once.
        if flow != Flow::Continue && work >= self.kappa.awake {
            return self.record.suspect();
        }
        let threads = self.shared.map_or(1, |outcome| outcome.threads);
        let estimate = self.record.learn_work(self.len, work, threads);
        let prefers_inline =
            self.considered.is_some_and(|crew| crew.wanted == 1) && self.tuning.has_settled();
        let burst_start = &self.context.local.burst_start;
        // After a tiny loop, the next is measured at once, as it may need fewer readings.
        if estimate >= self.kappa.awake && !policy::continues_streak(self.timing, self.gap) {
            burst_start.set(self.start);
        }
        let burst = if self.shared.is_some() {
            Nanos::MAX
        } else {
            self.timing.between(burst_start.get(), self.start)
        };
        match policy::inline_terms(self.timing, self.kappa, estimate, self.gap, burst, prefers_inline) {
            Some((most_work, proof)) => {
                let below = Rate::new(self.len, estimate).items_in(most_work).max(self.len.saturating_add(1));
                self.record.allow_inline(self.context.pool, below, proof);
            }
            None => self.record.forbid_inline(),
        }
        if self.shared.is_none() {
            self.context.pool.shared.kappa.observe_declined(self.timing, self.kappa, work);
        }
        if let Some(crew) = self.considered {
            self.learn_width(crew, flow);
        }
    }

    #[inline(never)]
    fn learn_width(&self, crew: Crew, flow: Flow) {
        self.context.extend_streak(self.kappa, crew, self.work, self.watch.last());
        if flow != Flow::Continue || self.skipped > 0 {
            return;
        }
        let elapsed = self.timing.between(self.start, self.watch.last());
        let wide = self.record.wide(self.len);
        if self.tuning.halvings() > 0 {
            let widened = self.shared.is_some_and(|outcome| outcome.widened);
            let tuning = if widened {
                self.tuning.after_failure()
            } else {
                self.tuning.after_narrow_call(policy::keeps_up(elapsed, wide), crew.shares > 1)
            };
            self.record.set_tuning(tuning);
        } else if crew.shares == crew.useful && self.shared.is_some_and(|outcome| outcome.threads > 1) {
            self.record.set_wide(self.len, policy::next_wide(wide, elapsed));
            self.record.set_tuning(self.record.tuning().after_wide_call());
            #[cfg(feature = "alloc")]
            self.context.local.wide_call.set(Some(super::sequel::WideCall {
                record: core::ptr::from_ref(self.record).addr(),
                len: self.len,
                before: wide,
                elapsed,
            }));
        }
    }
}
