//! The pipeline on FreeRTOS. One task that runs it has a lower priority than the pool's two workers, and another has a higher
//! one. The tick's interrupt runs loops too.

#![no_std]
#![no_main]

mod kernel;

use core::fmt::Write;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::time::Duration;

use granule::embedded::conformance::Suite;
use granule::embedded::{Pool, StaticPool, Timing, set_pool};
use granule::prelude::*;
use granule_platform_freertos::{Clock, FreeRtos, NoTask};
use pipeline::{Frame, probes};

use self::kernel::vTaskDelay;

struct Counter;

impl Clock for Counter {
    const TIMING: Timing = Timing::new(25_000_000, 32).with_hand_off(Duration::from_micros(20));

    fn now() -> u64 {
        // SAFETY: the board has this register.
        unsafe { (0x4002_8018 as *const u32).read_volatile() }.into()
    }
}

/// Two workers, and two tasks that start loops.
type Rtos = FreeRtos<Counter, 4>;

static STORAGE: StaticPool<Rtos, 3> = StaticPool::new(Rtos::new());
static POOL: Pool<'static> = STORAGE.pool();

const LOW: u32 = 1;
const WORKERS: u32 = 2;
const HIGH: u32 = 3;
const STACK_BYTES: u32 = 40 << 10;
const FRAME: Frame = Frame { width: 48, height: 32, number: 0 };

// Relaxed, here and below: there is one core.
static TICKS: AtomicUsize = AtomicUsize::new(0);

#[cortex_m_rt::entry]
fn main() -> ! {
    set_pool(&POOL);
    assert_eq!(POOL.start(&Rtos::workers(WORKERS, 100), 3).err(), Some(NoTask::BadStackSize));
    assert_eq!(POOL.start(&Rtos::workers(99, STACK_BYTES as usize), 3).err(), Some(NoTask::BadPriority));
    POOL.start(&Rtos::workers(WORKERS, STACK_BYTES as usize), 3).expect("there is memory for the workers");
    kernel::spawn(LOW, STACK_BYTES, run);
    kernel::vTaskStartScheduler();
    unreachable!("there is memory for the kernel")
}

fn run() {
    let conform = || Suite::new(POOL).run().unwrap();
    conform();
    kernel::spawn(HIGH, STACK_BYTES, conform);
    kernel::wait_for_other_tasks();

    kernel::spawn(HIGH, STACK_BYTES, film);
    film();
    kernel::wait_for_other_tasks();

    // More tasks come and go than the platform has room for at once.
    let has_a_place = || assert!((0..2).into_par_iter().all(|_| granule::current_thread_index().is_some()));
    for _ in 0..10 {
        kernel::spawn(HIGH, STACK_BYTES, has_a_place);
        kernel::wait_for_other_tasks();
    }

    let mut out = debugger::stdout();
    probes::float_sums(&mut out).unwrap();
    assert!(TICKS.load(Relaxed) > 0);
    debugger::exit(writeln!(out, "every frame was right at each priority, and the workers had a share"))
}

/// Processes frames until workers have helped with ten. Rows sleep now and then, as if for a sensor, so that tasks of every
/// priority get the one core in the middle of loops.
fn film() {
    let (mut memory, expected) = ([0; FRAME.memory()], pipeline::expected(FRAME));
    let mut shared_frames = 0;
    while shared_frames < 10 {
        let (rows, helped) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let on_row = || {
            helped.fetch_add(granule::current_thread_index().unwrap_or(0), Relaxed);
            if rows.fetch_add(1, Relaxed) % 16 == 0 {
                vTaskDelay(1);
            }
        };
        assert_eq!(pipeline::process(FRAME, &mut memory, &on_row), expected);
        shared_frames += u32::from(helped.into_inner() > 0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn vApplicationTickHook() {
    if TICKS.fetch_add(1, Relaxed).is_multiple_of(8) {
        Suite::new(POOL).in_interrupt().unwrap();
    }
}
