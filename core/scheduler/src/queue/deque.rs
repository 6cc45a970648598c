//! A bounded work-stealing deque of pointers, whose newest entries can be private.
//!
//! Its owner pushes and pops at the bottom, and thieves take from the top, as in Cilk-5 (Frigo, Leiserson and Randall,
//! 1998). Thieves see only the *public* entries, those before the split, as in Lace (van Dijk and van de Pol, 2014).
//!
//! ```text
//!    top              split           guarded          bottom
//!     │    public       │    private,     │    private    │
//!     │                 │    and marked   │               │
//! ```
//!
//! A private entry costs its owner a few plain stores. Taking a public or a marked one, from either end, holds a lock
//! for a few instructions. So a thief can inspect a job before it commits to it.
//!
//! The owner can `publish` its entries at any time. Another thread can do that for an owner that is busy, in two steps:
//!
//! ```text
//! owner, in `pop_private`              other thread
//! 1. lowers `bottom`                   1. `mark`: raises `guarded`
//! 2. fence                             2. fence, some time later
//! 3. reads `guarded`, and takes the    3. `expose`: reads `bottom`, and raises `split` up
//!    lock if its entry is before it       to that or to `guarded`, whichever is less
//! ```
//!
//! One of the fences comes first. If it is the owner's, the other thread sees that the entry has gone. Otherwise the
//! owner sees the mark, and the lock decides who has the entry. Where the other thread's fence is a barrier on every
//! thread of the process, the owner's need only bind the compiler (Dice, Huang and Yang, 2001).

use core::sync::atomic::compiler_fence;

use super::lock::Lock;
use crate::platform::Platform;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicBool, AtomicPtr, AtomicUsize, CachePadded, fence};

with_initial_values! {
    /// The part of a deque that thieves poll. Positions count up and wrap.
    struct Shared {
        /// Written under the lock. It moves whenever the oldest entry goes, so it tells that entry from later ones.
        top: AtomicUsize = AtomicUsize::new(0),
        /// The owner may raise these two at any time. Any other change is made under the lock, and only the owner lowers
        /// them.
        split: AtomicUsize = AtomicUsize::new(0),
        guarded: AtomicUsize = AtomicUsize::new(0),
        /// Whether the owner leaves its fence to the other thread. The owner writes it under the lock.
        skips_fence: AtomicBool = AtomicBool::new(false),
        lock: Lock<()> = Lock::new(()),
    }
}

/// A deque with room for `N` entries, a power of two.
#[repr(C)]
pub struct Deque<const N: usize> {
    shared: CachePadded<Shared>,
    /// Written by the owner.
    bottom: AtomicUsize,
    cells: [AtomicPtr<()>; N],
}

/// The place of an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(pub(crate) usize);

/// A look at a deque that has public entries. It may be out of date at once.
#[derive(Clone, Copy, Debug)]
pub struct Peek {
    /// The same for as long as the oldest entry is.
    pub oldest: usize,
    /// How many public entries there are.
    pub len: usize,
}

/// What the owner finds when it pops an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Popped {
    /// No thief could have taken it.
    Private,
    /// No thief took it.
    Public,
    /// A thief has it.
    Stolen,
}

/// Shows that this thread has issued the fence that must come between the last `mark` and `expose`.
#[derive(Clone, Copy)]
pub struct Fenced {
    has_barrier: bool,
}

impl Fenced {
    /// Issues the fence, and then tries a `barrier` on every thread, which says whether it worked.
    pub fn now(barrier: impl FnOnce() -> bool) -> Self {
        // Both pair with the fence of `Deque::pop_private`.
        fence(SeqCst);
        Self { has_barrier: barrier() }
    }
}

#[inline(always)]
fn is_before(left: usize, right: usize) -> bool {
    left.wrapping_sub(right).cast_signed() < 0
}

fn earlier(left: usize, right: usize) -> usize {
    if is_before(left, right) { left } else { right }
}

/// Raises `position` to `end`, unless it is there or beyond.
fn raise(position: &AtomicUsize, end: usize) {
    let _ = position.fetch_update(Relaxed, Relaxed, |old| is_before(old, end).then_some(end));
}

#[allow(clippy::new_without_default, reason = "`new` is `const`")]
impl<const N: usize> Deque<N> {
    const_unless_loom! {
        /// An empty deque.
        pub fn new() -> Self {
            let cells = cfg_select! {
                loom => core::array::from_fn(|_| AtomicPtr::default()),
                _ => [const { AtomicPtr::new(core::ptr::null_mut()) }; N],
            };
            Self { shared: CachePadded(Shared::new()), bottom: AtomicUsize::new(0), cells }
        }
    }

    /// For the owner: where the next entry goes.
    #[inline]
    pub fn end(&self) -> Position {
        // Relaxed: only the owner writes it.
        Position(self.bottom.load(Relaxed))
    }

    /// For the owner: whether it surely has no entries.
    pub fn is_empty(&self) -> bool {
        // Relaxed: a stale top only shows entries that have gone.
        self.end().0 == self.shared.top.load(Relaxed)
    }

    /// For the owner: adds a private entry, unless the deque is full.
    #[inline]
    pub fn push(&self, entry: *mut ()) -> Option<Position> {
        let end = self.end();
        // Acquire: pairs with `steal`, so that a thief has read a cell before it is used again.
        (end.0.wrapping_sub(self.shared.top.load(Acquire)) < N).then(|| {
            self.cells[end.0 % N].store(entry, Relaxed);
            self.push_again(end);
            end
        })
    }

    /// For the owner: puts back the entry that `pop_private` has just taken from `position`.
    #[inline]
    pub fn push_again(&self, position: Position) {
        // Release: pairs with `expose`, publishing the cell and what it points to.
        self.bottom.store(position.0.wrapping_add(1), Release);
    }

    /// For the owner: makes every entry public, and returns about how many there are.
    pub fn publish(&self) -> usize {
        let Position(end) = self.end();
        // Relaxed: only the owner must see this before the split has moved.
        raise(&self.shared.guarded, end);
        // Release: pairs with `steal`, publishing the cells and what they point to.
        self.shared.split.store(end, Release);
        end.wrapping_sub(self.shared.top.load(Relaxed))
    }

    /// For the owner: takes back its newest entry, which it pushed at `position`. If this returns false, the entry
    /// is marked, public or stolen, and it takes `pop`.
    #[inline]
    pub fn pop_private(&self, Position(position): Position) -> bool {
        // Release: pairs with `expose`, which may learn of older entries from this store.
        self.bottom.store(position, Release);
        // Either pairs with the fence before `expose`, as the module's comment shows.
        if self.shared.skips_fence.load(Relaxed) {
            compiler_fence(SeqCst);
        } else {
            fence(SeqCst);
        }
        // Relaxed: the fence orders it.
        let guarded = self.shared.guarded.load(Relaxed);
        if is_before(position, guarded) {
            core::hint::cold_path();
            // Later entries have gone already. So if this one has been stolen, the deque is empty, and its bottom belongs at
            // its top.
            let (after, top) = (position.wrapping_add(1), self.shared.top.load(Relaxed));
            self.bottom.store(if is_before(after, top) { top } else { after }, Release);
        }
        !is_before(position, guarded)
    }

    /// For the owner: takes back its newest entry, which it pushed at `position`, unless a thief has it. It takes the
    /// lock, unless it is given no platform to `wait` on because no other thread uses the deque.
    pub fn pop(&self, wait: Option<&dyn Platform>, Position(position): Position) -> Popped {
        let Shared { top, split, guarded, lock, .. } = &*self.shared;
        // Relaxed, here and below: the lock orders all who take. A thief that has moved the top has its entry for good,
        // and finding that without the lock spares other thieves a cache miss.
        let _lock =
            wait.filter(|_| !is_before(position, top.load(Relaxed))).map(|platform| lock.lock(platform));
        let oldest = top.load(Relaxed);
        if is_before(position, oldest) {
            return Popped::Stolen;
        }
        let is_public = is_before(position, split.load(Relaxed));
        let end = if is_public && oldest == position { position.wrapping_add(1) } else { position };
        if end != position {
            top.store(end, Relaxed);
        } else if is_public {
            split.store(end, Relaxed);
        }
        self.bottom.store(end, Relaxed);
        guarded.store(earlier(guarded.load(Relaxed), end), Relaxed);
        if is_public { Popped::Public } else { Popped::Private }
    }

    /// For the owner: takes the newest entry as `pop` does, unless it was pushed before `start`.
    pub fn pop_since(&self, wait: Option<&dyn Platform>, start: Position) -> Option<*mut ()> {
        if self.end() == start { None } else { self.pop_newest(wait) }
    }

    /// For the owner: takes the newest entry as `pop` does, if there is one.
    pub fn pop_newest(&self, wait: Option<&dyn Platform>) -> Option<*mut ()> {
        let newest = self.end().0.wrapping_sub(1);
        (self.pop(wait, Position(newest)) != Popped::Stolen).then(|| self.cells[newest % N].load(Relaxed))
    }

    /// For the owner, while the deque is empty: says whether `expose` will follow a barrier on every thread.
    pub fn set_skips_fence(&self, platform: &dyn Platform, skips_fence: bool) {
        if self.shared.skips_fence.load(Relaxed) != skips_fence {
            let _lock = self.shared.lock.lock(platform);
            self.shared.skips_fence.store(skips_fence, Relaxed);
        }
    }

    /// Marks the private entries, and returns whether there were any.
    pub fn mark(&self, platform: &dyn Platform) -> bool {
        // Relaxed: `expose` reads the bottom again, and a mark beyond it only makes the owner take the lock once.
        let end = self.bottom.load(Relaxed);
        let has_private = is_before(self.shared.split.load(Relaxed), end);
        if has_private {
            let _lock = self.shared.lock.lock(platform);
            raise(&self.shared.guarded, end);
        }
        has_private
    }

    /// Whether some marked entries seem to be still private.
    pub fn has_marked(&self) -> bool {
        // Relaxed: `expose` decides.
        let end = earlier(self.shared.guarded.load(Relaxed), self.bottom.load(Relaxed));
        is_before(self.shared.split.load(Relaxed), end)
    }

    /// Makes the marked entries public, and calls `before_publishing` first if there are any. Returns whether there
    /// were.
    pub fn expose(
        &self,
        platform: &dyn Platform,
        Fenced { has_barrier }: Fenced,
        before_publishing: impl Fn(),
    ) -> bool {
        let Shared { split, guarded, skips_fence, lock, .. } = &*self.shared;
        let _lock = lock.lock(platform);
        // Acquire: pairs with `push_again` and `pop_private`.
        let (old, end) = (split.load(Relaxed), earlier(guarded.load(Relaxed), self.bottom.load(Acquire)));
        let may_expose = is_before(old, end) && (has_barrier || !skips_fence.load(Relaxed));
        if may_expose {
            before_publishing();
            // Relaxed: thieves take the lock.
            raise(split, end);
        }
        may_expose
    }

    /// Takes the oldest public entry, if `wanted` agrees. Nobody else can take the entry during that call. Without a
    /// platform to `wait` on, it gives up if another thread holds the lock, as waiting would hold up the owner too.
    pub fn steal(
        &self,
        wait: Option<&dyn Platform>,
        wanted: impl FnOnce(*mut ()) -> bool,
    ) -> Option<*mut ()> {
        let Shared { top, split, lock, .. } = &*self.shared;
        let _lock = wait.map(|platform| lock.lock(platform)).or_else(|| lock.try_lock())?;
        let oldest = top.load(Relaxed);
        // Acquire: pairs with `publish`.
        if split.load(Acquire) == oldest {
            return None;
        }
        let entry = self.cells[oldest % N].load(Relaxed);
        wanted(entry).then(|| {
            // Release: pairs with `push`.
            top.store(oldest.wrapping_add(1), Release);
            entry
        })
    }

    /// `None` if the deque seems to have no public entry.
    pub fn peek(&self) -> Option<Peek> {
        // Relaxed: a taker looks again under the lock, and a parking thread after its fence.
        let (oldest, split) = (self.shared.top.load(Relaxed), self.shared.split.load(Relaxed));
        is_before(oldest, split).then(|| Peek { oldest, len: split.wrapping_sub(oldest) })
    }

    /// Whether some thread holds the lock.
    pub(crate) fn is_locked(&self) -> bool {
        self.shared.lock.is_locked()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::VecDeque;

    use super::*;
    use crate::platform::Unported;

    #[test]
    fn behaves_as_a_bounded_split_deque_while_its_positions_wrap() {
        let (deque, mut random) = (Deque::<4>::new(), fastrand::Rng::with_seed(1));
        for position in [&deque.shared.top, &deque.shared.split, &deque.shared.guarded, &deque.bottom] {
            position.store(usize::MAX - 20, Relaxed);
        }
        // Each entry is listed with whether it is marked, and whether it is public.
        let (mut model, mut pushed) = (VecDeque::<(*mut (), bool, bool)>::new(), std::vec::Vec::new());
        for entry in (1..5_000).map(core::ptr::without_provenance_mut::<()>) {
            match random.u8(..9) {
                0..3 => {
                    let Some(position) = pushed.pop() else { continue };
                    let popped = (!deque.pop_private(position)).then(|| deque.pop(Some(&Unported), position));
                    let expected = match model.pop_back() {
                        None => Some(Popped::Stolen),
                        Some((_, _, true)) => Some(Popped::Public),
                        Some((_, is_marked, _)) => is_marked.then_some(Popped::Private),
                    };
                    assert_eq!(popped, expected);
                }
                3 => {
                    assert_eq!(deque.steal(Some(&Unported), |_| false), None);
                    let expected = model.pop_front_if(|oldest| oldest.2).map(|oldest| oldest.0);
                    assert_eq!(deque.steal(Some(&Unported), |_| true), expected);
                }
                4 => {
                    assert_eq!(deque.publish(), model.len());
                    model.iter_mut().for_each(|entry| entry.2 = true);
                }
                5 => {
                    assert_eq!(deque.mark(&Unported), model.iter().any(|entry| !entry.2));
                    model.iter_mut().for_each(|entry| entry.1 = true);
                }
                6 => {
                    let expected = model.iter().any(|entry| entry.1 && !entry.2);
                    assert_eq!(
                        [deque.has_marked(), deque.expose(&Unported, Fenced::now(|| false), || ())],
                        [expected; 2]
                    );
                    model.iter_mut().for_each(|entry| entry.2 |= entry.1);
                }
                _ if model.len() == 4 => assert!(deque.push(entry).is_none()),
                _ => {
                    pushed.push(deque.push(entry).unwrap());
                    model.push_back((entry, false, false));
                }
            }
            assert_eq!(deque.peek().map_or(0, |peek| peek.len), model.iter().filter(|entry| entry.2).count());
        }
    }

    #[test]
    fn an_owner_that_skips_its_fence_is_exposed_only_after_a_barrier() {
        let deque = Deque::<4>::new();
        deque.set_skips_fence(&Unported, true);
        deque.push(core::ptr::null_mut()).unwrap();
        assert!(deque.mark(&Unported));
        assert_eq!(
            [false, true].map(|has_barrier| deque.expose(&Unported, Fenced::now(|| has_barrier), || ())),
            [false, true]
        );
    }
}
