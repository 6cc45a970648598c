//! A pool has the process's CPUs, whichever thread makes it; and a seccomp filter does not end the process.

use std::ffi::{c_long, c_ulong};
use std::time::Duration;
use std::{mem, thread};

use granule::prelude::*;
use granule::{Schedule, ThreadPool, current_num_threads};

use crate::common::{self, Meeting, is_rerun, rerun};

/// The CPUs that this thread may run on.
fn affinity() -> libc::cpu_set_t {
    // SAFETY: an all-zero set is valid, and the call gets its true size.
    unsafe {
        let mut set = mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set), 0);
        set
    }
}

fn set_affinity(set: &libc::cpu_set_t) {
    // SAFETY: the call gets the set's true size.
    assert_eq!(unsafe { libc::sched_setaffinity(0, size_of::<libc::cpu_set_t>(), set) }, 0);
}

fn own_cpus() -> usize {
    // SAFETY: it only reads the set.
    unsafe { libc::CPU_COUNT(&affinity()) as usize }
}

fn pin_this_thread() {
    // SAFETY: an all-zero set is valid.
    unsafe {
        let mut set = mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
        set_affinity(&set);
    }
}

/// The size of a pool that this thread makes with the default settings.
fn default_threads() -> usize {
    granule::ThreadPoolBuilder::new().build().unwrap().current_num_threads()
}

/// Runs a loop that is worth sharing, and says whether a worker took part. It does not ask for the pool's size.
fn a_worker_helps() -> bool {
    let item = |_| {
        thread::sleep(Duration::from_millis(1));
        granule::current_thread_index()
    };
    (0..16).into_par_iter().map(item).max() > Some(Some(0))
}

fn on_a_pinned_thread<R: Send>(op: impl FnOnce() -> R + Send) -> R {
    let pinned = || {
        pin_this_thread();
        op()
    };
    thread::scope(|threads| threads.spawn(pinned).join().unwrap())
}

/// How many CPUs each thread of the current pool may run on, in rising order.
fn cpus_of_each_thread() -> Vec<usize> {
    let (threads, meeting) = (current_num_threads(), Meeting::default());
    let item = |_| {
        meeting.wait_for(threads);
        own_cpus()
    };
    let mut cpus: Vec<_> = (0..threads).into_par_iter().with_schedule(Schedule::Static).map(item).collect();
    cpus.sort_unstable();
    cpus
}

/// The global pool is first used by a pinned thread, which also has to start its threads again.
fn expect_a_whole_pool_for_a_pinned_thread() {
    let mut expected = vec![own_cpus(); default_threads()];
    expected[0] = 1;
    on_a_pinned_thread(|| {
        assert_eq!(cpus_of_each_thread(), expected);
        ThreadPool::global().shut_down();
        assert_eq!(cpus_of_each_thread(), expected);
    });
}

#[test]
fn a_pinned_thread_s_first_loop_starts_a_pool_on_all_the_process_s_cpus() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    expect_a_whole_pool_for_a_pinned_thread();
}

/// Has the kernel end this process if this thread, or one that it starts, makes one of the system `calls`. It allows
/// `prctl` to name a thread.
fn forbid(calls: &[c_long]) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

    let load = |offset| sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset };
    let skip_unless = |k, jf| sock_filter { code: (BPF_JMP | BPF_JEQ) as u16, jt: 0, jf, k };
    let answer = |k| sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k };
    let (allow, kill) = (answer(libc::SECCOMP_RET_ALLOW), answer(libc::SECCOMP_RET_KILL_PROCESS));
    let (number, first_argument) = (load(0), load(16));
    let mut steps = vec![number, skip_unless(libc::SYS_prctl as u32, 3), first_argument];
    steps.extend([skip_unless(libc::PR_SET_NAME as u32, 1), allow, number]);
    steps.extend(calls.iter().flat_map(|&call| [skip_unless(call as u32, 1), kill]).chain([allow]));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (yes, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: each option gets the arguments that prctl(2) lists, and the program is readable.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, unused, unused, unused), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, c_ulong::from(libc::SECCOMP_MODE_FILTER), &program), 0);
    }
}

/// The tests here fork, to have a process of their own.
mod fork {
    use super::*;
    use crate::fork::in_a_child;

    #[test]
    fn a_process_that_is_bound_to_one_cpu_stays_on_it() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        let earlier = common::pool(2);
        in_a_child(|| {
            pin_this_thread();
            assert_eq!(current_num_threads(), 1);
            assert!(!(0..5).any(|_| a_worker_helps()));
            assert_eq!(ThreadPool::global().current_num_threads(), 1);
            assert_eq!(common::pool(3).install(cpus_of_each_thread), [1; 3]);
            assert_eq!(earlier.install(cpus_of_each_thread), [1; 2]);
        });
    }

    #[test]
    fn the_global_pool_grows_when_the_only_thread_is_no_longer_pinned() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        let (whole, cpus, threads) = (affinity(), own_cpus(), default_threads());
        let pin_for_a_while = || {
            pin_this_thread();
            assert!(!(0..5).any(|_| a_worker_helps()));
            assert_eq!(current_num_threads(), 1);
            set_affinity(&whole);
        };
        in_a_child(|| {
            pin_for_a_while();
            assert_eq!(current_num_threads(), threads);
            assert_eq!(cpus_of_each_thread(), vec![cpus; threads]);
        });
        in_a_child(|| {
            pin_for_a_while();
            assert_eq!((0..500).any(|_| a_worker_helps()), threads > 1);
        });
    }

    #[test]
    fn the_global_pool_grows_after_a_pinned_thread_in_a_sandbox_has_started_it() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        let (cpus, threads) = (own_cpus(), default_threads());
        in_a_child(|| {
            forbid(&[libc::SYS_reboot]);
            assert_eq!(on_a_pinned_thread(current_num_threads), 1);
            assert_eq!(cpus_of_each_thread(), vec![cpus; threads]);
        });
    }

    #[test]
    fn only_a_global_pool_of_the_default_size_grows() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        let whole = affinity();
        in_a_child(|| {
            pin_this_thread();
            granule::forbid_global_pool().unwrap();
            let own = granule::ThreadPoolBuilder::new().build().unwrap();
            set_affinity(&whole);
            assert_eq!((current_num_threads(), own.current_num_threads()), (1, 1));
        });
    }

    #[test]
    fn a_sandbox_may_forbid_prctl_and_changes_of_affinity() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        let make_pools = || {
            forbid(&[libc::SYS_prctl, libc::SYS_sched_setaffinity]);
            (0..20).for_each(|_| assert_eq!(common::pool(2).install(cpus_of_each_thread), [own_cpus(); 2]));
        };
        in_a_child(make_pools);
        in_a_child(|| on_a_pinned_thread(make_pools));
    }

    #[test]
    fn a_container_s_filter_does_not_keep_workers_on_a_pinned_thread_s_cpu() {
        if !is_rerun() {
            return drop(rerun(&[]));
        }
        in_a_child(|| {
            forbid(&[libc::SYS_reboot]);
            in_a_child(expect_a_whole_pool_for_a_pinned_thread);
        });
    }
}
