//! The measured call behind an operation, and the loops over its subtasks.

use core::ops::Range;

use super::Code;
use super::ranges::Ranges;
use crate::chunk::Limits;
use crate::platform::{Nanos, Stamp};
use crate::pool::job::Member;
use crate::pool::measured::Measured;
use crate::pool::observe::Tally;
use crate::pool::policy::{self, Tuning, UNKNOWN_WORK};
use crate::pool::{Flow, Remaining, publish};

pub(super) struct Timed<'c> {
    pub(super) call: Measured<'c>,
    start: Stamp,
    len: usize,
    /// The work expected of its next loop.
    pub(super) expected: Nanos,
    /// How to share its first loop.
    sharing: Option<publish::Plan>,
    /// The work of its dearest loop so far. Each loop pays for being shared by itself, and a second pass exists
    /// only because of the subtasks, so this stands for the operation's work.
    dearest: Option<Nanos>,
    /// The caller's part in its loops.
    pub(super) own: Tally,
    pub(super) had_help: bool,
}

impl<'c> Timed<'c> {
    #[inline]
    pub(super) fn new(mut call: Measured<'c>, len: usize, predicted: Option<Nanos>) -> Self {
        // Kappa is where a loop breaks even by itself. A shared operation also has scratch memory to allocate
        // and merge, and leaves its results in other caches for the next one to fetch.
        call.kappa.awake *= 2;
        let (start, expected) = (call.watch.last(), predicted.unwrap_or(UNKNOWN_WORK));
        Self {
            call,
            start,
            len,
            expected,
            sharing: None,
            dearest: None,
            own: Tally::default(),
            had_help: false,
        }
    }

    /// How long a call on fewer threads may take.
    fn allowance(call: &Measured<'_>, len: usize) -> Nanos {
        policy::narrow_allowance(call.timing, call.record.wide(len))
    }

    /// Returns how many threads will start on the operation, in at most `pieces` subtasks.
    pub(super) fn choose_crew(&mut self, pieces: usize) -> usize {
        let (call, work, len) = (&mut self.call, self.expected, self.len);
        call.tuning = call.record.tuning();
        self.sharing = call.plan(Limits::NONE, pieces, work);
        // A loop's trial on fewer threads ends as soon as it falls behind. Too few subtasks cannot be undone,
        // so a first trial that looks like falling far behind is not begun. Later ones are rare enough to risk, and
        // must be: threads that slow each other inflate `work` too.
        if call.tuning.is_first_trial()
            && call.considered.is_some_and(|crew| work / crew.wanted as u64 > Self::allowance(call, len))
        {
            call.record.set_tuning(call.tuning.after_failure());
            call.tuning = Tuning::INITIAL;
            self.sharing = call.plan(Limits::NONE, pieces, work);
        }
        self.sharing.map_or(1, |plan| plan.crew.shares)
    }

    /// Runs a loop of `len` items, whose positions are its `subtasks`.
    pub(super) fn run(
        &mut self,
        len: usize,
        subtasks: usize,
        body: &(impl Fn(Range<usize>) -> Code + Sync),
    ) -> Code {
        let (call, job) = (&mut self.call, Ranges::new(body, Some((len, subtasks))));
        call.watch.lap();
        call.work = 0;
        let (earlier, mut caller) = (call.shared.take(), Member::new(&job, (), Some(())));
        // SAFETY: the job is new, and nothing has run; a `share` that declines changes nothing.
        unsafe {
            let mut unrun = Remaining::new(&job, 0..subtasks);
            let task = &mut unrun.task(&mut caller, Limits::NONE);
            let start = call.watch.last();
            let sharing = self.sharing.take().map(|plan| publish::Plan { start, ..plan });
            if sharing.and_then(|plan| call.share(task, plan)).is_none() {
                call.run(task, Some(self.expected));
            }
        }
        let own = call.shared.map_or(Tally { items: len, steals: 0 }, |outcome| outcome.own);
        self.own =
            Tally { items: self.own.items.saturating_add(own.items), steals: self.own.steals + own.steals };
        self.had_help |= call.shared.is_some_and(|outcome| outcome.threads > 1);
        call.shared = call.shared.or(earlier);
        self.dearest = self.dearest.max(Some(call.work));
        if call.timing.has_clock() {
            self.expected = call.work;
        }
        caller.conclude()
    }

    /// Learns from the operation, and returns its work.
    pub(super) fn finish(&mut self, code: Code) -> Nanos {
        let rest = self.call.watch.lap();
        self.call.work = self.dearest.unwrap_or(rest);
        // One that failed may have done little of its work.
        if code == 0 {
            self.call.learn(Flow::Continue);
        }
        // Such a trial gets no second call.
        let call = &self.call;
        if call.tuning.halvings() > 0
            && call.considered.is_some()
            && call.timing.between(self.start, call.watch.last()) > Self::allowance(call, self.len)
        {
            call.record.set_tuning(call.tuning.after_failure());
        }
        call.work
    }
}
