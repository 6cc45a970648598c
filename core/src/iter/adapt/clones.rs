//! Clones a value that is not `Sync` on several threads at once.
//!
//! Only one thread at a time may hold a reference to such a value. So a thread takes a copy out, clones it, and puts it
//! back. A lock covers the taking and the putting back, but never the user's code.
//!
//! A loop that stays on its caller needs only the original. Before a loop is shared, its caller makes a spare copy for
//! each further thread, so a thread always finds a free one. The spares are dropped when the shared part ends.
//!
//! If the rest of a loop is stolen, its thief makes the spares. It waits for the original while the caller clones that.
//!
//! Outside a loop there are no spares. Threads that clone one iterator at once therefore take turns.

use core::cell::RefCell;
use core::ops::DerefMut;
use core::ptr::NonNull;

use super::Init;
use crate::iter::Sharing;
use crate::raw::{Lock, retry};

/// Makes clones of a value, on any thread.
pub struct Clones<T, B = fn(u32)> {
    free: Lock<Free<T>>,
    /// `PoolLocator::back_off` for the pool that the loop runs on.
    back_off: B,
}

/// The copies that no thread is cloning.
struct Free<T> {
    original: Option<T>,
    /// Points to a `Spares<T>`. `Clones::lend` sets it, and clears it before those spares' borrow ends.
    spares: Option<NonNull<()>>,
}

// SAFETY: the spares are reached only through a `&mut Free`, so it stands for exclusive access to some `T`s.
unsafe impl<T: Send> Send for Free<T> {}

/// A list of places for copies. Without an allocator, each node is in a stack frame of its own.
struct Spares<'a, T> {
    places: &'a [RefCell<Option<T>>],
    next: Option<&'a Self>,
}

impl<T> Free<T> {
    fn spares(&mut self) -> impl Iterator<Item = &RefCell<Option<T>>> {
        // SAFETY: `lend` needs the lock to clear the pointer, and `&mut self` shows that we hold it, so the list is still
        // alive. Its owner does not touch it while it is lent.
        let first = self.spares.map(|first| unsafe { first.cast::<Spares<'_, T>>().as_ref() });
        core::iter::successors(first, |node| node.next).flat_map(|node| node.places)
    }

    fn take(&mut self) -> Option<T> {
        self.original.take().or_else(|| self.spares().find_map(RefCell::take))
    }

    /// Moves `copy` to an empty place, if there is one. The original's place comes first, as it outlasts the others.
    fn put_back(&mut self, copy: &mut Option<T>) {
        if self.original.is_none() {
            self.original = copy.take();
        } else if let Some(place) = self.spares().find(|place| place.borrow().is_none()) {
            place.replace(copy.take());
        }
    }
}

impl<T, B: Fn(u32)> Clones<T, B> {
    /// Clones `value`. A thread that cannot get the lock calls `back_off` with the number of its failures.
    pub fn of(value: T, back_off: B) -> Self {
        Self { free: Lock::new(Free { original: Some(value), spares: None }), back_off }
    }

    fn lock(&self) -> impl DerefMut<Target = Free<T>> {
        retry(|| self.free.try_lock(), &self.back_off)
    }

    /// Lets other threads use `spares` while `op` runs.
    fn lend(&self, spares: Spares<'_, T>, op: &mut dyn FnMut()) {
        struct Withdraw<'a, T, B: Fn(u32)>(&'a Clones<T, B>);
        impl<T, B: Fn(u32)> Drop for Withdraw<'_, T, B> {
            fn drop(&mut self) {
                self.0.lock().spares = None;
            }
        }
        let _withdraw = Withdraw(self);
        self.lock().spares = Some(NonNull::from(&spares).cast());
        op();
    }
}

impl<T: Clone + Send, B: Fn(u32) + Send + Sync> Clones<T, B> {
    /// Adds `count` spares on the stack to those in `list`, and lends them all.
    #[inline(never)]
    fn lend_from_stack(&self, count: usize, list: Option<&Spares<'_, T>>, op: &mut dyn FnMut()) {
        let node = Spares { places: &[RefCell::new(Some(self.make()))], next: list };
        if count > 1 { self.lend_from_stack(count - 1, Some(&node), op) } else { self.lend(node, op) }
    }
}

/// A copy that one thread is cloning. It goes back when this is dropped, so also if `clone` panics.
struct Taken<'a, T, B: Fn(u32)> {
    copies: &'a Clones<T, B>,
    copy: Option<T>,
}

impl<T, B: Fn(u32)> Drop for Taken<'_, T, B> {
    fn drop(&mut self) {
        self.copies.lock().put_back(&mut self.copy);
    }
}

impl<T: Clone + Send, B: Fn(u32) + Send + Sync> Init for Clones<T, B> {
    type State = T;
    const CLONES: bool = true;

    fn while_shared(&self, sharing: Sharing, op: &mut dyn FnMut()) {
        let count = sharing.threads.saturating_sub(1);
        // An inner loop finds the spares of its outer loop, which made one for each thread of the pool.
        if count == 0 || self.lock().spares.is_some() {
            return op();
        }
        #[cfg(feature = "alloc")]
        {
            /// The stack that the spares may take, and about what a frame adds to each.
            const STACK_BYTES: usize = 16 << 10;
            const FRAME_BYTES: usize = 128;
            if size_of::<T>() + FRAME_BYTES > STACK_BYTES / count {
                let places: alloc::vec::Vec<_> =
                    (0..count).map(|_| RefCell::new(Some(self.make()))).collect();
                return self.lend(Spares { places: &places, next: None }, op);
            }
        }
        self.lend_from_stack(count, None, op);
    }

    fn make(&self) -> T {
        let copy = retry(|| self.free.try_lock()?.take(), &self.back_off);
        Taken { copies: self, copy: None }.copy.insert(copy).clone()
    }
}

impl<T: Clone + Send> Clone for Clones<T> {
    fn clone(&self) -> Self {
        Self::of(self.make(), self.back_off)
    }
}
