//! The pipeline on a micro:bit: no compare-and-swap, no FPU, no allocator, and 16 KB of RAM. With one core nothing is
//! shared, but loops are still measured. It prints through the debugger.

#![no_std]
#![no_main]

use core::fmt::{self, Write};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cortex_m::peripheral::syst::SystClkSource;
use granule::embedded::conformance::Suite;
use granule::embedded::{Local, Platform, Pool, StaticPool, set_pool};
use granule::model::Report;
use microbit::Nrf51;
use pipeline::{Frame, probes};

static STORAGE: StaticPool<Nrf51, 1, 1, 16> = StaticPool::new(Nrf51(Local::new()));
static POOL: Pool<'static> = STORAGE.pool();

/// Relaxed: there is one core, and only the handler writes it.
static INTERRUPTS: AtomicUsize = AtomicUsize::new(0);

const FRAME: Frame = Frame { width: 32, height: 16, number: 0 };

#[cortex_m_rt::entry]
fn main() -> ! {
    microbit::start_clock();
    set_pool(&POOL);
    debugger::exit(run(&mut debugger::stdout()))
}

fn run(out: &mut dyn Write) -> fmt::Result {
    film();
    writeln!(out, "every frame was right; loops ran inline in {} interrupts", INTERRUPTS.load(Relaxed))?;
    writeln!(out, "{}", Report::new("microbit").pool(POOL))?;
    Suite::new(POOL).run().unwrap();
    writeln!(out, "the port conforms")?;
    probes::float_sums(out)?;
    probes::stack_per_level(out)?;
    let unused = unused_stack();
    assert!(unused > 0, "the stack overflowed");
    writeln!(out, "bytes of RAM never used: {unused}")
}

/// Processes frames under a hail of interrupts, until the clock has wrapped a few times.
#[inline(never)]
fn film() {
    let mut ticker = cortex_m::Peripherals::take().expect("this is called once").SYST;
    ticker.set_clock_source(SystClkSource::Core);
    ticker.set_reload(160_000);
    ticker.clear_current();
    ticker.enable_interrupt();
    ticker.enable_counter();

    let frames =
        [0, 1].map(|number| Frame { number, ..FRAME }).map(|frame| (frame, pipeline::expected(frame)));
    let (clock, mut memory) = (Nrf51(Local::new()), [0; FRAME.memory()]);
    let (mut wraps, mut frames) = (0, frames.iter().cycle());
    while (wraps < 3 || INTERRUPTS.load(Relaxed) < 10)
        && let Some(&(frame, expected)) = frames.next()
    {
        let start = clock.now();
        assert_eq!(pipeline::process(frame, &mut memory, &|| {}), expected);
        wraps += u32::from(clock.now() < start);
    }
    ticker.disable_interrupt();
}

#[cortex_m_rt::exception]
fn SysTick() {
    Suite::new(POOL).in_interrupt().unwrap();
    INTERRUPTS.store(INTERRUPTS.load(Relaxed) + 1, Relaxed);
}

/// The runtime paints the RAM between the statics and the stack before `main`.
fn unused_stack() -> usize {
    let bottom = cortex_m_rt::heap_start();
    // SAFETY: this is RAM, and the count stops at the deepest frame so far.
    4 * (0..)
        .take_while(|&word| unsafe { bottom.add(word).read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE)
        .count()
}
