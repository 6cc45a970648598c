//! What a thread does when it has no work of its own: look for some, spin briefly, then sleep.

use core::mem;

use super::board::Notice;
use super::fork::{Stolen, Thief};
use super::frame::Frame;
use super::observe::Observation;
use super::policy;
use super::publish::SharedLoop;
use super::seat::Seat;
use super::sleep::{self, Bell};
use super::worker::Worker;
use super::{COMPACT, ThreadContext};
use crate::platform::{Nanos, Stamp};
use crate::sync::{Ordering, prefetch};

/// A worker's life: until shutdown or, if its thread `is_lent`, until it would sleep.
pub(super) fn serve(context: ThreadContext<'_>, worker: &Worker, is_lent: bool) {
    let helper = Helper { context, role: Role::Worker { worker, is_lent } };
    helper.help_until(&worker.bell, &|| context.pool.shared.stopping.load(Ordering::Relaxed));
}

/// Waits until `done`, helping only with work started from within `frame`. Whoever makes `done` true must
/// ring `bell`.
#[inline]
pub(super) fn wait(context: ThreadContext<'_>, frame: &Frame, bell: &Bell, done: impl Fn() -> bool) {
    if !done() {
        let observation = Observation::begin(context);
        Helper { context, role: Role::Waiter(frame) }.help_until(bell, &done);
        if let Some(observation) = observation {
            observation.end_wait();
        }
    }
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Worker { worker: &'a Worker, is_lent: bool },
    Waiter(&'a Frame),
}

enum Work<'a> {
    Loop(Visit<'a>),
    Job(Stolen),
}

struct Helper<'a> {
    context: ThreadContext<'a>,
    role: Role<'a>,
}

impl<'a> Helper<'a> {
    fn help_until(&self, bell: &Bell, done: &dyn Fn() -> bool) {
        let pool = self.context.pool;
        let (within, sleepers) = match self.role {
            Role::Worker { .. } => (None, &pool.shared.sleepers.idle),
            Role::Waiter(frame) => (Some(frame), &pool.shared.sleepers.waiting),
        };
        let (mut spin, mut thief) = (Spin::FRESH, Thief::new(self.context, within));
        // A summoned thread starts as one that was woken.
        let (mut has_slept, mut stand_in) = (true, StandIn::default());
        while !done() {
            let boards = if COMPACT { pool.boards.len() } else { pool.shared.boards_used.get() };
            let mut found = self.enter_a_loop(boards, &mut spin.deference).map(Work::Loop);
            // Deques are polled less often than boards, as each look costs their owner a cache miss.
            if found.is_none() && spin.is_at_a_reading() {
                found = thief.search(true).map(Work::Job);
            }
            if found.is_none() {
                if spin.once(self.context, || self.patience()) {
                    continue;
                }
                (has_slept, stand_in) = (true, StandIn::default());
                if let Some(observer) = pool.tracer() {
                    observer.check_in(self.context.index(), true);
                }
                if cfg!(feature = "alloc")
                    && let Role::Worker { is_lent: true, .. } = self.role
                {
                    let is_wanted = || {
                        pool.boards.iter().any(|board| board.notice.door.wanted() > 0) || thief.is_wanted()
                    };
                    if bell.retire(sleepers, is_wanted) {
                        return;
                    }
                    found = self.look_everywhere(&mut thief);
                } else {
                    bell.sleep(pool, sleepers, || {
                        done() || {
                            found = self.look_everywhere(&mut thief);
                            found.is_some()
                        }
                    });
                }
            }
            let seat = if let Some(Work::Loop(visit)) = &found { Some(visit.seat.number()) } else { None };
            let inside = found.and_then(|work| self.take_on(work, &thief, mem::take(&mut has_slept)));
            // Before leaving, so that no host is asked for a thread after its loop has ended.
            if !COMPACT && within.is_none() {
                stand_in.note(self.context, seat);
            }
            // Left here, as no function that was given a reference into the loop may still be running. The notice
            // belongs to the pool.
            if let Some(notice) = inside
                && notice.door.leave()
            {
                self.tell_caller(notice);
            }
            spin = Spin::FRESH;
        }
        // A worker that leaves at shutdown becomes absent, so that a pool which is reopened can summon it.
        if cfg!(feature = "alloc") && within.is_none() {
            bell.retire(sleepers, || false);
        }
    }

    fn look_everywhere(&self, thief: &mut Thief<'_>) -> Option<Work<'a>> {
        self.enter_a_loop(self.context.pool.boards.len(), &mut 0)
            .map(Work::Loop)
            .or_else(|| thief.search(false).map(Work::Job))
    }

    /// Returns the notice of a loop whose door this thread must now leave.
    fn take_on(&self, work: Work<'a>, thief: &Thief<'_>, has_slept: bool) -> Option<&'a Notice> {
        self.set_free(false);
        thief.pass_on();
        if !COMPACT {
            let entered = if let Work::Loop(visit) = &work { Some(visit.notice) } else { None };
            sleep::recruit_stand_ins(self.context.pool, entered);
        }
        let inside = match work {
            Work::Loop(Visit { seat, notice }) => {
                notice.work.add(usize::try_from(seat.attend_as_visitor(has_slept)).unwrap_or(usize::MAX));
                Some(notice)
            }
            Work::Job(job) => {
                job.run(self.context);
                None
            }
        };
        // Before leaving, so that the caller's next loop does not wake another worker in our place.
        self.set_free(true);
        inside
    }

    fn patience(&self) -> Nanos {
        let pool = self.context.pool;
        match self.role {
            Role::Worker { .. } => pool
                .shared
                .kappa
                .worker_patience(pool.platform.timing(), pool.threads().min(pool.shared.cpus.get())),
            Role::Waiter(_) => policy::waiter_patience(pool.platform.timing()),
        }
    }

    /// Looks at the first `boards` boards. It passes over loops that have no seat of this thread's number, for
    /// `deference` more polls in a row. Their own threads then keep their warm caches, a crowd does not storm a door
    /// for a few places, and workers that are not needed fall asleep.
    fn enter_a_loop(&self, boards: usize, deference: &mut usize) -> Option<Visit<'a>> {
        let (pool, index) = (self.context.pool, self.context.index());
        let polls_left = mem::replace(deference, policy::deference(index));
        // Outermost loops tend to be on the first board. After that, threads spread over the others.
        let turn = if COMPACT { 0 } else { index % boards.max(1) };
        (0..boards).find_map(|step| {
            let board = if step == 0 || step > turn { step } else { turn + 1 - step };
            let notice = &*pool.boards[board].notice;
            if notice.door.wanted() == 0 {
                return None;
            }
            if !COMPACT && polls_left > 0 && index >= notice.seats.get() {
                *deference = polls_left - 1;
                return None;
            }
            if let Role::Waiter(frame) = self.role
                && !frame.may_have_started(notice.lineage.load(Ordering::Relaxed))
            {
                return None;
            }
            prefetch(notice.shared.load(Ordering::Relaxed).addr(), size_of::<SharedLoop<'_>>().div_ceil(64));
            prefetch(notice.job.get(), 2);
            prefetch(core::ptr::from_ref(&pool.lanes_of(board)[index]).addr(), 1);
            if !notice.door.enter() {
                return None;
            }
            // SAFETY: the caller stored this before it opened the door, and keeps the loop until we leave.
            let shared = unsafe { &*notice.shared.load(Ordering::Relaxed).cast::<SharedLoop<'a>>() };
            let allowed = match self.role {
                Role::Worker { .. } => true,
                Role::Waiter(frame) => shared.frame.is_within(frame),
            };
            let seat = if allowed { Seat::for_visitor(self.context, shared, board) } else { None };
            if seat.is_none() {
                self.back_out(notice);
            }
            Some(Visit { seat: seat?, notice })
        })
    }

    fn back_out(&self, notice: &Notice) {
        if notice.door.back_out() {
            self.tell_caller(notice);
        } else if COMPACT || notice.wakes.get() != 0 {
            // A waker may have taken the place for filled.
            sleep::recruit(self.context.pool, || notice.door.wanted(), None);
        }
    }

    fn set_free(&self, free: bool) {
        if let Role::Worker { worker, .. } = self.role {
            worker.set_free(free);
        }
    }

    fn tell_caller(&self, notice: &Notice) {
        sleep::before_ringing();
        notice.bell.ring(self.context.pool);
    }
}

/// A seat in a loop whose door this thread has entered, and must leave.
struct Visit<'a> {
    seat: Seat<'a>,
    notice: &'a Notice,
}

/// Counts the loops in a row in which a worker has had the seat of a lower-numbered one.
#[derive(Default)]
struct StandIn(u8);

impl StandIn {
    const LOOPS_BEFORE_RELIEF: u8 = 4;

    /// Wakes the seat's own worker in the end. Every loop would otherwise wait while this one defers to a sleeper.
    fn note(&mut self, context: ThreadContext<'_>, seat: Option<usize>) {
        let Some(seat) = seat.filter(|&seat| seat < context.index()) else { return self.0 = 0 };
        self.0 = (self.0 + 1) % Self::LOOPS_BEFORE_RELIEF;
        if self.0 == 0 {
            context.pool.workers[seat].bell.ring(context.pool);
        }
    }
}

/// A spin that is bounded by time, and by count in case the clock stands still. The compact one only counts,
/// to a few hand-offs.
struct Spin {
    polls: u32,
    start: Option<Stamp>,
    /// See `enter_a_loop`.
    deference: usize,
}

impl Spin {
    const FRESH: Self = Self { polls: 0, start: None, deference: 0 };
    const POLLS_PER_READING: u32 = if COMPACT { 16 } else { 24 };
    const MOST_POLLS: u32 = if cfg!(loom) {
        0
    } else if COMPACT {
        1 << 8
    } else {
        1 << 14
    };

    fn is_at_a_reading(&self) -> bool {
        self.polls.is_multiple_of(Self::POLLS_PER_READING)
    }

    /// Spins one step, or returns false if `patience` has run out.
    fn once(&mut self, context: ThreadContext<'_>, patience: impl FnOnce() -> Nanos) -> bool {
        if self.polls == Self::MOST_POLLS {
            return false;
        }
        self.polls += 1;
        context.pool.platform.relax();
        if COMPACT || !self.is_at_a_reading() {
            return true;
        }
        let now = context.now();
        context.pool.platform.timing().between(*self.start.get_or_insert(now), now) < patience()
    }
}
