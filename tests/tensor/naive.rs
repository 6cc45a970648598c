//! Random layouts, and the slow and obvious way to use them.

use std::fmt::Debug;

use fastrand::Rng;
use granule::tensor::{Error, ErrorKind, Layout, Order};
use granule_core::raw::{CallSite, PoolLocator, ThreadContext};

/// A call of a raw copy that runs on the calling thread.
pub fn without_pool() -> CallSite<impl PoolLocator> {
    #[derive(Clone, Copy)]
    struct NoPool;

    // SAFETY: `with_context` calls its closure, and `join_sequentially` is the default.
    unsafe impl PoolLocator for NoPool {
        fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
            op(None)
        }
    }
    CallSite::here(NoPool)
}

/// Runs `test` with `cases` seeded generators. Failures print their seed.
pub fn seeded(cases: u64, test: impl Fn(&mut Rng)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed with seed {}", self.0);
            }
        }
    }
    for seed in (0..cases).map(Seed) {
        test(&mut Rng::with_seed(seed.0));
    }
}

/// Each element's position, in `order`.
pub fn positions(layout: &Layout, order: Order) -> Vec<usize> {
    let mut axes: Vec<_> = layout.shape().iter().zip(layout.strides()).collect();
    if order == Order::Fortran {
        axes.reverse();
    }
    let mut positions = vec![layout.offset() as isize];
    for (&len, &stride) in axes {
        positions = positions.iter().flat_map(|at| (0..len as isize).map(move |i| at + i * stride)).collect();
    }
    positions.into_iter().map(|position| position.try_into().unwrap()).collect()
}

pub fn order(random: &mut Rng) -> Order {
    if random.bool() { Order::C } else { Order::Fortran }
}

/// A shape of any rank and at most `most` elements, now and then none.
pub fn shape(random: &mut Rng, mut most: usize) -> Vec<usize> {
    let rank = if random.u8(..4) == 0 { random.usize(..=Layout::MAX_RANK) } else { random.usize(1..=3) };
    let mut shape: Vec<usize> = (0..rank)
        .map(|_| {
            let longest = [2, 4, 4, 20, 70, 70, most][random.usize(..7)];
            let len = random.usize(1..=longest.min(most));
            most /= len;
            if random.u8(..40) == 0 { 0 } else { len }
        })
        .collect();
    random.shuffle(&mut shape);
    shape
}

/// Distinct elements, with the axes in any order, and perhaps padding, steps, reversals and an offset.
pub fn layout(random: &mut Rng, shape: &[usize]) -> Layout {
    let mut axes: Vec<usize> = (0..shape.len()).rev().collect();
    if random.bool() {
        random.shuffle(&mut axes);
    }
    let (mut strides, mut stride, rarity) = (vec![0; shape.len()], 1, random.u8(2..12));
    for axis in axes {
        if random.u8(..rarity) == 0 {
            stride += random.isize(1..4);
        }
        strides[axis] = if random.u8(..rarity) == 0 { -stride } else { stride };
        stride *= shape[axis].max(1) as isize;
    }
    let layout = Layout::new(shape, &strides).unwrap();
    layout.with_offset(layout.offset() + random.usize(..3) * random.usize(..20)).unwrap()
}

/// Small strides, under which elements may repeat or interleave.
pub fn tangled(random: &mut Rng, shape: &[usize]) -> Layout {
    let most = 1 << random.u8(..6);
    let strides: Vec<isize> = shape.iter().map(|_| random.isize(-most..=most)).collect();
    Layout::new(shape, &strides).unwrap()
}

pub fn bytes(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    random.fill(&mut bytes);
    bytes
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}
