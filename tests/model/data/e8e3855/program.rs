//! Loops, joins, sorts and copies of many forms. The release e8e3855 ran this file, and saved what it learned beside
//! it. The saved keys hold these lines' numbers, so never change the file.

use std::collections::{HashMap, VecDeque};
use std::hint::black_box;
use std::ops::Add;
use std::sync::Barrier;

use granule::iter::Source;
use granule::prelude::*;
use granule::tensor::{self, Layout, Order, View, ViewMut};
use granule::{CancelToken, Schedule, Site};

/// The size of the pools that run the forms.
pub const THREADS: usize = 3;

pub const FORMS: [fn(); 12] = [
    sources,
    adapters,
    reductions,
    searches,
    collections,
    passes,
    nests,
    sorts,
    joins,
    tensors,
    instances,
    alike,
];

fn numbers(len: u32) -> Vec<u32> {
    (0..len).map(|n| n.wrapping_mul(0x9e37_79b9) >> 22).collect()
}

struct Squares(usize);

impl Source for Squares {
    type Item = u64;

    fn item_count(&self) -> usize {
        self.0
    }

    fn item(&self, index: usize) -> u64 {
        (index * index) as u64
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Word<'a>(&'a str);

fn sources() {
    static NAMED: Site = Site::new("a named loop");
    let mut items = numbers(100);
    (0..100).into_par_iter().with_site(&NAMED).for_each(drop);
    (0..=100_u64).into_par_iter().for_each(drop);
    items.par_iter_mut().for_each(|n| *n += 1);
    items.par_chunks(7).for_each(|chunk| _ = black_box(chunk));
    items.par_chunks_exact(7).for_each(drop);
    items.par_chunks_mut(7).for_each(<[u32]>::reverse);
    items.par_windows(3).for_each(drop);
    VecDeque::from(items.clone()).par_iter().for_each(drop);
    items.into_par_iter().for_each(drop);
    [Word("a"), Word("b")].into_par_iter().for_each(drop);
    Squares(50).into_par_items().for_each(drop);
}

fn adapters() {
    let items = numbers(100);
    items.par_iter().zip(&items).enumerate().rev().skip(1).step_by(2).for_each(drop);
    items.par_iter().cloned().inspect(|_| ()).filter(|n| n % 2 == 0).for_each(drop);
    items.par_iter().filter_map(|n| n.checked_sub(9)).flat_map_iter(|n| [n; 2]).for_each(drop);
    items.par_iter().map(|&n| Some([n])).while_some().flatten_iter().for_each(drop);
    items.par_iter().map_with(0_u8, |_, n| n).map_init(String::new, |_, n| n).for_each(drop);
    (0..100_u64).into_par_iter().for_each_with(Word("a"), |_, _| ());
    (0..100_u64).into_par_iter().for_each_init(|| 0.0_f32, |_, _| ());
    items.par_iter().with_progress(|_| ()).until_cancelled(&CancelToken::new()).for_each(drop);
}

fn reductions() {
    let items = numbers(1_000);
    let _: u32 = items.par_iter().sum();
    let _: f32 = items.par_iter().map(|&n| n as f32).sum();
    let _: f64 = items.par_iter().copied().map(f64::from).product();
    let _: u32 = items.par_iter().fold_with(0, |sum, n| sum + n).sum();
    let _: u32 = items.par_iter().fold(|| 0, Add::add).reduce(|| 0, Add::add);
    let _: Option<u8> =
        (0..100_u8).into_par_iter().try_fold_with(0, |a, b| Some(a ^ b)).try_reduce(|| 0, |a, b| Some(a ^ b));
    let _: f64 = items.par_iter().map(|&n| f64::from(n)).reproducible().reduce(|| 0.0, f64::hypot);
    let _: [u64; 32] = items.par_iter().map(|&n| [n.into(); 32]).reproducible().reduce(|| [0; 32], Ord::max);
    items.par_iter().count();
    items.par_iter().min();
    items.par_iter().max_by_key(|&&n| n as i16);
}

fn searches() {
    let items = numbers(100);
    items.par_iter().any(|&n| n == u32::MAX);
    items.par_iter().all(|&n| n < u32::MAX);
    items.par_iter().find_first(|&&n| n == u32::MAX);
    items.par_iter().position_any(|&n| n == u32::MAX);
    items.par_iter().try_for_each(|_| Ok::<(), String>(())).unwrap();
    items.par_iter().try_for_each_with(0_i8, |_, _| Some(())).unwrap();
}

fn collections() {
    let items = numbers(100);
    let mut copy: Vec<_> = items.par_iter().map(|n| n + 1).collect();
    copy.par_extend(&items);
    let _: Vec<_> = items.par_iter().filter(|&n| n % 2 == 0).collect();
    let _: Result<Vec<u8>, _> = items.par_iter().map(|n| u8::try_from(n % 256)).collect();
    let _: HashMap<_, _> = items.par_iter().enumerate().collect();
    let _: String = items.par_iter().map(|_| 'a').collect();
    let _: (Vec<u32>, Vec<bool>) = items.par_iter().map(|&n| (n, n > 9)).unzip();
    let _: (Vec<u32>, Vec<u32>) = items.par_iter().copied().partition(|&n| n > 9);
}

/// Calls that run several loops at one place.
fn passes() {
    let in_thirds = |len: usize| (0..len).into_par_iter().with_schedule(Schedule::Static);
    in_thirds(3_000).prefix_scan(|| 0, |a, b| a + b);
    in_thirds(6).prefix_scan(|| 0, |a, b| a + b);
    // The barrier makes three threads count at once, so that there are bins to add up.
    let all = Barrier::new(THREADS);
    for bins in [1 << 14, 1 << 20] {
        let keys = in_thirds(6_000).map(|n| if n % 2_000 == 0 { all.wait().is_leader().into() } else { n });
        keys.histogram(bins);
    }
    let _: Vec<_> = in_thirds(30_000).filter(|_| true).map(|n| [n; 4]).collect();
}

fn nests() {
    let (few, items) = (numbers(2), numbers(100));
    few.par_iter().flat_map(|_| &few).for_each(|_| ());
    few.par_iter().flat_map(|_| &items).for_each(|_| ());
    few.par_iter().flat_map(|_| &few).flat_map(|_| &few).for_each(|_| ());
    let _: f32 = [[1.0_f32; 40]; 2].into_par_iter().flatten().sum();
    few.par_iter().chain(&items).for_each(|_| ());
    few.par_iter().for_each(|_| items.par_iter().for_each(|_| ()));
}

fn sorts() {
    numbers(1_000).par_sort();
    numbers(1_000).par_sort_unstable();
    numbers(1_000).par_sort_by(|a, b| b.cmp(a));
    numbers(1_000).par_sort_unstable_by_key(|&n| n as u8);
    numbers(1_000).par_sort_by_cached_key(|n| n.to_string());
    [Word("a"); 100].par_sort();
}

fn joins() {
    fn tree(depth: u32) {
        if depth > 0 {
            granule::join(|| tree(depth - 1), || tree(depth - 1));
        }
    }
    tree(3);
}

fn tensors() {
    let layout = Layout::c(&[200, 200]).unwrap();
    let (items, mut other) = (numbers(40_000), vec![0; 40_000]);
    let from = View::new(&items, layout).unwrap();
    tensor::pack(&from, Order::Fortran, &mut other).unwrap();
    let mut to = ViewMut::new(&mut other, layout).unwrap();
    tensor::copy(&from.transpose(), &mut to).unwrap();
    tensor::unpack(&items, Order::Fortran, &mut to).unwrap();
    to.par_iter_mut().for_each(|n| *n += 1);
    tensor::zip((to, from)).unwrap().for_each(|(to, from)| *to = *from);
    from.rows().into_par_iter().for_each(drop);
    let _: f64 = from.par_iter().map(|&n| f64::from(n)).sum();
}

/// Generic functions, of which each instance has a cost of its own.
fn instances() {
    fn total<T: Default + Copy + Send + Sync + std::iter::Sum>() -> T {
        [T::default(); 100].par_iter().copied().sum()
    }
    fn convert<A: Default + Copy + Sync, B: Default + Copy + Send>() {
        [B::default(); 100].par_iter_mut().zip(&[A::default(); 100]).for_each(|(b, _)| *b = B::default());
    }
    fn repeat<const TIMES: usize>() {
        (0..100).into_par_iter().for_each(|_| _ = black_box(TIMES));
    }
    fn apply(op: impl Fn(u32) + Send + Sync) {
        (0..100).into_par_iter().for_each(op);
    }
    fn ignore(_: u32) {}
    fn count(items: impl ParallelIterator) -> usize {
        items.filter(|_| true).count()
    }
    struct Grid<T>(Vec<T>);
    impl<T: Default + Send> Grid<T> {
        fn clear(&mut self) {
            self.0.par_iter_mut().for_each(|cell| *cell = T::default());
        }
    }
    impl<T: Sync> PartialEq for Grid<T> {
        fn eq(&self, _: &Self) -> bool {
            self.0.par_iter().all(|_| true)
        }
    }
    black_box((total::<u8>(), total::<f32>(), total::<usize>()));
    convert::<u8, f32>();
    convert::<f32, u8>();
    repeat::<1>();
    repeat::<64>();
    apply(ignore);
    apply(|_| ());
    count(numbers(100).par_iter().map(|n| n + 1));
    Grid(vec![0_u8; 100]).clear();
    Grid(vec![vec![0_u8]; 100]).clear();
    Grid(vec![String::new(); 100]).clear();
    assert!(Grid(vec![0_u8; 100]) == Grid(Vec::new()));
}

/// Two loops that differ only in Granule's types, and so have one key.
fn alike() {
    fn run(items: impl ParallelIterator<Item = u32>) {
        items.for_each(|_| ());
    }
    run((0..100).into_par_iter());
    run((0..100).into_par_iter().rev());
}
