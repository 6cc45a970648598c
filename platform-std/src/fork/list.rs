//! The lists of the mutexes that a thread takes before it forks.
//!
//! Each `ForkMutex` is on a list for as long as it lives. The thread that forks locks the list, so that no mutex comes
//! or goes, and then each mutex on it. That cannot deadlock, as all other threads lock in the same order: see [`Rank`].

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

/// The order of locking: outer before inner, and within a rank the older first. A thread that holds a lock may
/// make or drop only those of a later rank, and must not run the user's code, which might fork.
#[derive(Clone, Copy)]
pub enum Rank {
    /// May be held while inner ones are made and taken.
    Outer,
    /// Any other.
    Inner,
}

/// The live mutexes of one rank, oldest first. Each has a serial number, and those rise along the list.
type List = Vec<(u64, Arc<dyn Lock>)>;

static LISTS: [Mutex<List>; 2] = [const { Mutex::new(Vec::new()) }; 2];

/// A mutex, whatever it holds.
pub(super) trait Lock: Send + Sync {
    fn hold(&self) -> Box<dyn Guard + '_>;

    fn is_held(&self) -> bool;
}

pub(super) trait Guard {}

impl<T> Guard for MutexGuard<'_, T> {}

impl<T: Send> Lock for Mutex<T> {
    fn hold(&self) -> Box<dyn Guard + '_> {
        Box::new(lock(self))
    }

    fn is_held(&self) -> bool {
        is_held(self)
    }
}

#[inline]
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn is_held<T>(mutex: &Mutex<T>) -> bool {
    // Testing the target spares the others a `try_lock` for each type of mutex.
    !cfg!(unix) && matches!(mutex.try_lock(), Err(TryLockError::WouldBlock))
}

#[inline]
pub(super) fn is_any_held() -> bool {
    LISTS.iter().any(|list| is_held(list) || lock(list).iter().any(|(_, mutex)| mutex.is_held()))
}

/// Keeps a mutex on its list.
pub(super) struct Entry {
    rank: Rank,
    serial: u64,
}

impl Entry {
    pub(super) fn new(rank: Rank, mutex: Arc<dyn Lock>) -> Self {
        let mut list = lock(&LISTS[rank as usize]);
        let serial = list.last().map_or(0, |(newest, _)| newest + 1);
        list.push((serial, mutex));
        Self { rank, serial }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut list = lock(&LISTS[self.rank as usize]);
        let index = list.partition_point(|(serial, _)| *serial < self.serial);
        let removed = list.remove(index);
        if list.is_empty() {
            // A library that is unloaded must leave nothing allocated.
            *list = Vec::new();
        }
        // The mutex's value may own other mutexes, so it must be dropped with the list unlocked.
        drop(list);
        drop(removed);
    }
}

/// The locks on every mutex of one rank, and on their list. The fields are dropped in this order.
pub(super) struct Held {
    _guards: Vec<Box<dyn Guard>>,
    _list: MutexGuard<'static, List>,
}

pub(super) fn hold_all(rank: Rank) -> Held {
    let list = lock(&LISTS[rank as usize]);
    let mut guards = Vec::with_capacity(list.len());
    for (_, mutex) in &*list {
        // SAFETY: the list keeps each mutex alive, and stays locked until the guards are gone.
        guards.push(unsafe { &*Arc::as_ptr(mutex) }.hold());
    }
    Held { _guards: guards, _list: list }
}
