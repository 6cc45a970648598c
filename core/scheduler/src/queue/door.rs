//! Counts the visitors of a published loop.
//!
//! One word holds an "open" bit, the vacancies and the visitors inside. The caller opens the door; a visitor
//! enters by trading a vacancy for a place inside; whoever first runs out of work shuts it, so nobody enters
//! a loop twice. The caller's job may be touched only from inside, and the caller stays until the door is
//! shut with nobody inside. A visitor learns which loop it is in after entering, so a stale look at a board
//! that has since been reused is harmless.

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

const OPEN: usize = 1;
const COUNT_MASK: usize = (1 << 15) - 1;
const VACANCY: usize = 1 << 1;
const INSIDE: usize = 1 << 16;

fn vacancies(state: usize) -> usize {
    (state / VACANCY) & COUNT_MASK
}

fn admits(state: usize) -> bool {
    state & OPEN != 0 && vacancies(state) > 0
}

fn is_deserted(state: usize) -> bool {
    state & OPEN == 0 && state < INSIDE
}

/// See the module's description.
pub struct Door(AtomicUsize);

impl Door {
    /// The most visitors that a door can count.
    pub const CAPACITY: usize = COUNT_MASK;

    const_unless_loom! {
        /// A door with no loop behind it.
        pub fn shut() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// For the board's holder, while the door is deserted: admits up to `visitors`.
    #[inline]
    pub fn open(&self, visitors: usize) {
        // Release: pairs with `enter`, publishing the job and the lanes.
        self.0.store(OPEN | (visitors * VACANCY), Release);
    }

    /// From inside, or for the caller: admits `visitors` more.
    pub fn widen(&self, visitors: usize) {
        // Release: pairs with `enter`, publishing the new count of seats.
        self.0.fetch_add(visitors * VACANCY, Release);
    }

    /// Whether nobody has yet run out of work.
    #[inline]
    pub fn is_open(&self) -> bool {
        // Relaxed: only steers scheduling.
        self.0.load(Relaxed) & OPEN != 0
    }

    /// How many more visitors it would admit now.
    #[inline]
    pub fn wanted(&self) -> usize {
        // Acquire: pairs with `open`, so that the hints beside the door are this loop's.
        let state = self.0.load(Acquire);
        if state & OPEN != 0 { vacancies(state) } else { 0 }
    }

    /// Tries to get inside.
    #[inline]
    pub fn enter(&self) -> bool {
        // Acquire: pairs with `open` and `widen`.
        self.0.fetch_update(Acquire, Relaxed, |state| admits(state).then(|| state - VACANCY + INSIDE)).is_ok()
    }

    /// From inside, having found no more work: shuts the door and goes. The job may be gone once this has
    /// taken effect. Returns whether the door is now deserted.
    #[inline]
    pub fn leave(&self) -> bool {
        // Release: pairs with `is_deserted`, publishing the visitor's writes.
        let before = self.0.fetch_update(Release, Relaxed, |state| Some((state & !OPEN) - INSIDE));
        before.is_ok_and(|state| state < 2 * INSIDE)
    }

    /// From inside, having entered the wrong loop: gives the vacancy back. Returns as `leave` does.
    pub fn back_out(&self) -> bool {
        // Release: pairs with `is_deserted`, ordering the visitor's reads before the job's end.
        is_deserted(self.0.fetch_sub(INSIDE - VACANCY, Release) - (INSIDE - VACANCY))
    }

    /// For the caller, once it has found no more work: shuts the door, unless a visitor has.
    #[inline]
    pub fn close(&self) {
        if self.is_open() {
            // Relaxed: publishes nothing, and `is_deserted` follows.
            self.0.fetch_and(!OPEN, Relaxed);
        }
    }

    /// Whether the door is shut with nobody inside, which lasts until the next `open`.
    #[inline]
    pub fn is_deserted(&self) -> bool {
        // Acquire: pairs with every `leave` and `back_out`, which form one release sequence.
        is_deserted(self.0.load(Acquire))
    }

    /// For the caller, once deserted: the vacancies that nobody took.
    #[inline]
    pub fn unused(&self) -> usize {
        // Relaxed: nobody else writes a deserted door.
        vacancies(self.0.load(Relaxed))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn admits_its_vacancies_until_someone_leaves() {
        let door = Door::shut();
        assert!(!door.enter());
        door.open(1);
        assert!(door.enter() && !door.enter());
        door.widen(2);
        assert!(door.enter());
        assert!(!door.leave());
        assert!(!door.enter() && !door.is_deserted());
        assert!(door.leave() && door.is_deserted());
        assert_eq!(door.unused(), 1);
    }

    #[test]
    fn backing_out_keeps_the_door_as_it_was() {
        let door = Door::shut();
        door.open(1);
        assert!(door.enter() && !door.back_out());
        assert!(door.enter());
        door.close();
        assert!(door.back_out());
    }
}
