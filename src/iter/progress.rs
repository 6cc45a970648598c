//! Counts items on every thread, and reports on one.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::Duration;

use granule_core::iter::adapt::Mapping;

/// How often a thread adds its count to the total.
const COUNT_INTERVAL: Duration = Duration::from_micros(200);
/// Items that turn expensive go uncounted for this many at most.
const LONGEST_BATCH: usize = 1_024;
const REPORT_INTERVAL: Duration = Duration::from_millis(10);

/// The mapping behind `with_progress`.
pub struct Progress<F: FnMut(usize)> {
    /// `Relaxed`: the end of the loop orders its last reading, and others may be stale.
    done: Arc<AtomicUsize>,
    owner: ThreadId,
    /// Only the thread `owner` uses this. On another thread it is leaked rather than dropped.
    reporter: ManuallyDrop<Reporter<F>>,
}

struct Reporter<F> {
    report: RefCell<F>,
    last: Cell<Option<Duration>>,
}

// SAFETY: `reporter` is used and dropped on the thread that made it only, and no `ThreadId` is ever reused.
unsafe impl<F: FnMut(usize)> Send for Progress<F> {}
// SAFETY: through a shared reference, other threads reach only `done` and `owner`.
unsafe impl<F: FnMut(usize)> Sync for Progress<F> {}

impl<F: FnMut(usize)> Progress<F> {
    pub(super) fn new(report: F) -> Self {
        let reporter = ManuallyDrop::new(Reporter { report: RefCell::new(report), last: Cell::new(None) });
        Self { done: Arc::default(), owner: thread::current().id(), reporter }
    }

    #[cold]
    fn count(&self, counter: &mut Counter) {
        let now = granule_platform_std::steady_time();
        let (_, since) = counter.joined.get_or_insert_with(|| (Arc::clone(&self.done), now));
        let is_quick = counter.unreported > 0 && now - *since < COUNT_INTERVAL;
        *since = now;
        counter.batch =
            if is_quick { (2 * counter.batch).min(LONGEST_BATCH) } else { (counter.batch / 8).max(1) };
        self.done.fetch_add(std::mem::take(&mut counter.unreported), Relaxed);
        if thread::current().id() == self.owner
            && self.reporter.last.get().is_none_or(|last| now - last >= REPORT_INTERVAL)
        {
            self.reporter.last.set(Some(now));
            self.report();
        }
    }

    /// Only the thread `owner` may call this.
    fn report(&self) {
        // The callback may wait for a loop of its own, but that never starts one of our items.
        (self.reporter.report.borrow_mut())(self.done.load(Relaxed));
    }
}

impl<F: FnMut(usize)> Drop for Progress<F> {
    fn drop(&mut self) {
        if thread::current().id() == self.owner {
            // SAFETY: this is the last use of the field.
            let reporter = unsafe { ManuallyDrop::take(&mut self.reporter) };
            if !thread::panicking() {
                reporter.report.into_inner()(self.done.load(Relaxed));
            }
        }
    }
}

/// One thread's count.
#[derive(Default)]
pub struct Counter {
    /// The total, and when this last added to it.
    joined: Option<(Arc<AtomicUsize>, Duration)>,
    unreported: usize,
    batch: usize,
}

impl Drop for Counter {
    fn drop(&mut self) {
        if let Some((done, _)) = &self.joined {
            done.fetch_add(self.unreported, Relaxed);
        }
    }
}

impl<T: Send, F: FnMut(usize)> Mapping<T> for Progress<F> {
    type Out = T;
    type Local = Counter;

    /// An item counts once the next is asked for, as the later stages are done with it by then.
    #[inline]
    fn apply(&self, counter: &mut Counter, item: T) -> T {
        if counter.unreported >= counter.batch {
            self.count(counter);
        }
        counter.unreported += 1;
        item
    }
}
