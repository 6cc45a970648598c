//! Workers that are tasks of an executor.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use granule_core::raw::HeapPool;
use loom::sync::{Condvar, Mutex};

use crate::model::{Barrier, Loom, check, spawn};
use crate::{bump_each, for_each};

/// Whether the task is to be polled. A lost wake-up is a deadlock.
struct Executor(Mutex<bool>, Condvar);

impl Wake for Executor {
    fn wake(self: Arc<Self>) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }
}

fn block_on(future: impl Future<Output = ()>, after_first_poll: impl FnOnce()) {
    let executor = Arc::new(Executor(Mutex::new(false), Condvar::new()));
    let (waker, mut future, mut first) =
        (Waker::from(Arc::clone(&executor)), pin!(future), Some(after_first_poll));
    while future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        if let Some(first) = first.take() {
            first();
        }
        let mut is_woken = executor.0.lock().unwrap();
        while !std::mem::take(&mut *is_woken) {
            is_woken = executor.1.wait(is_woken).unwrap();
        }
    }
}

fn with_task(test: fn(&HeapPool), waits_for_first_poll: bool) {
    check(2, move || {
        let storage = Arc::new(HeapPool::new(Loom::default(), 2));
        let polled = Arc::new(Barrier::new(1 + usize::from(waits_for_first_poll)));
        let (pool, other) = (Arc::clone(&storage), Arc::clone(&polled));
        let executor = spawn(move || {
            block_on(pool.pool().into_pool().lend(1), || {
                if waits_for_first_poll {
                    other.pass();
                }
            })
        });
        if waits_for_first_poll {
            polled.pass();
        }
        test(&storage);
        storage.pool().shut_down();
        executor.join().unwrap();
    });
}

#[test]
fn a_task_ends_at_shutdown_whenever_that_comes() {
    with_task(|storage| bump_each(&storage.pool(), 2), false);
}

#[test]
fn a_loop_wakes_an_idle_task() {
    with_task(
        |storage| {
            let both = Barrier::new(2);
            for_each(&storage.pool(), 0..2, |_| both.pass());
        },
        true,
    );
}
