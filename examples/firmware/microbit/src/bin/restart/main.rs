//! A board that learns, saves to its flash, resets itself, and starts from what it saved. In the end it writes a dump of that
//! flash to standard output, for `granule model show`.

#![no_std]
#![no_main]

mod flash;

use core::fmt::Write;
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cortex_m::peripheral::SCB;
use embedded_storage::nor_flash::ReadNorFlash;
use granule::Site;
use granule::embedded::store::{FlashRegion, Item, LoadedLoops, Store};
use granule::embedded::{Local, Platform, Pool, StaticPool, set_pool};
use granule::model::{Arch, InlineModel, Kind, Work};
use granule::prelude::*;
use microbit::Nrf51;

use self::flash::Flash;

static STORAGE: StaticPool<Nrf51, 1, 1, 16> = StaticPool::new(Nrf51(Local::new()));
static POOL: Pool<'static> = STORAGE.pool();
static LOADED: LoadedLoops<8> = LoadedLoops::new();

static FILTER: Site = Site::new("filter");
static CALIBRATE: Site = Site::new("calibrate");
const SAMPLES: u32 = 1_000;
const RUNS_A_BOOT: u64 = 12;

#[cortex_m_rt::entry]
fn main() -> ! {
    microbit::start_clock();
    set_pool(&POOL);
    let mut store =
        Store::new(FlashRegion::new(Flash, 0..flash::BYTES as u32).expect("these are whole pages"));
    let (mut filter_time, work) = (InlineModel::<1, 2>::new(Kind::History), Work::sized(SAMPLES.into()));
    store.load_pool(POOL, &LOADED).unwrap();
    store.load_model("filter time", &mut filter_time).unwrap();

    // The model's samples tell how often the board has started.
    let boot = filter_time.predict(Arch::CPU, 0, &work).samples() / RUNS_A_BOOT + 1;
    let knew_its_cost = run(&FILTER);
    assert_eq!(knew_its_cost, boot > 1);
    // The second boot loads this loop's cost and does not use it, so the third shows that it was saved again.
    if boot != 2 {
        assert_eq!(run(&CALIBRATE), boot > 1);
    }
    let clock = Nrf51(Local::new());
    for _ in 0..RUNS_A_BOOT {
        let start = clock.now() as u16;
        run(&FILTER);
        let micros = (clock.now() as u16).wrapping_sub(start).max(1);
        filter_time.record(Arch::CPU, 0, &work, micros.into()).expect("the model has room for one size");
    }

    let bytes = store.save([Item::pool(POOL), Item::model("filter time", &filter_time)]).unwrap();
    let start = if knew_its_cost { "its saved cost" } else { "no cost" };
    let written =
        writeln!(debugger::stderr(), "boot {boot}: the filter started from {start}; saved {bytes} bytes");
    if boot < 3 {
        SCB::sys_reset();
    }
    dump();
    debugger::exit(written)
}

/// Runs a loop, and returns whether the pool had its cost by the first item.
fn run(site: &'static Site) -> bool {
    // Relaxed: there is one core.
    let knew_its_cost = AtomicBool::new(false);
    let costs = POOL.learned().count();
    (0..SAMPLES).into_par_iter().with_site(site).for_each(|sample| {
        if sample == 0 {
            knew_its_cost.store(POOL.learned().count() > costs, Relaxed);
        }
        black_box((0..50).fold(sample, |value, tap| black_box(value ^ tap)));
    });
    knew_its_cost.into_inner()
}

fn dump() {
    let (mut out, mut bytes) = (debugger::stdout(), [0; 256]);
    for offset in (0..flash::BYTES as u32).step_by(bytes.len()) {
        Flash.read(offset, &mut bytes).expect("this is in the flash");
        out.write_all(&bytes).expect("the debugger takes it");
    }
}
