//! Tasks that cannot go on their thread's deque: it is full, holds a `join`'s job, or there is none.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;

use super::Stolen;
use crate::pool::RawPool;
use crate::pool::frame::Frame;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Lock, Ordering};

/// One scope's spilt tasks.
pub(super) struct Spill {
    tasks: Lock<VecDeque<Task>>,
    /// Follows `tasks`. `Relaxed`: a thread sees its own changes, and a sleeper looks after its fence.
    len: AtomicUsize,
    /// `Relaxed`: the scope's count of tasks orders its last reading.
    is_listed: AtomicBool,
}

struct Task(Stolen);

// SAFETY: a scope's tasks are `Send`.
unsafe impl Send for Task {}

impl Spill {
    pub(super) fn new() -> Self {
        Self {
            tasks: Lock::new(VecDeque::new()),
            len: AtomicUsize::new(0),
            is_listed: AtomicBool::new(false),
        }
    }

    /// Adds a task, and returns how many there are.
    pub(super) fn push(this: &Arc<Self>, pool: &RawPool<'_>, task: Stolen) -> usize {
        let mut tasks = this.tasks.lock(pool.platform);
        tasks.push_back(Task(task));
        let len = tasks.len();
        this.len.store(len, Ordering::Relaxed);
        drop(tasks);
        if !this.is_listed.load(Ordering::Relaxed) && !this.is_listed.swap(true, Ordering::Relaxed) {
            pool.shared.spills.edit(pool, |spills| spills.push(Arc::clone(this)));
        }
        len
    }

    /// Takes the oldest task, if `wanted` agrees to its frame.
    pub(super) fn take(&self, pool: &RawPool<'_>, wanted: impl Fn(&Frame) -> bool) -> Option<Stolen> {
        if self.is_empty() {
            return None;
        }
        let mut tasks = self.tasks.lock(pool.platform);
        // SAFETY: a task that is still here has not run, so it and its frame live.
        let Task(task) = tasks.pop_front_if(|Task(task)| wanted(unsafe { &*task.0.as_ref().frame }))?;
        self.len.store(tasks.len(), Ordering::Relaxed);
        Some(task)
    }

    fn is_empty(&self) -> bool {
        self.len.load(Ordering::Relaxed) == 0
    }

    /// When the scope has ended.
    pub(super) fn close(this: &Arc<Self>, pool: &RawPool<'_>) {
        if this.is_listed.load(Ordering::Relaxed) {
            pool.shared.spills.edit(pool, |spills| spills.retain(|spill| !Arc::ptr_eq(spill, this)));
        }
    }
}

/// A pool's open scopes that have ever spilt a task, for thieves to find.
pub(in crate::pool) struct Spills {
    list: Lock<Vec<Arc<Spill>>>,
    /// Follows `list`, as `Spill::len` follows its tasks; or is `ORPHANED`.
    len: AtomicUsize,
}

impl Spills {
    /// `fork` caught the list in use. It is not touched again, and each scope runs its own spilt tasks.
    const ORPHANED: usize = usize::MAX;

    const_unless_loom! {
        pub(in crate::pool) fn new() -> Self {
            Self { list: Lock::new(Vec::new()), len: AtomicUsize::new(0) }
        }
    }

    fn edit(&self, pool: &RawPool<'_>, edit: impl FnOnce(&mut Vec<Arc<Spill>>)) {
        if self.len.load(Ordering::Relaxed) != Self::ORPHANED {
            let mut list = self.list.lock(pool.platform);
            edit(&mut list);
            self.len.store(list.len(), Ordering::Relaxed);
        }
    }

    fn find<T>(&self, pool: &RawPool<'_>, find: impl Fn(&Arc<Spill>) -> Option<T>) -> Option<T> {
        match self.len.load(Ordering::Relaxed) {
            0 | Self::ORPHANED => None,
            _ => self.list.lock(pool.platform).iter().find_map(find),
        }
    }

    pub(super) fn take(&self, pool: &RawPool<'_>, wanted: impl Fn(&Frame) -> bool) -> Option<Stolen> {
        self.find(pool, |spill| spill.take(pool, &wanted))
    }

    pub(super) fn is_any(&self, pool: &RawPool<'_>) -> bool {
        self.find(pool, |spill| (!spill.is_empty()).then_some(())).is_some()
    }

    /// After `fork`: hides the scopes that were open from thieves.
    pub(in crate::pool) fn orphan(&self, pool: &RawPool<'_>) {
        if self.list.is_locked() {
            self.len.store(Self::ORPHANED, Ordering::Relaxed);
        }
        self.edit(pool, |spills| mem::forget(mem::take(spills)));
    }
}
