//! Sleeping and waking.
//!
//! A sleeper counts itself, lowers its signal, fences, and looks once more for a reason to stay up. A waker
//! makes such a reason, fences, and then reads the count or the signal. The two `SeqCst` fences are each
//! other's partners: whichever is later sees the other side's writes, so no wake-up is lost. A bell is in the
//! pool's storage, so it may be rung late; its sleeper then merely looks around and sleeps again.

use super::board::Notice;
use super::frame::Frame;
use super::publish::SharedLoop;
use super::{COMPACT, RawPool};
use crate::platform::Stamp;
use crate::sync::{AtomicU32, AtomicUsize, Ordering, RelaxedUsize, fence};

const LOWERED: u32 = 0;
const RAISED: u32 = 1;
/// A worker that has no thread. It counts as asleep, and ringing it summons one.
const ABSENT: u32 = 2;

/// The word that a thread parks on: 0 while it should sleep, then 1.
#[repr(transparent)]
pub struct Signal(AtomicU32);

impl Signal {
    /// Whether the parked thread should get up.
    #[inline]
    pub fn is_raised(&self) -> bool {
        // Acquire: pairs with `Bell::ring`, so that the sleeper sees why it was woken.
        self.0.load(Ordering::Acquire) == RAISED
    }

    /// The word's address, for a futex or the like. Never write through it.
    #[inline]
    pub fn as_ptr(&self) -> *const u32 {
        core::ptr::from_ref(self).cast()
    }
}

impl core::fmt::Debug for Signal {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Signal").field("is_raised", &self.is_raised()).finish()
    }
}

/// Where one thread at a time sleeps.
pub(super) struct Bell {
    signal: Signal,
    /// Not 0 from a ring until the sleeper is up. A needless ring may leave it so until the next wake.
    rung_at: RelaxedUsize,
}

impl Bell {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            // Zeros keep a static pool out of flash, at the price of one needless ring.
            Self { signal: Signal(AtomicU32::new(if COMPACT { LOWERED } else { RAISED })), rung_at: RelaxedUsize::new(0) }
        }
    }

    /// Sleeps until rung, counted in `sleepers`, unless `last_look` finds something.
    pub(super) fn sleep(&self, pool: &RawPool<'_>, sleepers: &AtomicUsize, last_look: impl FnOnce() -> bool) {
        // Relaxed, here and below: see the module's description.
        sleepers.fetch_add(1, Ordering::Relaxed);
        // Swaps, since loom does not order a plain store against a late waker's swap.
        self.signal.0.swap(LOWERED, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if last_look() {
            self.signal.0.swap(RAISED, Ordering::Relaxed);
        } else {
            while !self.signal.is_raised() {
                pool.platform.park(&self.signal);
            }
            self.note_latency(pool);
        }
        // Counted until now, so that callers do not rely on a thread that is still getting up.
        sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    /// For a thread that has just been woken or summoned.
    pub(super) fn note_latency(&self, pool: &RawPool<'_>) {
        if COMPACT {
            return;
        }
        let latency = pool.platform.timing().since_word(self.rung_at.get(), Stamp(pool.platform.now()));
        self.rung_at.set(0);
        pool.shared.kappa.observe_wake_latency(pool.platform.timing(), latency);
    }

    /// Whether it has been rung, and its sleeper is not up yet.
    #[inline]
    fn is_rising(&self) -> bool {
        !COMPACT && self.rung_at.get() != 0 && self.signal.0.load(Ordering::Relaxed) == RAISED
    }

    /// Leaves the worker without a thread. It must already be counted as asleep.
    pub(super) fn vacate(&self) {
        self.signal.0.swap(ABSENT, Ordering::Relaxed);
    }

    /// Like `sleep`, for a thread that leaves instead. Returns false if it is still the worker, as `is_wanted`
    /// held and nobody has summoned a successor.
    pub(super) fn retire(&self, sleepers: &AtomicUsize, is_wanted: impl FnOnce() -> bool) -> bool {
        sleepers.fetch_add(1, Ordering::Relaxed);
        self.vacate();
        fence(Ordering::SeqCst);
        let stays = is_wanted() && self.signal.0.swap(RAISED, Ordering::Relaxed) == ABSENT;
        if stays {
            sleepers.fetch_sub(1, Ordering::Relaxed);
        }
        !stays
    }

    /// Wakes the sleeper, and returns whether there was one. Call [`before_ringing`] first.
    #[cfg_attr(feature = "std", inline)]
    pub(super) fn ring(&self, pool: &RawPool<'_>) -> bool {
        self.signal.0.load(Ordering::Relaxed) != RAISED && self.ring_cold(pool)
    }

    #[cold]
    fn ring_cold(&self, pool: &RawPool<'_>) -> bool {
        let (platform, start) = (pool.platform, Stamp(if COMPACT { 0 } else { pool.platform.now() }));
        self.rung_at.set(start.0 as usize);
        // Release: pairs with `Signal::is_raised`.
        match self.signal.0.swap(RAISED, Ordering::Release) {
            LOWERED => platform.unpark(&self.signal),
            ABSENT => pool.summon(self),
            _ => return false,
        }
        if !COMPACT {
            let cost = platform.timing().between(start, Stamp(platform.now()));
            pool.shared.kappa.observe_ring_cost(platform.timing(), cost);
        }
        true
    }
}

/// The waker's fence: comes between making a reason to wake and ringing.
#[inline]
pub(super) fn before_ringing() {
    fence(Ordering::SeqCst);
}

/// How many threads sleep. Each counts itself.
pub(super) struct Sleepers {
    /// Workers with nothing to do.
    pub(super) idle: AtomicUsize,
    /// Callers waiting for their helpers.
    pub(super) waiting: AtomicUsize,
}

impl Sleepers {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            Self { idle: AtomicUsize::new(0), waiting: AtomicUsize::new(0) }
        }
    }

    /// The sleepers that might help with a loop; waiting callers can only if it is `nested`.
    #[inline]
    pub(super) fn count(&self, nested: bool) -> usize {
        self.idle.load(Ordering::Relaxed) + if nested { self.waiting.load(Ordering::Relaxed) } else { 0 }
    }
}

/// Like `recruit`, for the loop behind `notice`.
pub(super) fn recruit_for(pool: &RawPool<'_>, notice: &Notice, shared: &SharedLoop<'_>) -> bool {
    // That enough are awake and have nothing else to do is far cheaper to tell than which of them are free. Should
    // other work turn up, whoever takes it finds stand-ins.
    let is_served = || are_awake(pool, shared.seats()) && is_otherwise_idle(pool, Some(notice));
    recruit(pool, || if !COMPACT && is_served() { 0 } else { notice.door.wanted() }, shared.frame.parent())
}

/// Whether so many threads are awake, a caller among them.
#[inline]
pub(super) fn are_awake(pool: &RawPool<'_>, threads: usize) -> bool {
    pool.parked_workers() + threads <= pool.shared.staffed.get() + 1
}

/// Whether the pool has no shared work, but for the loop behind `own`.
pub(super) fn is_otherwise_idle(pool: &RawPool<'_>, own: Option<&Notice>) -> bool {
    pool.thieves() == 0 && other_notices(pool, own).all(|other| other.door.is_deserted())
}

fn other_notices<'a>(pool: &RawPool<'a>, own: Option<&'a Notice>) -> impl Iterator<Item = &'a Notice> {
    let notices = pool.boards.iter().map(|board| &*board.notice);
    notices.filter(move |&notice| own.is_none_or(|own| !core::ptr::eq(own, notice)))
}

/// For a worker that is no longer free, having `entered` a loop or taken a job. Other loops may each have counted
/// on it, so it wakes workers for all those that still want threads.
pub(super) fn recruit_stand_ins(pool: &RawPool<'_>, entered: Option<&Notice>) {
    let wanted = |notice: &Notice| Some(notice.door.wanted()).filter(|_| notice.wakes.get() != 0);
    recruit(pool, || other_notices(pool, entered).filter_map(wanted).sum(), None);
}

/// Like `recruit`, among the workers that look for jobs. Those that are getting up are not counted on: each was woken
/// for another job, and all the threads of a recursion would wait for the same few.
pub(super) fn recruit_thieves(pool: &RawPool<'_>, wanted: impl FnOnce() -> usize, within: Option<&Frame>) {
    let candidates = || match pool.thieves() {
        _ if COMPACT => usize::MAX,
        // Should others be awake in their place, those soon sleep, and a later offer finds the right ones.
        thieves if are_awake(pool, thieves) => 0,
        thieves => thieves,
    };
    recruit_among(pool, candidates, |bell| !bell.is_rising(), wanted, within);
}

/// Wakes a few of the `wanted` threads; each does likewise, so waking spreads as a tree. The
/// lowest-numbered workers are preferred, so that the same ones stay warm; then those who wait for `within` or
/// its ancestors. Returns whether it woke any.
pub(super) fn recruit(pool: &RawPool<'_>, wanted: impl FnOnce() -> usize, within: Option<&Frame>) -> bool {
    recruit_among(pool, || usize::MAX, |_| true, wanted, within)
}

/// Only workers whose number is below `candidates` are woken.
#[inline]
fn recruit_among(
    pool: &RawPool<'_>,
    candidates: impl FnOnce() -> usize,
    counts: impl Fn(&Bell) -> bool,
    wanted: impl FnOnce() -> usize,
    within: Option<&Frame>,
) -> bool {
    // A wake takes about as long as four rings. Loom needs a tree from few threads.
    const FAN_OUT: usize = if cfg!(loom) { 2 } else { 4 };
    before_ringing();
    let within = within.filter(|_| pool.shared.sleepers.waiting.load(Ordering::Relaxed) > 0);
    let candidates = if pool.parked_workers() > 0 { candidates() } else { 0 };
    if candidates == 0 && within.is_none() {
        return false;
    }
    let (wanted, mut rung) = (wanted(), 0);
    let free_workers = pool.workers.iter().take(candidates).filter(|worker| worker.is_free());
    let bells = free_workers.map(|worker| &worker.bell).filter(|bell| counts(bell)).take(wanted);
    // Workers that are awake do not spare a waiter. Others may be counting on them too, and the stand-ins that
    // they then find are workers only.
    for bell in bells.chain(Frame::bells(within)) {
        if rung == wanted.min(FAN_OUT) {
            break;
        }
        rung += usize::from(bell.ring(pool));
    }
    rung > 0
}
