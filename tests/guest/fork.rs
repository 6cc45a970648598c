//! The child of a `fork` can use Granule, whatever the parent's other threads were doing.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use granule::ThreadPoolBuilder;
use granule::prelude::*;

use crate::common::{self, Meeting, dawdle, is_rerun, rerun};
use crate::{meet, slow_sum};

/// Runs `child` in a forked process, and expects it to pass.
pub fn in_a_child(child: impl FnOnce()) {
    // SAFETY: the child uses only this thread's data and Granule, and ends with `_exit`.
    unsafe {
        let process = libc::fork();
        if process == 0 {
            libc::alarm(100);
            libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_err().into());
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(process, &mut status, 0), status), (process, 0));
    }
}

#[test]
fn a_child_s_loops_run_in_parallel_on_every_pool() {
    if !is_rerun() {
        return drop(rerun(&[("GRANULE_NUM_THREADS", "3")]));
    }
    let mut own = Some(common::pool(4));
    assert_eq!((meet(3).len(), own.as_ref().unwrap().install(|| meet(4)).len()), (3, 4));
    in_a_child(|| {
        assert_eq!(meet(3).len(), 3);
        let (own, meeting) = (own.take().unwrap(), Meeting::default());
        own.install(|| in_a_child(|| assert_eq!(meet(4).len(), 4)));
        own.join(|| meeting.wait_for(2), || meeting.wait_for(2));
        drop(own);
    });
    assert_eq!(meet(3).len(), 3);
}

#[test]
fn a_child_has_every_index_that_other_threads_had() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    let (pool, inside, forked) = (common::pool(2), Meeting::default(), Meeting::default());
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| pool.install(|| (inside.wait_for(3), forked.wait_for(3))));
        }
        inside.wait_for(3);
        in_a_child(|| {
            assert_eq!(pool.install(|| meet(2)).len(), 2);
            assert_eq!(pool.broadcast(|context| context.index()), [0, 1]);
        });
        forked.wait_for(3);
    });
}

#[test]
fn a_child_runs_none_of_the_work_that_other_threads_had_started() {
    if !is_rerun() {
        return drop(rerun(&[("GRANULE_NUM_THREADS", "3")]));
    }
    let (parent, stop) = (std::process::id(), AtomicBool::new(false));
    let item = |n| {
        if std::process::id() != parent {
            std::process::abort();
        }
        dawdle(n);
    };
    let churn = || {
        while !stop.load(Relaxed) {
            (0..2_000).into_par_iter().for_each(item);
            granule::scope(|scope| (0..700).for_each(|n| scope.spawn(move |_| item(n))));
        }
    };
    assert_eq!(meet(3).len(), 3);
    thread::scope(|threads| {
        threads.spawn(churn);
        let forks = std::panic::catch_unwind(|| {
            for _ in 0..30 {
                in_a_child(|| {
                    let meeting = Meeting::default();
                    granule::scope(|scope| (0..3).for_each(|_| scope.spawn(|_| meeting.wait_for(3))));
                    assert_eq!(meet(3).len(), 3);
                });
            }
        });
        stop.store(true, Relaxed);
        forks.unwrap();
    });
}

#[test]
fn a_child_can_run_loops_if_another_thread_was_starting_the_global_pool() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    let (sender, receiver) = mpsc::channel();
    let slow_name = move |_| {
        sender.send(()).unwrap();
        thread::sleep(Duration::from_millis(200));
        String::new()
    };
    thread::scope(|threads| {
        threads.spawn(|| ThreadPoolBuilder::new().num_threads(2).thread_name(slow_name).build_global());
        receiver.recv().unwrap();
        in_a_child(|| assert_eq!(slow_sum(), 49_995_000));
    });
}

#[test]
fn code_that_the_global_pool_calls_as_it_starts_may_fork() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    let name = |_| {
        in_a_child(|| {});
        "forked".into()
    };
    ThreadPoolBuilder::new().num_threads(2).thread_name(name).build_global().unwrap();
    assert!(meet(2).contains("forked"));
}

#[test]
fn a_child_can_warn_if_another_thread_was_writing_to_standard_error() {
    if !is_rerun() {
        let output = rerun(&[("GRANULE_NUM_THREADS", "many")]);
        return assert!(String::from_utf8_lossy(&output.stderr).contains("ignoring GRANULE_NUM_THREADS"));
    }
    let mut stderr = std::io::stderr().lock();
    stderr.flush().unwrap();
    thread::spawn(|| in_a_child(|| drop(ThreadPoolBuilder::new().build()))).join().unwrap();
}

#[test]
fn a_child_can_use_a_model_that_belongs_to_no_pool() {
    use granule::model::{Arch, HeapModel, Kind, SharedModel, Work};

    if !is_rerun() {
        return drop(rerun(&[]));
    }
    let (model, stop) = (SharedModel::new("alone", HeapModel::new(Kind::History)), AtomicBool::new(false));
    let record = || model.record(Arch::CPU, 0, &Work::sized(1), 1.0).unwrap();
    thread::scope(|threads| {
        threads.spawn(|| {
            while !stop.load(Relaxed) {
                record();
            }
        });
        let forks = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            (0..30).for_each(|_| in_a_child(record))
        }));
        stop.store(true, Relaxed);
        forks.unwrap();
    });
}
