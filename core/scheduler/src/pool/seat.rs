//! One participant's work in a shared loop: claim, run, deposit, steal.

use core::ops::Range;

use super::board::Notice;
use super::job::Participant;
use super::observe::{Observation, Role, Tally};
use super::publish::{AbortOnUnwind, SharedLoop};
use super::stopwatch::Stopwatch;
use super::{COMPACT, Flow, ThreadContext, policy, sleep};
use crate::chunk::{Pace, Rate, Schedule, take_front};
use crate::platform::{Nanos, Panic, Stamp};
use crate::queue::Lane;
use crate::sync::{Ordering, Padded};

/// The ownership of one lane, and of the positions taken from the lanes and not yet used.
pub(super) struct Seat<'a> {
    context: ThreadContext<'a>,
    shared: &'a SharedLoop<'a>,
    notice: &'a Notice,
    lanes: &'a [Padded<Lane>],
    number: usize,
    /// The lane that was last stolen from.
    victim: usize,
    /// Claimed and not yet used.
    held: Range<usize>,
    /// The blocks that stayed in the lane at the last claim. Thieves may have taken some since.
    in_lane: usize,
    /// Where the span that ends at `held.start` began.
    span_start: usize,
    pace: Pace,
    work: Nanos,
    /// None where nothing can observe it, which lets a seat move without a call to `memcpy`.
    tally: [Tally; !COMPACT as usize],
}

impl<'a> Seat<'a> {
    #[cfg_attr(feature = "std", inline)]
    fn new(context: ThreadContext<'a>, shared: &'a SharedLoop<'a>, board: usize, number: usize) -> Self {
        Self {
            context,
            shared,
            notice: &context.pool.boards[board].notice,
            lanes: context.pool.lanes_of(board),
            number,
            victim: number + 1,
            held: 0..0,
            in_lane: 0,
            span_start: 0,
            pace: shared.first_pace,
            work: 0,
            tally: Default::default(),
        }
    }

    /// Seat 0, taken before the door opens. Its span goes on from the `prefix` positions already run.
    #[inline]
    pub(super) fn for_caller(
        context: ThreadContext<'a>,
        shared: &'a SharedLoop<'a>,
        board: usize,
        prefix: usize,
    ) -> Self {
        let mut seat = Self::new(context, shared, board, 0);
        seat.take_on(shared.round.home(0));
        seat.span_start -= prefix;
        seat
    }

    /// A free seat, for a thread inside the door. The same thread tends to get the same one, and a warm cache.
    #[inline]
    pub(super) fn for_visitor(
        context: ThreadContext<'a>,
        shared: &'a SharedLoop<'a>,
        board: usize,
    ) -> Option<Self> {
        let lanes = context.pool.lanes_of(board);
        let seats = shared.seats();
        let index = if context.index() == 0 { shared.caller } else { context.index() };
        // Threads without a seat of their number start their searches apart.
        let usual = if COMPACT || index < seats {
            index.min(seats)
        } else {
            1 + index % seats.saturating_sub(1).max(1)
        };
        let number =
            (usual..seats).chain(1..usual).find(|&number| lanes[number].sit(shared.round, number))?;
        let mut seat = Self::new(context, shared, board, number);
        if let Some((blocks, in_lane)) = lanes[number].claim(shared.round, |left| seat.claim_size(left)) {
            seat.hold(blocks, in_lane);
            seat.span_start = seat.held.start;
        }
        Some(seat)
    }

    pub(super) fn number(&self) -> usize {
        self.number
    }

    /// Like `attend`, for a thread that came to help.
    pub(super) fn attend_as_visitor(self, has_slept: bool) -> Nanos {
        let guard = AbortOnUnwind;
        // A waker leaves further wakes to the threads that it woke. It may also have counted this one twice, as
        // inside and as free, which `seek_help` puts right only if it gets to run.
        let will_seek_help = self.in_lane > 0 && self.shared.limits.schedule() == Schedule::Auto;
        if (COMPACT || has_slept || !will_seek_help) && self.shared.plan.crew.wake {
            sleep::recruit_for(self.context.pool, self.notice, self.shared);
        }
        let (origin, observation) = (self.shared.plan.origin, Observation::begin(self.context));
        let (shared, platform) = (self.shared, self.context.pool.platform);
        let (work, tally) =
            shared.plan.signal_mask.run(platform, || shared.float_mode.run(|| self.attend(None)));
        if let Some(observation) = observation {
            observation.end(origin, Role::Helper, tally);
        }
        core::mem::forget(guard);
        work
    }

    /// Works until no lane has blocks, as the caller's `participant` or as a new one. Returns the work done.
    /// A panic is recorded in the loop, and its remaining positions are discarded.
    pub(super) fn attend(mut self, mut participant: Option<&mut dyn Participant>) -> (Nanos, Tally) {
        let (context, shared, notice) = (self.context, self.shared, self.notice);
        let platform = context.pool.platform;
        let is_sated = shared.plan.crew.is_sated(shared.plan.supply, context.pool.threads());
        context.inside(&shared.frame, is_sated.then_some(&notice.door), || {
            let mut outcome = platform.catch_panic(&mut || match participant.take() {
                Some(participant) => self.work(participant),
                None => shared.body.participate(&mut |participant| self.work(participant)),
            });
            while let Err(panic) = outcome {
                let mut surplus = self.record_panic(panic);
                // Dropping a payload or an item may panic again.
                outcome = platform.catch_panic(&mut || {
                    surplus = None;
                    self.discard_all();
                });
            }
        });
        (self.work, self.tally.first().copied().unwrap_or_default())
    }

    fn work(&mut self, participant: &mut dyn Participant) {
        loop {
            if !self.held.is_empty() {
                let mut watch = Stopwatch::start(self.context, self.shared.plan.timing);
                while let Some(first) = self.next_piece() {
                    let mut items = first.len();
                    let mut more = |flow| {
                        self.after_piece(items, flow, &mut watch);
                        if self.shared.cuts {
                            None
                        } else {
                            self.next_piece().inspect(|piece| items = piece.len())
                        }
                    };
                    // SAFETY: the pieces were ours and have left `held`; claims from our own lane follow each
                    // other, and none is run after one has been discarded.
                    unsafe { participant.run(first, &mut more) };
                }
                // SAFETY: the loop's table is made for its job.
                unsafe { participant.deposit(self.shared.runs, self.span_start..self.held.start) };
            }
            if !self.steal() {
                return;
            }
        }
    }

    /// The next positions of our own lane, unless the loop has stopped before them.
    #[cfg_attr(feature = "std", inline)]
    fn next_piece(&mut self) -> Option<Range<usize>> {
        while !self.held.is_empty() || self.claim() {
            if self.is_stopped() {
                self.discard_held();
                continue;
            }
            // A block can be far longer than a chunk should be; a stop must not wait for all of it.
            let (held, full) = (self.held.len(), self.pace.full());
            let items = self.shared.limits.piece(if held / 2 > full { full } else { held }, held);
            return Some(take_front(&mut self.held, items));
        }
        None
    }

    #[cfg_attr(feature = "std", inline)]
    #[cfg_attr(not(feature = "std"), inline(never))]
    fn after_piece(&mut self, items: usize, flow: Flow, watch: &mut Stopwatch<'_>) {
        match flow {
            Flow::Continue => {}
            Flow::SkipLater => self.stop_at(self.held.start),
            Flow::Stop => self.stop_at(0),
        }
        let lap = watch.lap();
        self.work = self.work.saturating_add(lap);
        // The compact policy neither counts items nor changes its pace.
        let Some(tally) = self.tally.first_mut() else { return };
        tally.items += self.shared.body.items_in(self.held.start - items..self.held.start);
        if (self.in_lane > 0 || !self.held.is_empty()) && self.shared.limits.schedule() != Schedule::Dynamic {
            let (plan, rate) = (&self.shared.plan, Rate::new(items, lap));
            self.pace = self.pace.towards(policy::pace(plan.timing, plan.kappa, rate, self.work));
            self.seek_help(rate, watch);
        }
    }

    /// Adds seats and wakes threads, if what is left of the loop deserves more than it has.
    fn seek_help(&self, rate: Rate, watch: &mut Stopwatch<'_>) {
        let plan = &self.shared.plan;
        let ahead = rate.time_for(self.shared.blocks.items_in(self.in_lane));
        // Help that comes after this lane has been emptied is no use.
        if ahead < plan.kappa.asleep / 2 || self.is_stopped() {
            return;
        }
        let any_sleep = self.context.pool.shared.sleepers.count(true) > 0;
        if any_sleep || plan.crew.shares < plan.supply.seats {
            self.add_seats(rate, ahead, watch.last());
            // A look at the door would join the queue of those who are passing it.
            let (seats, elapsed) = (self.shared.seats(), plan.timing.between(plan.start, watch.last()));
            let is_filling = elapsed < policy::filling_time(plan.kappa, seats)
                && sleep::are_awake(self.context.pool, seats);
            if any_sleep && !is_filling && self.notice.door.wanted() > 0 {
                sleep::recruit_for(self.context.pool, self.notice, self.shared);
            }
            // Taken for work, time in a queue at the door would call for yet more threads.
            watch.lap();
        }
    }

    fn add_seats(&self, rate: Rate, ahead: Nanos, now: Stamp) {
        let (plan, notice) = (&self.shared.plan, self.notice);
        let seats = self.shared.seats();
        let elapsed = plan.timing.between(plan.start, now);
        if seats < plan.supply.seats && elapsed.saturating_add(ahead) >= plan.narrow_for {
            let work = policy::work_left(plan.work, ahead, seats);
            let useful =
                policy::useful_threads(plan.timing, plan.kappa, plan.supply, work, rate.items_in(work));
            // Beyond its portion, a loop grows only as threads prove to be free: by filling it, after the loops beside it
            // have had time to fill.
            let may_grow = useful > plan.supply.portion
                && elapsed >= policy::filling_time(plan.kappa, plan.supply.seats)
                && notice.door.wanted() == 0;
            let allowed = plan.supply.portion.max(if may_grow { 2 * seats } else { 0 });
            let useful = useful.min(allowed).min(plan.supply.within_reach(plan.kappa, work));
            // Relaxed: `widen` publishes it to those who enter by the new vacancies.
            if useful > seats
                && let before = self.shared.seats.fetch_max(useful, Ordering::Relaxed)
                && before < useful
            {
                notice.seats.raise(useful);
                notice.door.widen(useful - before);
            }
        }
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.held.start >= self.shared.stop_at.load(Ordering::Relaxed)
    }

    #[cold]
    fn stop_at(&self, position: usize) {
        self.shared.stop_at.fetch_min(position, Ordering::Relaxed);
    }

    /// How many of the lane's `left` blocks to claim.
    #[cfg_attr(feature = "std", inline)]
    fn claim_size(&self, left: usize) -> usize {
        let blocks = &self.shared.blocks;
        if self.is_stopped() { left } else { blocks.covering(self.pace.claim(blocks.items_in(left))) }
    }

    #[cfg_attr(feature = "std", inline)]
    fn hold(&mut self, blocks: Range<usize>, in_lane: usize) {
        self.held = self.shared.blocks.positions(blocks);
        self.in_lane = in_lane;
    }

    /// Claims the next chunk of our own lane.
    #[cfg_attr(feature = "std", inline)]
    fn claim(&mut self) -> bool {
        let lane = &self.lanes[self.number];
        let claimed =
            if self.in_lane > 0 { lane.claim(self.shared.round, |left| self.claim_size(left)) } else { None };
        self.in_lane = 0;
        claimed.map(|(blocks, in_lane)| self.hold(blocks, in_lane)).is_some()
    }

    /// Starts a new span with `blocks`: holds a first chunk, and offers the rest in our lane.
    #[cfg_attr(feature = "std", inline)]
    fn take_on(&mut self, mut blocks: Range<usize>) {
        self.held = self.shared.blocks.positions(blocks.clone());
        self.span_start = self.held.start;
        let count = self.claim_size(blocks.len());
        self.hold(take_front(&mut blocks, count), blocks.len());
        self.lanes[self.number].fill(self.shared.round, blocks);
    }

    /// Takes blocks from another lane. False means that each other lane has been seen empty.
    fn steal(&mut self) -> bool {
        let (round, seats) = (self.shared.round, self.shared.seats());
        // Items elsewhere may be dearer than those just run.
        self.pace = self.pace.min(self.shared.first_pace);
        let few = self.shared.blocks.covering(self.pace.full());
        let mut victims = victims(self.victim, self.number, seats);
        let stolen = victims.find_map(|victim| Some((victim, self.lanes[victim].steal(round, victim, few)?)));
        let Some((victim, blocks)) = stolen else { return false };
        self.victim = victim;
        self.tally.iter_mut().for_each(|tally| tally.steals += 1);
        self.take_on(blocks);
        true
    }

    /// Stops the loop. Returns the panic back if the loop already has one.
    #[cold]
    fn record_panic(&self, panic: Panic) -> Option<Panic> {
        self.stop_at(0);
        if let Some(runs) = self.shared.runs {
            runs.abandon();
        }
        let mut first = self.shared.panic.lock(self.context.pool.platform);
        if first.is_some() { Some(panic) } else { first.replace(panic) }
    }

    fn discard_held(&mut self) {
        // SAFETY: the positions are ours and leave `held` now.
        unsafe { self.shared.body.discard(take_front(&mut self.held, usize::MAX)) }
    }

    #[cold]
    fn discard_all(&mut self) {
        while !self.held.is_empty() || self.claim() || self.steal() {
            self.discard_held();
        }
    }
}

/// Every seat but `own`, from `first` if that is one. Each thief has its own stride, so that they do not all
/// descend on the nearest lane with work, nor walk through the same stretch of empty ones.
#[inline]
fn victims(first: usize, own: usize, seats: usize) -> impl Iterator<Item = usize> {
    // An odd stride visits all of a ring whose size is a power of two.
    let (ring, stride) = (seats.next_power_of_two(), if COMPACT { 1 } else { (own * 0x9e36) | 1 });
    (0..ring)
        .map(move |step| first.wrapping_add(step.wrapping_mul(stride)) & (ring - 1))
        .filter(move |&seat| seat < seats && seat != own)
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    #[test]
    fn a_thief_tries_every_other_seat_once() {
        for (seats, own) in (1..70).flat_map(|seats| (0..seats).map(move |own| (seats, own))) {
            let mut tried: Vec<_> = super::victims(own + 1, own, seats).collect();
            tried.sort_unstable();
            assert!(tried.into_iter().eq((0..seats).filter(|&seat| seat != own)));
        }
    }
}
