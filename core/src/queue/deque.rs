//! The scheduler's deque, behind handles that keep to its protocol.

use core::{fmt, ptr};

use crate::platform::{Local, Platform};
use crate::raw::queue;

/// A work-stealing deque with room for `N` numbers, such as indices into a table of jobs. `N` is a power of two.
///
/// Its [`Owner`] pushes and pops the newest entry, and any number of [`Stealer`]s take the oldest. Each entry is taken once, and
/// whoever takes it sees what the owner wrote before pushing it. Taking holds a lock for a few instructions.
///
/// ```
/// # use granule_core as granule;
/// let mut deque = granule::queue::Deque::<8>::new();
/// let (mut owner, stealer) = deque.split(std::thread::yield_now);
/// for job in 1..=3 {
///     owner.push(job).unwrap();
/// }
/// let stolen = std::thread::scope(|scope| scope.spawn(|| stealer.steal()).join().unwrap());
/// assert_eq!((stolen, owner.pop()), (Some(1), Some(3)));
/// ```
pub struct Deque<const N: usize>(queue::Deque<N>);

impl<const N: usize> Deque<N> {
    /// An empty deque.
    pub const fn new() -> Self {
        const { assert!(N.is_power_of_two(), "a deque's capacity is a power of two") };
        Self(queue::Deque::new())
    }

    /// Gives the two ends. A thread that has waited long for the lock calls `yield_now`, which should let the lock's holder run.
    pub fn split(&mut self, yield_now: fn()) -> (Owner<'_, N>, Stealer<'_, N>) {
        let stealer = Stealer { deque: &self.0, wait: Wait(yield_now) };
        (Owner(stealer), stealer)
    }
}

impl<const N: usize> Default for Deque<N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The end of a [`Deque`] that has its newest entry.
#[derive(Debug)]
pub struct Owner<'a, const N: usize>(Stealer<'a, N>);

impl<const N: usize> Owner<'_, N> {
    /// Adds an entry.
    ///
    /// # Errors
    ///
    /// If the deque is full, it gives the entry back.
    pub fn push(&mut self, entry: usize) -> Result<(), usize> {
        self.0.deque.push(ptr::without_provenance_mut(entry)).ok_or(entry)?;
        self.0.deque.publish();
        Ok(())
    }

    /// Takes the newest entry, unless there is none.
    pub fn pop(&mut self) -> Option<usize> {
        self.0.deque.pop_newest(Some(&self.0.wait)).map(<*mut ()>::addr)
    }
}

/// The end of a [`Deque`] that has its oldest entry. Copy it for each thread.
#[derive(Clone, Copy)]
pub struct Stealer<'a, const N: usize> {
    deque: &'a queue::Deque<N>,
    wait: Wait,
}

impl<const N: usize> Stealer<'_, N> {
    /// Takes the oldest entry, unless there seems to be none.
    pub fn steal(&self) -> Option<usize> {
        self.deque.peek()?;
        self.deque.steal(Some(&self.wait), |_| true).map(<*mut ()>::addr)
    }
}

/// The part of a platform that waiting for a lock needs.
#[derive(Clone, Copy)]
struct Wait(fn());

// SAFETY: no thread has a `Local`. Only the deque's lock calls this, and it has changed nothing if that unwinds.
unsafe impl Platform for Wait {
    unsafe fn local(&self) -> Option<&Local> {
        None
    }

    fn yield_now(&self) {
        self.0();
    }
}

impl<const N: usize> fmt::Debug for Deque<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deque").finish_non_exhaustive()
    }
}

impl<const N: usize> fmt::Debug for Stealer<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stealer").finish_non_exhaustive()
    }
}
