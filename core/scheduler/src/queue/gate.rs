//! Admits helpers to a parallel loop, and tells its caller when they have all left.
//!
//! A gate is a count latch that can be closed, like a `Phaser` in Java or a rundown reference in Windows. One word
//! holds an "open" bit, the number of vacancies, and the number of helpers inside.
//!
//! | State | Meaning | Left by |
//! |---|---|---|
//! | drained | Closed, with nobody inside. No helper touches the loop. | the caller's `open` |
//! | open | A helper may `enter`, by trading a vacancy for a place inside. | the first `leave`, or the caller's `close` |
//! | closed | Nobody enters, and some are still inside. | the last `leave` or `back_out`, to drained |
//!
//! The first thread to run out of work closes the gate, so nobody enters a loop twice. A helper may touch the loop only
//! while it is inside, and the caller does not return until the gate is drained. That keeps the loop, which is on the
//! caller's stack, alive. A helper reads which loop it is in only after entering, so it does no harm if the gate has
//! been reused since it first looked. The helper that drains the gate is told so, and wakes the caller.

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};

const OPEN: usize = 1;
const COUNT_MASK: usize = (1 << 15) - 1;
const VACANCY: usize = 1 << 1;
const INSIDE: usize = 1 << 16;

fn unfilled(state: usize) -> usize {
    (state / VACANCY) & COUNT_MASK
}

fn vacancies(state: usize) -> usize {
    if state & OPEN != 0 { unfilled(state) } else { 0 }
}

fn is_drained(state: usize) -> bool {
    state & OPEN == 0 && state < INSIDE
}

/// Counts the helpers in one parallel loop, and limits how many may join it.
pub struct Gate(AtomicUsize);

impl Gate {
    /// The most helpers that a gate can count.
    pub const CAPACITY: usize = COUNT_MASK;

    const_unless_loom! {
        /// A gate with no loop behind it.
        pub fn drained() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// For the caller, while the gate is drained: admits up to `helpers`.
    pub fn open(&self, helpers: usize) {
        // Release: pairs with `enter` and `vacancies`, publishing the loop and its ranges.
        self.0.store(OPEN | (helpers * VACANCY), Release);
    }

    /// For the caller, a helper inside, or a thread that the caller waits for: admits `helpers` more.
    pub fn add_vacancies(&self, helpers: usize) {
        // Release: pairs with `enter`, publishing the loop's new width.
        self.0.fetch_add(helpers * VACANCY, Release);
    }

    /// Whether no thread has run out of work yet.
    #[inline]
    pub fn is_open(&self) -> bool {
        // Relaxed: a stale "open" only keeps a small inner loop on its caller, or repeats `close`.
        self.0.load(Relaxed) & OPEN != 0
    }

    /// How many more helpers it would admit now.
    pub fn vacancies(&self) -> usize {
        // Acquire: pairs with `open`, so that the fields beside the gate describe this loop, and with `enter`.
        vacancies(self.0.load(Acquire))
    }

    /// Tries to get inside.
    pub fn enter(&self) -> bool {
        let admit = |state| (vacancies(state) > 0).then(|| state - VACANCY + INSIDE);
        // Acquire: pairs with `open` and `add_vacancies`. Release: pairs with `vacancies`, so that a waker which sees
        // the vacancy gone also sees that the helper is not free.
        self.0.fetch_update(AcqRel, Relaxed, admit).is_ok()
    }

    /// For a helper that has found no more work: closes the gate and leaves. The loop may be gone as soon as this takes
    /// effect. Returns whether the gate is now drained.
    pub fn leave(&self) -> bool {
        // Release: pairs with `is_drained`, publishing the helper's writes.
        let before = self.0.fetch_update(Release, Relaxed, |state| Some((state & !OPEN) - INSIDE));
        before.is_ok_and(|state| state < 2 * INSIDE)
    }

    /// For a helper that has entered a loop which it may not help: gives the vacancy back. Returns as `leave` does.
    pub fn back_out(&self) -> bool {
        // Release: pairs with `is_drained`, ordering the helper's reads before the loop's end.
        is_drained(self.0.fetch_sub(INSIDE - VACANCY, Release) - (INSIDE - VACANCY))
    }

    /// For the caller, once it has found no more work: closes the gate, unless a helper has.
    pub fn close(&self) {
        if self.is_open() {
            // Relaxed: it publishes nothing, and `is_drained` follows.
            self.0.fetch_and(!OPEN, Relaxed);
        }
    }

    /// Whether the gate is closed with nobody inside, which lasts until the next `open`.
    pub fn is_drained(&self) -> bool {
        // Acquire: pairs with every `leave` and `back_out`, which form one release sequence.
        is_drained(self.0.load(Acquire))
    }

    /// For the caller, once the gate is drained: the vacancies that nobody filled.
    pub fn unfilled(&self) -> usize {
        // Relaxed: nobody else writes a drained gate.
        unfilled(self.0.load(Relaxed))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn admits_its_vacancies_until_someone_leaves() {
        let gate = Gate::drained();
        assert!(!gate.enter());
        gate.open(1);
        assert!(gate.enter() && !gate.enter());
        gate.add_vacancies(2);
        assert!(gate.enter());
        assert!(!gate.leave());
        assert!(!gate.enter() && !gate.is_drained());
        assert!(gate.leave() && gate.is_drained());
        assert_eq!(gate.unfilled(), 1);
    }

    #[test]
    fn backing_out_keeps_the_gate_as_it_was() {
        let gate = Gate::drained();
        gate.open(1);
        assert!(gate.enter() && !gate.back_out());
        assert!(gate.enter());
        gate.close();
        assert!(gate.back_out());
    }
}
