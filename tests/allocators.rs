//! What takes an allocator of the user's, under every ration of memory. `examples/firmware` runs it with no global one.

use std::alloc::Layout;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use granule::ThreadPoolBuilder;
use granule::embedded::{AllocError, Allocator, DynamicPool, StdPlatform};
use granule::model::{Arch, InlineModel, Kind, Model, Refused, Storage, Terms, Work};
use granule::prelude::*;
use granule::tensor::Global;

/// Grants so many bytes, and never the same ones twice, as an arena does. All must be freed.
struct Rationed {
    left: AtomicUsize,
    live: AtomicUsize,
}

fn rationed(bytes: usize) -> Rationed {
    Rationed { left: bytes.into(), live: 0.into() }
}

// SAFETY: every block is `Global`'s.
unsafe impl Allocator for Rationed {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        self.left
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(layout.size()))
            .map_err(|_| AllocError)?;
        self.live.fetch_add(layout.size(), SeqCst);
        Global.allocate(layout)
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        self.live.fetch_sub(layout.size(), SeqCst);
        // SAFETY: it came from `allocate`, with this layout.
        unsafe { Global.deallocate(block, layout) }
    }
}

impl Drop for Rationed {
    fn drop(&mut self) {
        assert!(*self.live.get_mut() == 0 || std::thread::panicking(), "memory has leaked");
    }
}

fn on_each_pool(test: impl Fn() + Sync) {
    for threads in [1, 2, 3, 17] {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&test);
    }
}

/// Records eight sizes in turn. Returns whether a sample was refused, and whether the model can then predict.
fn refuses_and_predicts(model: &mut Model<impl Storage>) -> (bool, bool) {
    let work = |size: u64| Work::sized(size).with_flops(2.0 * size as f64).with_parameters(&[size as f64]);
    let mut record = |size| model.record(Arch::CPU, 0, &work(size), 40.0 + 0.5 * size as f64);
    let refusals = (0..200).filter(|sample| record((sample % 8 + 1) * 1_000).is_err()).count();
    (refusals > 0, model.predict(Arch::CPU, 0, &work(4_500)).micros().is_some())
}

#[test]
fn a_model_that_took_every_sample_can_predict_from_them() {
    for kind in [Kind::History, Kind::PowerPlusConstant, Kind::Multiple(Terms::new(&[&[1]]))] {
        let on_arena = |bytes| refuses_and_predicts(&mut Model::new_in(kind, &rationed(bytes)));
        let mut outcomes: Vec<_> = (0..12_000).step_by(100).map(on_arena).collect();
        assert_eq!((outcomes.first(), outcomes.last()), (Some(&(true, false)), Some(&(false, true))));
        outcomes.push(refuses_and_predicts(&mut InlineModel::<1, 1>::new(kind)));
        outcomes.push(refuses_and_predicts(&mut InlineModel::<1, 4>::new(kind)));
        assert!(!outcomes.contains(&(false, false)), "{kind:?}");
    }
}

#[test]
fn when_the_allocator_fails_new_tasks_are_refused_and_the_old_are_kept() {
    for bytes in (0..20_000).step_by(250) {
        let allocator = rationed(bytes);
        let mut model = Model::new_in(Kind::History, &allocator);
        model.set_min_samples(1);
        let mut record = |size| model.record(Arch::CPU, 0, &Work::sized(size), size as f64);
        let refused = (1..10_000).find(|&size| record(size) == Err(Refused::Full)).unwrap();
        for size in 1..refused {
            assert_eq!(model.predict(Arch::CPU, 0, &Work::sized(size)).micros(), Some(size as f64));
        }
        assert_eq!(model.predict(Arch::CPU, 0, &Work::sized(refused)).micros().is_some(), refused > 2);
    }
}

#[test]
fn a_full_model_goes_on_to_learn_a_task_that_repeats() {
    let mut model = InlineModel::<1, 4>::new(Kind::History);
    let sizes = [1, 2, 3, 4].into_iter().chain([9; 11]);
    let refusals = sizes.filter(|&size| model.record(Arch::CPU, 0, &Work::sized(size), 7.0).is_err()).count();
    assert_eq!((refusals, model.predict(Arch::CPU, 0, &Work::sized(9)).samples()), (1, 10));
}

#[test]
fn a_scope_fails_exactly_if_it_dropped_a_task() {
    on_each_pool(|| {
        for bytes in [0, 500, 5_000, 1 << 20] {
            let (allocator, ran, owned) = (rationed(bytes), AtomicUsize::new(0), Arc::new(()));
            let outcome = granule::scope_in(&allocator, |scope| {
                for owned in std::iter::repeat_n(Arc::clone(&owned), 100) {
                    let ran = &ran;
                    scope.spawn(move |scope| scope.spawn(move |_| _ = (owned, ran.fetch_add(1, SeqCst))));
                }
            });
            assert_eq!((outcome.is_ok(), ran.into_inner() == 100), (bytes == 1 << 20, bytes == 1 << 20));
            assert_eq!(Arc::strong_count(&owned), 1);
        }
        assert_eq!(granule::scope_in(rationed(0), |scope| scope.try_spawn(|_| unreachable!())), Ok(false));
    });
}

#[test]
fn a_scan_keeps_order_and_needs_only_its_result() {
    // Composing these functions `x ↦ a·x + b` does not commute.
    let then = |&(a, b): &(u32, u32), &(c, d): &(u32, u32)| {
        (0..20).for_each(|step| _ = std::hint::black_box(step));
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    on_each_pool(|| {
        for len in [0, 1, 2, 3, 16, 17, 18, 33, 34, 35, 1_000, 50_001, 50_001, 50_001] {
            let items = || (0..len).into_par_iter().map(|index| (index * 2 + 1, index));
            let allocator = rationed(8 * len as usize);
            assert!(
                *items().prefix_scan_in(then, &allocator).unwrap() == items().prefix_scan(|| (1, 0), then)
            );
            assert_eq!(items().prefix_scan_in(then, &allocator).is_err(), len > 0);
        }
    });
}

#[test]
fn a_scan_that_panics_drops_its_items() {
    on_each_pool(|| {
        let (allocator, owned) = (rationed(1 << 20), Arc::new(()));
        let items = (0..1_000).into_par_iter().map(|index| (index, Arc::clone(&owned)));
        let op =
            |_: &_, item: &(u32, _)| if item.0 == 700 { panic!() } else { (item.0, Arc::clone(&item.1)) };
        catch_unwind(AssertUnwindSafe(|| items.prefix_scan_in(op, &allocator).map(drop))).unwrap_err();
        assert_eq!(Arc::strong_count(&owned), 1);
    });
}

#[test]
fn a_histogram_needs_only_its_result() {
    on_each_pool(|| {
        for (bins, len) in [(0, 0), (1, 5), (100, 200_000), (5_000, 200_000), (100_000, 10)] {
            let keys =
                || (0..len).into_par_iter().filter(|key| key % 7 != 0).map(|key: usize| key * 31 % bins);
            for sets in [1, 20] {
                let allocator = rationed(sets * bins * size_of::<usize>());
                assert!(*keys().histogram_in(bins, &allocator).unwrap() == keys().histogram(bins));
            }
            assert_eq!(keys().histogram_in(bins, &rationed(0)).is_err(), bins > 0);
        }
        catch_unwind(|| (0..5).into_par_iter().histogram_in(4, Global).map(drop)).unwrap_err();
    });
}

#[test]
fn a_pool_is_refused_or_whole() {
    assert_eq!(DynamicPool::new_in(StdPlatform::new(), 3, 32, &rationed(1_000)).err(), Some(AllocError));
    for threads in [1, 3, 5, 17] {
        let allocator = rationed(1 << 20);
        let storage = DynamicPool::new_in(StdPlatform::new(), threads, 0, &allocator).unwrap();
        let pool = storage.pool();
        std::thread::scope(|scope| {
            (1..threads).for_each(|index| _ = scope.spawn(move || pool.work(index)));
            let sum = pool.install(|| (0..1_000_000_u64).into_par_iter().sum::<u64>());
            pool.shut_down();
            assert_eq!((sum, pool.threads()), (499_999_500_000, threads));
        });
    }
}
