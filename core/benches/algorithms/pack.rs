//! Packing and unpacking on one thread, for each kind of kernel.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use granule_core::raw::{CallSite, PoolLocator, ThreadContext};
use granule_core::tensor::raw;
use granule_core::tensor::{Layout, Order, View, ViewMut};

#[derive(Clone, Copy)]
struct NoPool;

// SAFETY: `with_context` calls its closure, and `join_sequentially` is the default.
unsafe impl PoolLocator for NoPool {
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        op(None)
    }
}

pub fn pack(criterion: &mut Criterion) {
    let cases: [(&str, &[usize], &[isize]); 5] = [
        ("4 by 3", &[4, 3], &[1, 4]),
        ("padded rows", &[256, 256], &[512, 1]),
        ("every second element", &[256, 256], &[512, 2]),
        ("transpose", &[256, 256], &[1, 256]),
        ("three channels", &[3, 128, 128], &[1, 384, 3]),
    ];
    let mut group = criterion.benchmark_group("pack");
    for (name, shape, strides) in cases {
        let layout = Layout::new(shape, strides).unwrap();
        let (mut strided, mut packed) = (vec![1.0_f32; layout.span().end], vec![2.0_f32; layout.len()]);
        group.throughput(Throughput::Bytes(size_of_val(&packed[..]) as u64));
        group.bench_function(format!("pack {name}"), |bencher| {
            let view = View::new(&strided, layout).unwrap();
            bencher
                .iter(|| raw::pack(CallSite::here(NoPool), black_box(&view), Order::C, &mut packed).unwrap());
        });
        group.bench_function(format!("unpack {name}"), |bencher| {
            let mut view = ViewMut::new(&mut strided, layout).unwrap();
            bencher.iter(|| {
                raw::unpack(CallSite::here(NoPool), &packed, Order::C, black_box(&mut view)).unwrap()
            });
        });
    }
}
