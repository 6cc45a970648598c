//! Each core runs an embassy executor. The first processes frames. The second lends itself to those loops, and runs another task
//! between them.

#![no_std]
#![no_main]

use core::fmt::Write;
use core::future::poll_fn;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use core::task::Poll;

use an521::An521;
use embassy_executor::{Executor, Spawner};
use granule::embedded::conformance::Suite;
use granule::embedded::{Local, Pool, StaticPool, set_pool};
use pipeline::{Frame, probes};

static STORAGE: StaticPool<An521, 2> = StaticPool::new(An521([const { Local::new() }; 2]));
static POOL: Pool<'static> = STORAGE.pool();

const FRAME: Frame = Frame { width: 128, height: 96, number: 0 };

// Relaxed: neither publishes anything.
static POLLS: AtomicUsize = AtomicUsize::new(0);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

#[embassy_executor::task]
async fn help_with_loops() {
    POOL.lend(1).await;
    HAS_ENDED.store(true, Relaxed);
}

/// This stands for the rest of the application.
#[embassy_executor::task]
async fn count_polls() {
    poll_fn(|task| {
        POLLS.fetch_add(1, Relaxed);
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

extern "C" fn second_core() -> ! {
    let mut executor = Executor::new();
    // SAFETY: this function never returns, so the executor lasts for good.
    let executor = unsafe { &mut *core::ptr::from_mut(&mut executor) };
    executor.run(|spawner| {
        spawner.spawn(help_with_loops().expect("it is spawned once"));
        spawner.spawn(count_polls().expect("it is spawned once"));
    })
}

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let mut out = debugger::stdout();
    set_pool(&POOL);
    an521::start_second_core(second_core);
    Suite::new(POOL).run().unwrap();
    film();
    probes::float_sums(&mut out).unwrap();
    POOL.shut_down();
    while !HAS_ENDED.load(Relaxed) {
        core::hint::spin_loop();
    }
    debugger::exit(writeln!(out, "the second core helped with 20 frames, and ran its other task after each"))
}

fn film() {
    let (mut memory, expected) = ([0; FRAME.memory()], pipeline::expected(FRAME));
    let mut shared_frames = 0;
    while shared_frames < 20 {
        // Relaxed: the end of each loop publishes it.
        let was_shared = AtomicBool::new(false);
        let on_row = || _ = was_shared.fetch_or(an521::core_number() == 1, Relaxed);
        assert_eq!(pipeline::process(FRAME, &mut memory, &on_row), expected);
        shared_frames += u32::from(was_shared.into_inner());
        let polls = POLLS.load(Relaxed);
        while POLLS.load(Relaxed) == polls {
            core::hint::spin_loop();
        }
    }
}
