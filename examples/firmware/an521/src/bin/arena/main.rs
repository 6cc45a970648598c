//! A firmware with no global allocator. Its pool, tasks, scan, histogram, tensor and model are all in arenas of its own.

#![no_std]
#![no_main]

mod arena;

use core::fmt::Write;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use an521::An521;
use granule::embedded::conformance::Suite;
use granule::embedded::{AllocError, DynamicPool, Pool, set_pool};
use granule::model::{Arch, Kind, Model, Refused, Work};
use granule::prelude::*;
use granule::tensor::{Order, Tensor};

use self::arena::Arena;

static ARENA: Arena<{ 128 << 10 }> = Arena::new();
/// Relaxed: it is stored before the second core starts.
static POOL: AtomicPtr<Pool<'static>> = AtomicPtr::new(core::ptr::null_mut());

extern "C" fn second_core() -> ! {
    // SAFETY: it points to a pool that lasts for good.
    unsafe { &*POOL.load(Relaxed) }.work(1);
    unreachable!("nothing shuts the pool down")
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let pool = DynamicPool::new_in(An521::default(), 2, 32, &ARENA).expect("the pool fits").leak();
    set_pool(pool);
    POOL.store(core::ptr::from_ref(pool).cast_mut(), Relaxed);
    an521::start_second_core(second_core);
    Suite::new(*pool).run().unwrap();

    let mut out = debugger::stdout();
    with_enough_memory().expect("the arena is large enough");
    with_too_little_memory();
    pipeline::probes::float_sums(&mut out).unwrap();
    debugger::exit(writeln!(out, "every result was right, and every lack of memory was an error"))
}

fn with_enough_memory() -> Result<(), AllocError> {
    let totals = (1..=10_000_u32).into_par_iter().map(|_| 3_u32).prefix_scan_in(|a, b| a + b, &ARENA)?;
    assert!(totals.iter().copied().eq((1..=10_000).map(|count| 3 * count)));

    let counts = (0..160_000_usize).into_par_iter().map(|item| item % 16).histogram_in(16, &ARENA)?;
    assert_eq!(*counts, [10_000; 16]);

    assert_eq!(sum_in_tasks(&ARENA)?, 4_950);

    let tensor = Tensor::filled_in(&[30, 40], Order::C, 7_u16, &ARENA).expect("the tensor fits");
    assert_eq!(tensor.as_slice(), [7; 1_200]);

    let micros = learn_and_predict(&ARENA).expect("the model fits");
    assert!((micros - 2_290.0).abs() < 1.0, "{micros}");
    Ok(())
}

fn with_too_little_memory() {
    let small = &Arena::<512>::new();
    assert!(DynamicPool::new_in(An521::default(), 2, 32, small).is_err());
    assert!((0..1_000_u32).into_par_iter().prefix_scan_in(|a, b| a + b, small).is_err());
    assert!((0..1_000_usize).into_par_iter().histogram_in(1_000, small).is_err());
    assert!(Tensor::filled_in(&[30, 40], Order::C, 7_u16, small).is_err());
    assert_eq!(sum_in_tasks(small), Err(AllocError));
    assert_eq!(learn_and_predict(&Arena::<2_048>::new()), Err(Refused::Full));
}

fn sum_in_tasks<const BYTES: usize>(arena: &Arena<BYTES>) -> Result<usize, AllocError> {
    // Relaxed: the end of the scope publishes it.
    let sum = &AtomicUsize::new(0);
    granule::scope_in(arena, |scope| {
        (0..100).for_each(|term| scope.spawn(move |_| _ = sum.fetch_add(term, Relaxed)));
    })?;
    Ok(sum.load(Relaxed))
}

fn learn_and_predict<const BYTES: usize>(arena: &Arena<BYTES>) -> Result<f64, Refused> {
    let mut model = Model::new_in(Kind::PowerPlusConstant, arena);
    for size in (0..2_000).map(|sample| (sample % 8 + 1) * 1_000) {
        model.record(Arch::CPU, 0, &Work::sized(size), 40.0 + 0.5 * size as f64)?;
    }
    Ok(model
        .predict(Arch::CPU, 0, &Work::sized(4_500))
        .micros()
        .expect("a model that took every sample predicts"))
}
