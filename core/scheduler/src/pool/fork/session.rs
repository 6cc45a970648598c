//! One thread's way through a recursion of joins: from the outermost one, or from a stolen job.

use core::cell::{Cell, OnceCell};
use core::ptr;

use super::desk::{DeskLease, Offering};
use super::thief::recruit_for_offers;
use crate::platform::{Nanos, SignalMask, Stamp, Timing};
use crate::pool::observe::{Observation, Role, Tally};
use crate::pool::policy::{self, Crew, Kappa, Tokens, Tuning};
use crate::pool::site::Origin;
use crate::pool::stopwatch::Stopwatch;
use crate::pool::{CallSite, PoolLocator, ThreadContext, sleep};

/// How far a session goes to get help. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// It is expected to end soon.
    Alone,
    /// It offers jobs to threads that are awake.
    Awake,
    /// It wakes threads for them too.
    Sleepers,
}

pub(super) struct Session<'a> {
    pub(super) context: ThreadContext<'a>,
    pub(super) origin: Origin,
    timing: Timing,
    kappa: Kappa,
    start: Stamp,
    reach: Cell<Reach>,
    /// How many threads it expected at its start.
    crew: Cell<usize>,
    tokens: Cell<Tokens>,
    /// The time up to which tokens have been earned.
    paid_until: Cell<Stamp>,
    /// The fuel that the next look leaves, if it offers nothing.
    coast: Cell<u32>,
    /// How many of its jobs other threads ran.
    pub(super) helped: Cell<usize>,
    /// Taken at the first offer, with an `Offering` unless one is `inherited`.
    desk: OnceCell<(DeskLease<'a>, Option<Offering<'a>>)>,
    /// In a stolen job, that of the outermost join.
    inherited: Option<&'a Offering<'a>>,
    narrow: Cell<Option<Narrow>>,
    signal_mask: Cell<SignalMask>,
}

/// A recursion that is expected to be too small for all the pool.
#[derive(Clone, Copy)]
struct Narrow {
    threads: usize,
    start: Stamp,
    allowance: Nanos,
}

impl Narrow {
    fn threads_at(self, timing: Timing, now: Stamp) -> usize {
        policy::overrun_threads(self.threads, self.allowance, timing.between(self.start, now))
    }
}

/// Calls `op`, whose joins divide work on `len` items, and tells it how many threads are likely to take part.
#[inline]
pub fn divide<H: PoolLocator, R, F: FnOnce(usize) -> R>(call: CallSite<H>, len: usize, op: F) -> R {
    call.pool.with_context(|context| match context {
        Some(context) => {
            let op = |session: &Session<'_>| op(session.crew.get());
            Session::outermost(context, call.origin::<F>(), len, policy::least_divided_work, op)
        }
        None => op(1),
    })
}

impl<'a> Session<'a> {
    #[inline]
    fn new(context: ThreadContext<'a>, origin: Origin, timing: Timing, start: Stamp) -> Self {
        Self {
            context,
            origin,
            timing,
            kappa: context.pool.shared.kappa.get(timing),
            start,
            reach: Cell::new(Reach::Alone),
            crew: Cell::new(1),
            tokens: Cell::new(Tokens::RESERVE_ONLY),
            paid_until: Cell::new(start),
            coast: Cell::new(policy::FIRST_COAST),
            helped: Cell::new(0),
            desk: OnceCell::new(),
            inherited: None,
            narrow: Cell::new(None),
            signal_mask: Cell::new(SignalMask::NONE),
        }
    }

    /// Calls `op` in this thread's session, or else in a new one.
    #[inline]
    pub(super) fn ensure<R>(
        context: ThreadContext<'_>,
        origin: Origin,
        op: impl FnOnce(&Session<'_>, bool) -> R,
    ) -> R {
        // SAFETY: the session is borrowed by a call of `run` further up this stack. `op` cannot keep it, and
        // as it must accept any lifetime, cannot put a shorter-lived reference into it.
        match unsafe { context.local.forking.session.get().cast::<Session<'_>>().as_ref() } {
            Some(session) => op(session, false),
            None => {
                Session::outermost(context, origin, 2, policy::least_forked_work, |session| op(session, true))
            }
        }
    }

    /// Runs `op` as a new session, and learns what it costs.
    #[inline]
    fn outermost<R>(
        context: ThreadContext<'a>,
        origin: Origin,
        len: usize,
        least_shared: fn(Kappa) -> Nanos,
        op: impl FnOnce(&Self) -> R,
    ) -> R {
        let observation = Observation::begin(context);
        let (record, timing) = (context.record(origin, len), context.pool.platform.timing());
        let mut watch = Stopwatch::start(context, timing);
        let session = Self::new(context, origin, timing, watch.last());
        let predicted = record.work(len).unwrap_or(policy::UNKNOWN_WORK);
        let crew = (predicted >= least_shared(session.kappa)).then(|| session.plan(predicted));

        let result = session.run(op);

        let (work, helped) = (watch.lap(), session.helped.get());
        if timing.has_clock() {
            record.learn_work(len, work, (1 + helped).min(context.pool.threads()));
        }
        if let Some(crew) = crew {
            context.extend_streak(session.kappa, crew, work, watch.last());
        }
        if let Some(observation) = observation {
            let role = if helped > 0 { Role::Leader } else { Role::Alone };
            observation.end(origin, role, Tally { items: len.saturating_sub(helped.min(1)), steals: 0 });
        }
        result
    }

    /// Runs `op` as the session of a stolen job, and returns its work.
    pub(super) fn stolen(
        context: ThreadContext<'a>,
        origin: Origin,
        terms: Terms<'a>,
        op: &mut dyn FnMut(),
    ) -> Nanos {
        let (observation, timing) = (Observation::begin(context), context.pool.platform.timing());
        let mut watch = Stopwatch::start(context, timing);
        let session = Self { inherited: terms.offering, ..Self::new(context, origin, timing, watch.last()) };
        session.reach.set(terms.reach);
        session.tokens.set(terms.tokens);
        session.narrow.set(terms.narrow);
        session.signal_mask.set(terms.signal_mask);
        terms.signal_mask.run(context.pool.platform, || session.run(|_| op()));
        if let Some(observation) = observation {
            observation.end(origin, Role::Helper, Tally { items: 1, steals: 1 });
        }
        watch.lap()
    }

    #[inline]
    fn run<R>(&self, op: impl FnOnce(&Self) -> R) -> R {
        let _session = self.context.local.forking.switch_session(ptr::from_ref(self).cast());
        op(self)
    }

    #[inline(never)]
    fn plan(&self, work: Nanos) -> Crew {
        let (context, streak) = (self.context, self.context.streak(self.timing, self.start));
        let supply = context.supply(usize::MAX);
        let kappa = policy::fork_kappa(self.kappa);
        let crew = Crew::choose(self.timing, kappa, supply, Tuning::INITIAL, work, 1, streak.unwrap_or(0));
        if crew.shares > 1 && !(context.is_sheltered() && work < self.kappa.asleep) {
            self.expect_work(work);
            self.crew.set(crew.shares.min(supply.cpus));
            self.reach.set(if crew.wake { Reach::Sleepers } else { Reach::Awake });
            self.tokens.set(Tokens::RESERVE_ONLY.earning(self.timing, work.saturating_mul(2)));
            if crew.wake {
                context.adapt_patience(streak);
            }
            let threads = if crew.wake { crew.shares } else { crew.wanted };
            if threads < supply.seats.min(supply.cpus) && sleep::is_otherwise_idle(context.pool, None) {
                let allowance = policy::fork_allowance(self.kappa, work, crew.shares);
                self.narrow.set(Some(Narrow { threads, start: self.start, allowance }));
            }
        }
        crew
    }

    /// At a `join` for which there was no fuel: the desk on which to offer it, if it is to be offered. The
    /// first of a session needs no look at the clock.
    #[inline]
    pub(super) fn look(&self, is_first: bool) -> Option<usize> {
        let desk = if is_first && self.reach.get() == Reach::Alone { None } else { self.decide() };
        if desk.is_none() {
            self.context.local.forking.fuel.set(self.coast.replace(policy::next_coast(self.coast.get())));
        }
        desk
    }

    fn decide(&self) -> Option<usize> {
        let pool = self.context.pool;
        if !self.tokens.get().are_plenty() {
            let has_offer = self.context.local.forking.desk.get().and_then(|desk| pool.deque(desk).glimpse());
            if has_offer.is_some() && self.reach.get() == Reach::Sleepers || pool.threads() == 1 {
                return None;
            }
            if self.reach.get() != Reach::Sleepers || self.tokens.get().spend().is_none() {
                self.read_clock();
            }
            if self.reach.get() == Reach::Alone || has_offer.is_some() && !self.tokens.get().are_plenty() {
                return None;
            }
        }
        self.tokens.set(self.tokens.get().spend()?);
        if self.desk.get().is_none() {
            let lease = DeskLease::take(self.context)?;
            let threads = self.narrow.get().map_or(pool.workers.len(), |narrow| narrow.threads);
            self.desk.get_or_init(|| (lease, self.inherited.is_none().then(|| Offering::new(pool, threads))));
        }
        self.coast.set(policy::FIRST_COAST);
        self.desk.get().map(|(lease, _)| lease.number)
    }

    /// Earns tokens, and reaches further if the session has lasted longer than expected.
    fn read_clock(&self) {
        let now = self.context.now();
        let (woke_before, mut has_widened) = (self.wakes(), false);
        let unpaid = self.timing.between(self.paid_until.get(), now);
        // Without a clock, time is counted in looks.
        if unpaid >= self.timing.hand_off() || !self.timing.has_clock() {
            self.paid_until.set(now);
            self.tokens.set(self.tokens.get().earning(self.timing, unpaid.max(self.timing.hand_off())));
            if self.timing.between(self.start, now) >= self.kappa.asleep / 2 {
                self.reach.set(Reach::Sleepers);
                self.expect_work(self.timing.between(self.start, now));
            }
        }
        if let Some((narrow, offering)) = self.narrow.get().zip(self.offering()) {
            let (threads, all) = (narrow.threads_at(self.timing, now), self.context.pool.workers.len());
            has_widened = threads > narrow.threads && offering.widen(threads.min(all));
            if threads >= all {
                self.narrow.set(None);
            }
        }
        // The jobs on offer may be many, and further offers would then wake nobody.
        if has_widened || self.wakes() && !woke_before {
            recruit_for_offers(self.context.pool);
        }
        if self.reach.get() == Reach::Alone {
            self.tokens.set(Tokens::RESERVE_ONLY);
            self.paid_until.set(self.start);
        }
    }

    /// Has thieves take this thread's signal mask, if a session of so much work should.
    fn expect_work(&self, work: Nanos) {
        if self.signal_mask.get() == SignalMask::NONE {
            self.signal_mask.set(SignalMask::for_call(self.context.pool.platform, work));
        }
    }

    fn offering(&self) -> Option<&Offering<'a>> {
        self.inherited.or(self.desk.get().and_then(|(_, offering)| offering.as_ref()))
    }

    /// The first half of an offered join has ended. The second may be as large, so it gets a look at once.
    #[inline]
    pub(super) fn after_first_half(&self) {
        if !self.tokens.get().are_plenty() || self.narrow.get().is_some() {
            self.read_clock();
        }
        self.context.local.forking.fuel.set(0);
    }

    /// Whether an offer should wake a thread.
    #[inline]
    pub(super) fn wakes(&self) -> bool {
        self.reach.get() == Reach::Sleepers
    }

    #[inline]
    pub(super) fn terms(&self) -> Terms<'_> {
        let (reach, narrow) = (self.reach.get(), self.narrow.get());
        Terms {
            reach,
            tokens: self.tokens.get().for_thief(),
            narrow,
            offering: self.offering(),
            signal_mask: self.signal_mask.get(),
        }
    }

    #[inline]
    pub(super) fn stopwatch(&self) -> Stopwatch<'a> {
        Stopwatch::start(self.context, self.timing)
    }
}

/// What a stolen job's session inherits.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    reach: Reach,
    tokens: Tokens,
    narrow: Option<Narrow>,
    offering: Option<&'a Offering<'a>>,
    signal_mask: SignalMask,
}
