//! Every part of a call runs in its caller's floating-point mode.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod common;

use std::sync::{Arc, Mutex};
use std::thread;

use common::float_mode::{Mode, probe};
use common::{Meeting, catch, dawdle, plant, pool};
use granule::prelude::*;
use granule::{Schedule, ThreadPoolBuilder};

/// What `probe` gives on each of `threads` threads that work on one loop.
fn probe_in_loop(threads: usize) -> Vec<[u32; 2]> {
    let meeting = Meeting::default();
    let item = |_| {
        meeting.wait_for(threads);
        probe()
    };
    (0..threads).into_par_iter().with_schedule(Schedule::Static).map(item).collect()
}

#[test]
fn loops_joins_and_tasks_take_each_mode_in_turn() {
    let pool = pool(3);
    for mode in [Mode::FlushToZero, Mode::Default, Mode::RoundDown, Mode::Default] {
        let _mode = mode.set();
        let expected = probe();
        assert_eq!(pool.install(|| probe_in_loop(3)), [expected; 3], "{mode:?}");

        // A new site each time, so that the second half is offered.
        let (fresh, meeting) = (Mode::Default.during(|| common::pool(2)), Meeting::default());
        let half = || (meeting.wait_for(2), probe()).1;
        assert_eq!(fresh.join(half, half), (expected, expected), "{mode:?}");

        let meeting = Meeting::default();
        let task = || assert_eq!((meeting.wait_for(3), probe()).1, expected, "{mode:?}");
        pool.scope(|scope| (0..3).for_each(|_| scope.spawn(|_| task())));
    }
}

#[test]
fn a_task_runs_in_the_mode_in_which_it_was_spawned() {
    let seen = Mutex::new(Vec::new());
    pool(1).scope(|scope| Mode::RoundDown.during(|| scope.spawn(|_| seen.lock().unwrap().push(probe()))));
    assert_eq!(seen.into_inner().unwrap(), [Mode::RoundDown.during(probe)]);
}

#[test]
fn a_sum_of_subnormals_has_the_same_bits_on_any_threads() {
    let term = |n| f32::from_bits(dawdle(n) as u32) * 0.5;
    let sum = || (0..20_000).into_par_iter().with_schedule(Schedule::Static).map(term).sum::<f32>().to_bits();
    let pools = [pool(1), pool(4)];
    for mode in [Mode::Default, Mode::FlushToZero, Mode::RoundDown] {
        let _mode = mode.set();
        let alone = pools[0].install(sum);
        (0..20).for_each(|_| assert_eq!(pools[1].install(sum), alone, "{mode:?}"));
    }
}

#[test]
fn a_host_s_thread_gets_its_own_mode_back_even_after_a_panic() {
    let lent = Arc::new(Mutex::new(Vec::new()));
    let keep = Arc::clone(&lent);
    let host = move |job: granule::HostJob| {
        let lend = || Mode::RoundDown.during(|| (job.run(), probe()).1);
        keep.lock().unwrap().push(thread::spawn(lend));
    };
    let pool = ThreadPoolBuilder::new().num_threads(2).host(host).build().unwrap();
    let (meeting, seen) = (Meeting::default(), Mutex::new(Vec::new()));
    let item = |_| {
        seen.lock().unwrap().push(probe());
        meeting.wait_for(2);
        plant(0)
    };
    let call = || (0..2).into_par_iter().with_schedule(Schedule::Static).for_each(item);
    assert!(catch(|| Mode::FlushToZero.during(|| pool.install(call))).is_err());
    assert_eq!(*seen.lock().unwrap(), [Mode::FlushToZero.during(probe); 2]);
    drop(pool);
    let thread = lent.lock().unwrap().remove(0);
    assert_eq!(thread.join().unwrap(), Mode::RoundDown.during(probe));
}

#[test]
fn work_that_is_handed_to_a_host_runs_in_its_caller_s_mode() {
    let run_all = |count, job: &(dyn Fn() + Sync)| {
        thread::scope(|threads| (0..count).for_each(|_| _ = threads.spawn(|| Mode::Default.during(job))));
    };
    let _mode = Mode::RoundDown.set();
    let seen = ThreadPoolBuilder::new().num_threads(2).run_on_host(run_all, || probe_in_loop(2));
    assert_eq!(seen.unwrap(), [probe(); 2]);
}

#[test]
fn the_probe_tells_the_modes_apart() {
    let [a, b, c] = [Mode::Default, Mode::FlushToZero, Mode::RoundDown].map(|mode| mode.during(probe));
    assert!(a != b && b != c && a != c);
}

#[test]
fn rayons_pools_keep_the_mode_that_a_handler_or_a_broadcast_has_set() {
    let set = || std::mem::forget(Mode::FlushToZero.set());
    let builder = || stand_in::ThreadPoolBuilder::new().num_threads(2);
    let pools = [builder().start_handler(move |_| set()).build().unwrap(), builder().build().unwrap()];
    pools[1].broadcast(|_| set());
    let expected = Mode::FlushToZero.during(probe);
    for pool in pools {
        assert_eq!(pool.join(probe, probe), (expected, expected));
        pool.in_place_scope(|scope| scope.spawn(|_| assert_eq!(probe(), expected)));
        let (sender, receiver) = std::sync::mpsc::channel();
        pool.spawn(move || sender.send(probe()).unwrap());
        assert_eq!(receiver.recv(), Ok(expected));
    }
}
