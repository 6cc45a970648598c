//! Building, sharing and dropping pools.

mod common;

use std::cell::OnceCell;
use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::thread;

use common::{Meeting, dawdle, is_rerun, pool, rerun};
use granule::prelude::*;
use granule::{ThreadPoolBuilder, current_num_threads};

fn slow_sum(len: u64) -> u64 {
    (0..len).into_par_iter().map(dawdle).sum()
}

#[test]
fn a_first_call_with_few_items_uses_every_thread() {
    for threads in [2, 3, 16] {
        let meeting = Meeting::default();
        pool(threads).install(|| (0..threads).into_par_iter().for_each(|_| meeting.wait_for(threads)));
    }
}

#[test]
fn loops_that_count_on_the_same_worker_each_get_one() {
    let pool = pool(8);
    for _ in 0..30 {
        let (meeting, together) = (Meeting::default(), std::sync::Barrier::new(2));
        let call = || {
            together.wait();
            pool.install(|| {
                (0..2)
                    .into_par_iter()
                    .with_schedule(granule::Schedule::Static)
                    .for_each(|_| meeting.wait_for(4))
            });
        };
        std::thread::scope(|threads| [(); 2].map(|()| _ = threads.spawn(call)));
    }
}

#[test]
fn a_waiting_caller_helps_with_inner_loops() {
    let (caller, outer, inner) = (thread::current().id(), Meeting::default(), Meeting::default());
    pool(2).install(|| {
        (0..2).into_par_iter().for_each(|_| {
            outer.wait_for(2);
            if thread::current().id() != caller {
                // Long enough that the caller has usually gone to sleep.
                thread::sleep(std::time::Duration::from_millis(20));
                (0..2).into_par_iter().for_each(|_| inner.wait_for(2));
            }
        });
    });
}

#[test]
fn an_item_may_hold_a_lock_across_an_inner_loop() {
    for threads in [2, 4, 16] {
        let (pool, total) = (pool(threads), Mutex::new(0));
        let locked_items = || {
            pool.install(|| {
                (0..60).into_par_iter().for_each(|_| {
                    let mut total = total.lock().unwrap();
                    *total += slow_sum(1_000);
                });
            });
        };
        thread::scope(|scope| {
            scope.spawn(locked_items);
            locked_items();
        });
        assert_eq!(total.into_inner().unwrap(), 120 * 499_500);
    }
}

#[test]
fn more_callers_than_boards_share_one_pool() {
    let pool = pool(3);
    thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| (0..20).for_each(|_| assert_eq!(pool.install(|| slow_sum(3_000)), 4_498_500)));
        }
    });
}

#[test]
fn loops_nest_deeper_than_there_are_boards() {
    fn leaves(depth: u32) -> u64 {
        let branch = |side| if side == 0 { leaves(depth - 1) } else { slow_sum(200) / 19_900 };
        if depth == 0 { 1 } else { (0..2).into_par_iter().map(branch).sum() }
    }
    assert_eq!(pool(3).install(|| leaves(40)), 41);
}

#[test]
fn pools_nest_and_are_restored() {
    let (outer, inner) = (pool(3), pool(2));
    let sizes = |_| {
        (
            inner.install(|| (slow_sum(500), current_num_threads(), outer.install(current_num_threads))),
            current_num_threads(),
        )
    };
    assert_eq!(
        outer.install(|| (0..20).into_par_iter().map(sizes).collect::<Vec<_>>()),
        [((124_750, 2, 3), 3); 20]
    );
    outer.install(|| {
        assert!(common::catch(|| inner.install(|| common::plant(0))).is_err());
        assert_eq!(current_num_threads(), 3);
    });
}

#[test]
fn dropping_a_pool_joins_its_threads() {
    thread_local!(static HELD: OnceCell<Arc<()>> = const { OnceCell::new() });
    let (pool, token, meeting) = (pool(4), Arc::new(()), Meeting::default());
    pool.install(|| {
        (0..4).into_par_iter().for_each(|_| {
            meeting.wait_for(4);
            HELD.with(|held| _ = held.set(Arc::clone(&token)));
        });
    });
    assert_eq!(Arc::strong_count(&token), 5);
    drop(pool);
    assert_eq!(Arc::strong_count(&token), 2, "ours and this thread's");
}

#[test]
fn loops_finish_when_the_system_refuses_every_thread() {
    let pool = ThreadPoolBuilder::new().num_threads(4).stack_size(usize::MAX / 4).build().unwrap();
    assert_eq!(pool.current_num_threads(), 1);
    assert_eq!(pool.install(|| slow_sum(10_000)), 49_995_000);
}

#[test]
fn too_many_threads_are_refused_by_name() {
    let error = ThreadPoolBuilder::new().num_threads(granule::max_num_threads() + 1).build().unwrap_err();
    assert_eq!(error.to_string(), "4097 threads were asked for, but a pool has at most 4096");
}

#[test]
fn the_environment_sizes_the_global_pool() {
    if is_rerun() {
        assert_eq!(slow_sum(1_000), 499_500);
        return println!(
            "threads: {}, {};",
            current_num_threads(),
            ThreadPoolBuilder::new().build().unwrap().current_num_threads()
        );
    }
    let run = |value| {
        let output = rerun(&[("GRANULE_NUM_THREADS", value)]);
        let text = String::from_utf8(output.stdout).unwrap();
        (
            text[text.find("threads: ").unwrap()..text.find(';').unwrap()].to_owned(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    assert_eq!(run("1"), ("threads: 1, 1".to_owned(), String::new()));
    assert_eq!(run(" 5\r"), ("threads: 5, 5".to_owned(), String::new()));
    let default = run("").0;
    assert_eq!(run("0"), (default.clone(), String::new()));
    for bad in ["many", "-1", "2.5", "5000"] {
        let warning =
            format!("granule: ignoring GRANULE_NUM_THREADS=\"{bad}\": expected a number from 1 to 4096\n");
        assert_eq!(run(bad), (default.clone(), warning));
    }
}

#[test]
fn learned_loops_name_the_user_s_line() {
    let pool = pool(2);
    let line = line!() + 1;
    let _: Vec<u64> = pool.install(|| (0..100).into_par_iter().map(dawdle).collect());
    let [entry] = pool.learned()[..] else { panic!("{:?}", pool.learned()) };
    assert_eq!(
        (entry.location().file(), entry.location().line(), entry.lengths()),
        (file!(), line, 64..=127)
    );
}

#[test]
fn a_pool_remembers_thousands_of_costs() {
    let pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let sites = Vec::from_iter((0..500).map(|_| granule::Site::new("site"))).leak();
    for (site, len) in sites.iter().flat_map(|site| (1..=8).map(move |power| (site, 1 << power))) {
        assert_eq!(pool.install(|| (0..len).into_par_iter().with_site(site).count()), len);
    }
    // An entry can find no room while the table is copied to a larger one.
    assert!(pool.learned().len() > 3_950);
}

#[test]
fn a_deep_recursion_of_loops_takes_little_stack() {
    /// The lowest address that the stack reaches.
    fn descend(levels: usize) -> usize {
        let Some(levels) = levels.checked_sub(1) else { return std::ptr::from_ref(&black_box(0_u8)).addr() };
        (0..2).into_par_iter().map(|index| if index == 0 { descend(levels) } else { 0 }).sum()
    }
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let [top, shallow, deep] = [0, 10, 110].map(|levels| pool.install(|| descend(levels)));
    let (first_levels, later_levels) = ((top - shallow) / 10, (shallow - deep) / 100);
    assert!(later_levels < first_levels * 3 / 4, "{first_levels} and {later_levels} bytes");
}
