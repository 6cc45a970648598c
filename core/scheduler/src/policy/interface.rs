//! The decisions on which the two policies differ.

use super::call::{Availability, Call, History, Measurement, Outcome, Plan, Thresholds};
use super::cost::Cost;
use super::thresholds::Calibration;
use crate::chunk::ChunkSize;
use crate::platform::{Nanos, Stamp, Timing};

/// What a loop that is still on its caller does next.
pub(crate) struct Step {
    /// The predicted work of the remaining items, if there are grounds to make a plan for them.
    pub(crate) work: Option<Nanos>,
    /// How many items to run on the caller, if no plan shares them.
    pub(crate) chunk: usize,
}

/// A scheduling policy. A value holds the policy's state for one call. The provided methods do the least that works.
pub(crate) trait Policy {
    /// Whether each loop in a program gets the code for the fast path.
    const HAS_FAST_PATH: bool;
    /// Whether the threads of a parallel loop revise its chunks and its width as they run.
    const REPLANS: bool;
    /// Whether a call leaves other busy callers their CPUs.
    const COUNTS_CALLERS: bool;
    /// How often an idle thread polls the loop slots for each time that it polls the job queues and reads the clock.
    const POLLS_PER_ROUND: u32;
    /// The most polls before an idle thread parks, which bounds its spin if the clock stands still.
    const MAX_POLLS: u32;

    /// The kappas of a loop.
    fn thresholds(calibration: &Calibration, timing: Timing) -> Thresholds;

    /// Begins `call`, at a site that has learned `cost`.
    fn begin(call: &Call, cost: &Cost) -> Self;

    /// The first step of a loop over `len` indices.
    fn first_step(&self, call: &Call, len: usize, pool_threads: usize) -> Step;

    /// The step after the caller has run `items` of those in the time `lap`, with `left` still to run.
    fn next_step(&mut self, call: &Call, len: usize, items: usize, lap: Nanos, left: usize) -> Step;

    /// How to share `work` in `items` items from `now` on, if that pays. The work is at least `Call::min_work`.
    fn plan(
        &mut self,
        call: &Call,
        available: Availability,
        history: &History,
        work: Nanos,
        items: usize,
        now: Stamp,
    ) -> Option<Plan>;

    /// The size of the first chunks when `len` items are shared by `plan`, and whether the items are so cheap that chunks
    /// should be whole vectors.
    fn first_chunk_size(plan: &Plan, len: usize) -> (ChunkSize, bool);

    /// Learns from a loop of `items` that was shared and took `elapsed`.
    fn learn_sharing(
        calibration: &mut Calibration,
        call: &Call,
        outcome: &Outcome,
        items: usize,
        elapsed: Nanos,
    );

    /// Learns from a call that has ended. Returns whether that included its parallel time.
    fn learn(
        &self,
        call: &Call,
        measured: &Measurement,
        cost: &mut Cost,
        history: &mut History,
        calibration: &mut Calibration,
    ) -> bool;

    /// Says that the call's next loop is expected to be `work`.
    fn expect(&mut self, _work: Nanos) {}

    /// The most items to run before trying `plan` again, after the pool had no slot for the `left` items.
    fn items_before_retry(_: &Plan, _left: usize) -> usize {
        usize::MAX
    }

    /// Learns that an outermost call is waking threads.
    fn learn_waking(_: &mut Calibration, _: &Call, _: &History) {}

    /// Learns what a wake cost the waker.
    fn learn_wake_cost(_: &mut Calibration, _: Timing, _cost: Nanos) {}

    /// Learns how long a woken thread took to run.
    fn learn_wake_latency(_: &mut Calibration, _: Timing, _latency: Nanos) {}

    /// How long an idle worker spins, among `threads` that can run at once. With `None`, only `MAX_POLLS` bounds that.
    fn worker_spin(_: &Calibration, _: Timing, _threads: usize) -> Option<Nanos> {
        None
    }

    /// The same for a caller that waits for its helpers.
    fn caller_spin(_: Timing) -> Option<Nanos> {
        None
    }

    /// For how many polls in a row thread `index` leaves a loop's vacancy to threads with lower indices.
    fn join_delay(_index: usize) -> usize {
        0
    }
}
