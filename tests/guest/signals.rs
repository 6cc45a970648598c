//! Workers take no signal that their caller would not, and always take their own faults.

use std::ffi::c_int;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use granule::prelude::*;
use granule::{Schedule, ThreadPoolBuilder};
use libc::{SIGBUS, SIGCHLD, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGUSR1};

use crate::common::{self, Meeting, is_rerun, rerun};
use crate::fork::in_a_child;
use crate::meet;

const OF_THE_PROCESS: [c_int; 5] = [SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1];
const FAULTS: [c_int; 4] = [SIGBUS, SIGFPE, SIGILL, SIGSEGV];

/// Blocks `signals` in this thread, and returns them as a set.
fn block(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: the set holds only integers, and is readable and writable.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        assert_eq!(libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut()), 0);
        set
    }
}

/// Those of the signals above that this thread blocks.
fn blocked() -> Vec<c_int> {
    // SAFETY: the set holds only integers, and is readable and writable.
    unsafe {
        let mut set = mem::zeroed();
        assert_eq!(libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut set), 0);
        OF_THE_PROCESS
            .into_iter()
            .chain(FAULTS)
            .filter(|&signal| libc::sigismember(&set, signal) == 1)
            .collect()
    }
}

/// What `op` gives on the worker of a new pool: in a loop, in a `join` and in a task.
fn on_a_worker<R: Send>(op: impl Fn() -> R + Sync) -> Vec<R> {
    let (pool, results) = (common::pool(2), Mutex::new(Vec::new()));
    let meetings: [Meeting; 3] = Default::default();
    let part = |call: usize| {
        meetings[call].wait_for(2);
        if granule::current_thread_index() == Some(1) {
            results.lock().unwrap().push(op());
        }
    };
    pool.install(|| (0..2).into_par_iter().with_schedule(Schedule::Static).for_each(|_| part(0)));
    pool.join(|| part(1), || part(1));
    pool.scope(|scope| (0..2).for_each(|_| scope.spawn(|_| part(2))));
    results.into_inner().unwrap()
}

#[test]
fn a_worker_blocks_the_process_s_signals_before_and_after_its_work() {
    for more in [&[][..], &FAULTS] {
        block(more);
        let (before, seen) = (blocked(), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&seen);
        let hook = move |_| log.lock().unwrap().push(blocked());
        let pool = ThreadPoolBuilder::new().num_threads(2).start_handler(hook.clone()).exit_handler(hook);
        assert_eq!(pool.build().unwrap().install(|| meet(2)).len(), 2);
        assert_eq!(*seen.lock().unwrap(), [OF_THE_PROCESS; 4]);
        assert_eq!(blocked(), before);
    }
}

#[test]
fn work_runs_with_its_caller_s_mask_but_never_blocks_a_fault() {
    block(&[SIGINT, SIGSEGV]);
    assert_eq!(on_a_worker(blocked), [[SIGINT]; 3]);
}

#[test]
fn a_program_that_a_worker_starts_can_be_stopped_by_a_signal() {
    // Unlike a shell, `sleep` leaves its mask as it finds it.
    let is_stopped = || {
        let mut child = Command::new("sleep").arg("5").spawn().unwrap();
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(child.id().cast_signed(), SIGTERM) };
        !child.wait().unwrap().success()
    };
    assert_eq!(on_a_worker(is_stopped), [true; 3]);
}

/// This forks, so that the process has no threads but the test's.
mod fork {
    use super::*;

    #[test]
    fn a_server_may_block_a_signal_and_wait_for_it_after_it_has_made_a_pool() {
        if !is_rerun() {
            return drop(rerun(&[("GRANULE_NUM_THREADS", "3")]));
        }
        in_a_child(|| {
            assert_eq!(meet(3).len(), 3);
            let (set, mut received) = (block(&[SIGTERM]), 0);
            // SAFETY: the signal goes to this process.
            let send = || assert_eq!(unsafe { libc::kill(libc::getpid(), SIGTERM) }, 0);
            // SAFETY: the set is readable, and the number is writable.
            let mut wait =
                || assert_eq!((unsafe { libc::sigwait(&set, &mut received) }, received), (0, SIGTERM));
            send();
            wait();
            on_a_worker(send);
            wait();
        });
    }
}

#[test]
fn work_that_was_predicted_to_be_tiny_runs_with_its_caller_s_mask_too() {
    block(&[SIGINT]);
    let masks = Mutex::new(Vec::new());
    common::pool(2).install(|| {
        let sites: [fn(&(dyn Fn() + Sync)); 2] =
            [|part| (0..2).into_par_iter().for_each(|_| part()), |part| _ = granule::join(part, part)];
        for site in sites {
            (0..3_000).for_each(|_| site(&|| ()));
            let meeting = Meeting::default();
            site(&|| {
                meeting.wait_for(2);
                masks.lock().unwrap().push(blocked());
            });
        }
    });
    assert_eq!(masks.into_inner().unwrap(), [[SIGINT]; 4]);
}
