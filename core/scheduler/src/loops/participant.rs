//! One thread's work in a parallel loop. The caller and its helpers, the loop's *participants*, all do the same:
//!
//! 1. Own one of the loop's atomic ranges, which holds an initial range.
//! 2. Claim blocks from its front, and fold them chunk by chunk into one partial result.
//! 3. When it is empty, deposit that result.
//! 4. Steal the back half of another atomic range as its next range, and go on at 2. If all the others are empty, stop.
//!
//! After each chunk a thread revises its chunk size. If much is left in its range, it also adds threads to the loop.
//!
//! A loop that runs *in order* has one atomic range, which all its participants claim from. A claim that does not follow
//! the thread's last one starts a new range.

use core::ops::Range;

use super::body::{DynFolder, DynLoopBody, Flow};
use super::rest::Rest;
use super::results::PartialResults;
use crate::chunk::{Blocks, ChunkSize, Limits, Rate, Schedule, take_front};
use crate::cost::Origin;
use crate::idle::{take_queue, wake_for_loop};
use crate::meter::WorkTimer;
use crate::platform::{FloatMode, Nanos, SignalMask};
use crate::policy::{self, IfWatches, Plan};
use crate::queue::{AtomicRange, FirstPanic, Partition};
use crate::state::{Counts, Job, JobHeader, Role, SlotHeader, TaskNode, ThreadContext};
use crate::sync::{AtomicUsize, CachePadded, Ordering, assert_sync};
use crate::unwind::AbortOnUnwind;

/// What the threads of a parallel loop share. It is on the caller's stack, and helpers reach it through the loop slot.
#[repr(C)]
pub(super) struct ParallelLoop<'a> {
    pub(super) job: JobHeader,
    pub(super) node: &'a TaskNode<'a>,
    /// The number of its loop slot.
    pub(super) slot: usize,
    pub(super) body: &'a dyn DynLoopBody,
    pub(super) results: Option<&'a PartialResults<'a>>,
    pub(super) origin: Origin,
    pub(super) plan: Plan,
    pub(super) blocks: Blocks,
    pub(super) partition: Partition,
    pub(super) limits: Limits,
    pub(super) first_chunk_size: ChunkSize,
    pub(super) longest_claim: IfWatches<usize>,
    /// As `policy::longest_chunk`, at the predicted rate. It is `None` if the body cannot unwind.
    pub(super) longest_chunk: IfWatches<usize>,
    /// As `LoopCursor::stolen`.
    pub(super) stolen: IfWatches<&'a Rest<'a>>,
    pub(super) signal_mask: SignalMask,
    pub(super) caller_index: usize,
    /// How many atomic ranges are in use. Its threads may raise it. They read it here and not in the slot's header,
    /// whose cache line is contended. `Relaxed`: the gate's orderings cover it.
    pub(super) width: AtomicUsize,
    /// Indices from here on are discarded. `Relaxed`: seeing it late only runs a few more items.
    pub(super) stop_at: AtomicUsize,
    pub(super) panic: &'a FirstPanic,
    pub(super) float_mode: FloatMode,
    pub(super) folds_chunks_apart: bool,
    pub(super) is_in_order: bool,
}

const _: () = assert_sync::<ParallelLoop<'_>>();
const _: () = assert!(cfg!(loom) || size_of::<ParallelLoop<'_>>() <= 64 * Job::PREFETCHED_LINES);

impl ParallelLoop<'_> {
    pub(super) fn width(&self) -> usize {
        self.width.load(Ordering::Relaxed)
    }

    fn is_in_order(&self) -> bool {
        policy::IS_FULL && self.is_in_order
    }

    /// Admits helpers until it has so many `threads`.
    pub(super) fn widen(&self, header: &SlotHeader, threads: usize) {
        // Relaxed: `add_vacancies` publishes the width to those who fill them.
        if threads > self.width()
            && let before = self.width.fetch_max(threads, Ordering::Relaxed)
            && before < threads
        {
            header.width.set(threads);
            header.gate.add_vacancies(threads - before);
        }
    }
}

/// A helper's whole part in a loop.
///
/// # Safety
///
/// `job` points to a `ParallelLoop` of the context's pool, whose gate this thread has entered.
pub(super) unsafe fn help(job: Job, context: ThreadContext<'_>) {
    let guard = AbortOnUnwind;
    // SAFETY: the loop's caller keeps it until this thread has left the gate, which is after this returns.
    let parallel = unsafe { job.0.cast::<ParallelLoop<'_>>().as_ref() };
    let mut participant = Participant::new(context, parallel);
    participant.take_free_range();
    // Inner loops would otherwise each have to take a queue.
    let _queue = IfWatches::new(|| take_queue(context));
    context.traced(parallel.origin, || {
        let mut run = |folder: Option<&mut dyn DynFolder>| {
            let run = || parallel.float_mode.run(|| participant.run(folder, IfWatches::NONE));
            context.with_signal_mask(parallel.signal_mask, run);
        };
        match parallel.stolen.get() {
            Some(rest) => rest.with_own_folder(context, &mut run),
            None => run(None),
        }
        ((), Counts { role: Role::Helper, items: participant.items, steals: participant.steals })
    });
    participant.header.helpers_work.add(usize::try_from(participant.work).unwrap_or(usize::MAX));
    core::mem::forget(guard);
}

/// The ownership of one atomic range, and of the indices that have been claimed from it but not yet used.
pub(super) struct Participant<'a> {
    context: ThreadContext<'a>,
    parallel: &'a ParallelLoop<'a>,
    header: &'a SlotHeader,
    ranges: &'a [CachePadded<AtomicRange>],
    /// The number of its own atomic range.
    own: usize,
    /// The one that it last stole from.
    victim: usize,
    claimed: Range<usize>,
    /// The blocks that stayed in its range at the last claim. Thieves may have taken some since.
    unclaimed: usize,
    /// The first index of the current partial result, which ends at `claimed.start`.
    result_start: usize,
    chunk_size: ChunkSize,
    /// As the loop's, at the rate that this thread last measured.
    longest_chunk: IfWatches<usize>,
    /// The items that it has run since it last read the clock.
    untimed_items: IfWatches<usize>,
    /// The time of all its chunks.
    pub(super) work: Nanos,
    /// Counted for a tracer.
    pub(super) items: usize,
    pub(super) steals: usize,
}

impl<'a> Participant<'a> {
    /// A participant that has yet to take its atomic range.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn new(context: ThreadContext<'a>, parallel: &'a ParallelLoop<'a>) -> Self {
        Self {
            context,
            parallel,
            header: &context.pool.loop_slots[parallel.slot].header,
            ranges: context.pool.ranges(parallel.slot),
            own: 0,
            victim: 1,
            claimed: 0..0,
            unclaimed: 0,
            result_start: 0,
            chunk_size: parallel.first_chunk_size,
            longest_chunk: parallel.longest_chunk,
            untimed_items: IfWatches::new(|| Some(0)),
            work: 0,
            items: 0,
            steals: 0,
        }
    }

    /// For the caller, before the gate opens. Its partial result goes on from the `prefix` indices that it has run.
    pub(super) fn take_first_range(&mut self, prefix: usize) {
        self.start_range(self.parallel.partition.initial_range(0));
        self.result_start -= prefix;
    }

    /// For a helper inside the gate. It prefers the atomic range whose number is its thread's index, so that it gets
    /// the same items as in the last call, which may still be in its cache.
    fn take_free_range(&mut self) {
        if self.parallel.is_in_order() {
            return;
        }
        let (parallel, width) = (self.parallel, self.parallel.width());
        let index = if self.context.index() == 0 { parallel.caller_index } else { self.context.index() };
        let preferred = index.min(width).max(1);
        // The gate admits one helper for each range. If those below `width` are all taken, the loop has grown since we
        // entered, and so the first free one beyond them is in use too.
        let mut candidates = (preferred..width).chain(1..preferred).chain(width..self.ranges.len());
        let own = candidates.find(|&number| self.ranges[number].acquire(parallel.partition, number));
        self.own = own.expect("a loop has a range for each helper");
        // How many blocks are there is not known yet, and any number but 0 makes `claim` look.
        (self.victim, self.unclaimed) = (self.own + 1, 1);
        self.claim();
        self.result_start = self.claimed.start;
    }

    /// Works until every range is empty, with the thread's own `folder` or else with a new one. It calls `renew_offer`
    /// after each chunk. A panic stops the loop and is kept for its caller, and the remaining indices are discarded.
    pub(super) fn run(
        &mut self,
        mut folder: Option<&mut dyn DynFolder>,
        mut renew_offer: IfWatches<&mut dyn FnMut()>,
    ) {
        let (context, parallel, platform) = (self.context, self.parallel, self.context.pool.platform);
        context.inside(parallel.node, parallel.plan.is_saturating().then_some(&self.header.gate), || {
            let mut outcome = platform.catch_panic(&mut || match folder.take() {
                Some(folder) => self.fold(folder, &mut renew_offer),
                None => parallel.body.with_folder(&mut |folder| self.fold(folder, &mut renew_offer)),
            });
            while let Err(panic) = outcome {
                self.stop_at(0);
                parallel.results.inspect(|results| results.abandon());
                parallel.panic.store(platform, panic);
                // Dropping an item may panic again.
                outcome = platform.catch_panic(&mut || {
                    while !self.claimed.is_empty() || self.claim() || self.steal() {
                        self.discard_claimed();
                    }
                });
            }
        });
    }

    fn fold(&mut self, folder: &mut dyn DynFolder, renew_offer: &mut IfWatches<&mut dyn FnMut()>) {
        loop {
            if !self.claimed.is_empty() {
                let mut timer = WorkTimer::start(self.context, self.parallel.plan.timing);
                while let Some(first) = self.next_chunk() {
                    let mut items = first.len();
                    let mut next = |flow| {
                        if let Some(renew_offer) = renew_offer.get_mut() {
                            renew_offer();
                        }
                        self.after_chunk(items, flow, &mut timer);
                        let goes_on = !self.parallel.folds_chunks_apart;
                        goes_on.then(|| self.next_chunk())?.inspect(|chunk| items = chunk.len())
                    };
                    // SAFETY: the chunks were ours and have left `claimed`. Claims from our own range follow each
                    // other, and none is run after one has been discarded.
                    unsafe { folder.run(first, &mut next) };
                }
                // A thief has emptied the range since the last chunk.
                if self.untimed_items.get_mut().is_some_and(|untimed| core::mem::take(untimed) > 0) {
                    self.work = self.work.saturating_add(timer.lap());
                }
                // SAFETY: the loop's table is made for its body.
                unsafe { folder.deposit(self.parallel.results, self.result_start..self.claimed.start) };
            }
            if !self.steal() {
                return;
            }
        }
    }

    /// The next indices of our own range, unless the loop has stopped before them.
    fn next_chunk(&mut self) -> Option<Range<usize>> {
        while !self.claimed.is_empty() || self.claim() {
            if !self.is_stopped() {
                let claimed = self.claimed.len();
                let longest = self.longest_chunk.get().map_or(usize::MAX, |&longest| longest);
                let wanted = self.chunk_size.next_chunk(claimed).min(longest);
                let items = self.parallel.limits.chunk_len(wanted, claimed);
                return Some(take_front(&mut self.claimed, items));
            }
            self.discard_claimed();
        }
        None
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn after_chunk(&mut self, items: usize, flow: Flow, timer: &mut WorkTimer<'_>) {
        match flow {
            _ if self.parallel.stolen.get().is_some_and(|rest| rest.is_stopped()) => self.stop_at(0),
            Flow::Continue => {}
            Flow::SkipLater => self.stop_at(self.claimed.start),
            Flow::Stop => self.stop_at(0),
        }
        self.count(self.claimed.start - items..self.claimed.start);
        let has_more = self.unclaimed > 0 || !self.claimed.is_empty();
        let mut items = items;
        if let Some(untimed) = self.untimed_items.get_mut() {
            *untimed += items;
            if has_more && flow == Flow::Continue && policy::skips_lap(self.chunk_size, *untimed, items) {
                return;
            }
            items = core::mem::take(untimed);
        }
        let lap = timer.lap();
        self.work = self.work.saturating_add(lap);
        if has_more && self.parallel.limits.schedule() != Schedule::Dynamic {
            let rate = Rate::new(items, lap);
            self.chunk_size = policy::next_chunk_size(&self.parallel.plan, self.chunk_size, rate, self.work);
            if let Some(longest) = self.longest_chunk.get_mut() {
                *longest = policy::longest_chunk(self.parallel.plan.timing, rate);
            }
            if policy::GROWS {
                self.seek_help(rate, timer);
            }
        }
    }

    /// Counts the items of `indices`, if a tracer wants that.
    fn count(&mut self, indices: Range<usize>) {
        if self.context.pool.tracer().is_some() {
            self.items += self.parallel.body.items_in(indices);
        }
    }

    /// Widens the loop and wakes threads, if what is left of it deserves more than it has.
    fn seek_help(&self, rate: Rate, timer: &mut WorkTimer<'_>) {
        let (pool, plan) = (self.context.pool, &self.parallel.plan);
        let sharers = if self.parallel.is_in_order() { self.parallel.width() } else { 1 };
        let ahead = rate.time_for(self.parallel.blocks.items_in(self.unclaimed / sharers));
        if !policy::needs_help(plan, ahead) || self.is_stopped() {
            return;
        }
        let is_any_parked = pool.parked_workers() + pool.parked_callers() > 0;
        if is_any_parked || plan.width.threads < plan.available.max_threads {
            let wanted = policy::grown_width(plan, self.parallel.width(), rate, ahead, timer.last);
            self.parallel.widen(self.header, wanted);
            if is_any_parked && self.header.gate.vacancies() > 0 {
                wake_for_loop(pool, self.header, self.parallel.node.parent);
            }
            // Discard the time spent adding threads. If it counted as loop work, contention would raise the estimate
            // and attract still more threads.
            timer.lap();
        }
    }

    fn is_stopped(&self) -> bool {
        self.claimed.start >= self.parallel.stop_at.load(Ordering::Relaxed)
    }

    #[cold]
    fn stop_at(&self, index: usize) {
        self.parallel.stop_at.fetch_min(index, Ordering::Relaxed);
    }

    /// How many of our range's `left` blocks to claim. A loop that has stopped discards them all at once.
    fn claim_size(&self, left: usize) -> usize {
        let blocks = &self.parallel.blocks;
        if self.is_stopped() {
            left
        } else {
            let items = self.chunk_size.claim(blocks.items_in(left));
            blocks.whole_blocks_in(
                self.parallel.longest_claim.get().map_or(items, |&longest| items.min(longest)),
            )
        }
    }

    /// Claims blocks from the front of our own range.
    fn claim(&mut self) -> bool {
        let (range, blocks) = (&self.ranges[self.own], &self.parallel.blocks);
        let follows =
            |first| !self.parallel.is_in_order() || blocks.indices(first..first).start == self.claimed.start;
        let claim = || {
            range.claim(self.parallel.partition, |left| {
                follows(left.start).then(|| self.claim_size(left.len()))
            })
        };
        let Some((blocks, unclaimed)) = (self.unclaimed > 0).then(claim).flatten() else {
            self.unclaimed = 0;
            return false;
        };
        (self.claimed, self.unclaimed) = (self.parallel.blocks.indices(blocks), unclaimed);
        true
    }

    /// Starts a new partial result with `blocks`. It claims the first few, and leaves the rest in our range for
    /// thieves.
    fn start_range(&mut self, mut blocks: Range<usize>) {
        // `claim_size` needs to know where the range starts.
        self.claimed = self.parallel.blocks.indices(blocks.clone());
        self.result_start = self.claimed.start;
        let count = self.claim_size(blocks.len());
        self.claimed = self.parallel.blocks.indices(take_front(&mut blocks, count));
        self.unclaimed = blocks.len();
        self.ranges[self.own].fill(self.parallel.partition, blocks);
    }

    /// Takes blocks from another range. False means that each other range has been seen empty.
    fn steal(&mut self) -> bool {
        let (partition, width) = (self.parallel.partition, self.parallel.width());
        if self.parallel.is_in_order() {
            let claim = self.ranges[0].claim(partition, |left| Some(self.claim_size(left.len())));
            let Some((blocks, unclaimed)) = claim else { return false };
            (self.claimed, self.unclaimed) = (self.parallel.blocks.indices(blocks), unclaimed);
            self.result_start = self.claimed.start;
            return true;
        }
        // Items elsewhere may be more expensive than those just run.
        self.chunk_size = self.chunk_size.min(self.parallel.first_chunk_size);
        let few = self.parallel.blocks.whole_blocks_in(self.chunk_size.full());
        // A few items may wait for each other. If a thief put some in its own range, a thread that had just seen that
        // empty could close the gate on those that are still to come.
        let has_few_items =
            policy::WATCHES && self.parallel.blocks.count() <= self.parallel.plan.available.max_threads;
        let most = if has_few_items { 1 } else { usize::MAX };
        let first = self.victim.min(width);
        let in_turn =
            (first..first + width).map(|victim| if victim < width { victim } else { victim - width });
        let mut victims = in_turn.filter(|&victim| victim != self.own);
        let stolen = victims
            .find_map(|victim| Some((victim, self.ranges[victim].steal(partition, victim, few, most)?)));
        let Some((victim, blocks)) = stolen else { return false };
        (self.victim, self.steals) = (victim, self.steals + 1);
        self.start_range(blocks);
        true
    }

    fn discard_claimed(&mut self) {
        // SAFETY: the indices are ours and unused, and leave `claimed` now.
        unsafe { self.parallel.body.discard(take_front(&mut self.claimed, usize::MAX)) }
    }
}
