//! The shapes: what a site does, which of its items turn expensive, and what it has seen before.

use std::ops::Range;
use std::time::Duration;

use crate::Settings;
use {Form::*, History::*, Work::*};

/// How the items are run. `source.rs` has the code of each.
#[derive(Clone, Copy)]
pub enum Form {
    Join,
    Recursion,
    Lopsided,
    Sum,
    FloatSum,
    MaxLen1,
    Collect,
    MapInit,
    Search,
    Dyn,
    ChunkPerThread,
    InnerLoop,
    InnerJoin,
    Sort,
}

/// What an expensive item does.
#[derive(Clone, Copy)]
pub enum Work {
    /// Sleeping lets a pool's threads stand for more cores than the machine has.
    Sleep(Duration),
    Compute(Duration),
}

/// What comes before each expensive call.
#[derive(Clone, Copy)]
pub enum History {
    /// This many calls of the same length, whose items are all trivial.
    Trivial(u32),
    /// This many calls of 64 trivial items.
    Short(u32),
    /// Up to ten calls that compute for a fiftieth as long. This gap comes before every call.
    Stream(Duration),
    /// No call on this pool, which loads the store of a pool that made only trivial calls.
    Saved,
}

pub struct Shape {
    pub name: &'static str,
    pub threads: usize,
    pub form: Form,
    pub len: u64,
    /// The items that do `work` in an expensive call.
    pub expensive: Range<u64>,
    pub work: Work,
    pub history: History,
    expensive_calls: u32,
}

impl Shape {
    pub fn expensive_calls(&self, settings: &Settings) -> u32 {
        self.expensive_calls.div_ceil(if settings.quick { 4 } else { 1 })
    }
}

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

const fn ns(nanos: u64) -> Duration {
    Duration::from_nanos(nanos)
}

macro_rules! shapes {
    ($($name:literal, $threads:expr, $form:expr, $expensive:expr, $len:expr, $work:expr, $history:expr, $calls:expr;)*) => {
        /// Most shapes take about 300 ms when well shared, so that the allowance's 20 ms cannot hide a loss. A store
        /// misleads only once, so its shapes have one call. The streams of 500 µs lose less than the allowance's
        /// 1 ms even on one thread, so only their ratio shows a loss.
        pub static SHAPES: &[Shape] = &[$(Shape {
            name: $name,
            threads: $threads,
            form: $form,
            len: $len,
            expensive: $expensive,
            work: $work,
            history: $history,
            expensive_calls: $calls,
        }),*];
    };
}

shapes! {
    // Name, threads, form, expensive items, length, work, history, expensive calls.
    "join, halves of 20 ms", 2, Join, 0..2, 2, Compute(ms(20)), Trivial(50), 15;
    "recursion, 8 leaves of 10 ms", 8, Recursion, 0..8, 8, Sleep(ms(10)), Trivial(50), 30;
    "recursion, 64 leaves of 10 ms", 8, Recursion, 0..64, 64, Sleep(ms(10)), Trivial(50), 5;
    "recursion, last 16 of 1024 leaves", 8, Recursion, 1008..1024, 1024, Sleep(ms(5)), Trivial(50), 25;
    "recursion, lopsided 1:7", 8, Lopsided, 0..64, 64, Sleep(ms(2)), Trivial(50), 18;
    "8 items of 20 ms", 8, Sum, 0..8, 8, Sleep(ms(20)), Trivial(50), 15;
    "64 look-ups, all but the first 8 miss", 8, Sum, 8..64, 64, Sleep(ms(2)), Trivial(50), 20;
    "dyn Fn bodies, 1 call in 100", 4, Dyn, 0..16, 16, Sleep(ms(2)), Trivial(99), 35;
    "one chunk for each thread", 2, ChunkPerThread, 0..200_000, 200_000, Compute(ns(100)), Short(50), 30;
    "saved store, join with halves of 100 ms", 2, Join, 0..2, 2, Compute(ms(100)), Saved, 1;
    "saved store, 2 items of 100 ms", 2, Sum, 0..2, 2, Compute(ms(100)), Saved, 1;
    "last half of 100", 2, Sum, 50..100, 100, Compute(us(400)), Trivial(50), 30;
    "last tenth of 160", 8, Sum, 144..160, 160, Sleep(ms(5)), Trivial(50), 20;
    "middle 32 of 1000", 8, Sum, 484..516, 1000, Sleep(ms(2)), Trivial(50), 20;
    "all of 1000", 2, Sum, 0..1000, 1000, Compute(us(20)), Trivial(50), 30;
    "all of 100000", 2, Sum, 0..100_000, 100_000, Compute(ns(200)), Trivial(50), 30;
    "last tenth of 100000", 2, Sum, 90_000..100_000, 100_000, Compute(us(2)), Trivial(50), 25;
    "with_max_len(1), 64 of 20000", 8, MaxLen1, 9000..9064, 20_000, Sleep(ms(1)), Trivial(5), 30;
    "collect", 8, Collect, 0..64, 64, Sleep(ms(2)), Trivial(50), 18;
    "float sum", 8, FloatSum, 0..64, 64, Sleep(ms(2)), Trivial(50), 18;
    "map_init", 8, MapInit, 0..64, 64, Sleep(ms(2)), Trivial(50), 18;
    "search for the last item", 8, Search, 0..64, 64, Sleep(ms(2)), Trivial(50), 18;
    "inner loop, 1 of 4", 8, InnerLoop, 32..48, 64, Sleep(ms(5)), Trivial(50), 25;
    "inner join, 4 of 4", 8, InnerJoin, 0..8, 8, Sleep(ms(10)), Trivial(50), 30;
    "inner join, 1 of 32", 2, InnerJoin, 40..42, 64, Compute(ms(10)), Trivial(50), 30;
    "sort, comparisons of 300 ns", 2, Sort, 0..8000, 8000, Compute(ns(300)), Trivial(10), 16;
    "1 in 1000, join", 2, Join, 0..2, 2, Compute(ms(10)), Trivial(999), 30;
    "1 in 1000, loop", 8, Sum, 0..16, 16, Sleep(ms(5)), Trivial(999), 25;
    "stream of 10 or 500 µs, gaps of 20 µs", 2, Sum, 0..100, 100, Compute(us(5)), Stream(us(20)), 400;
    "stream of 10 or 500 µs, gaps of 200 µs", 2, Sum, 0..100, 100, Compute(us(5)), Stream(us(200)), 200;
    "stream of 10 or 500 µs, gaps of 1 ms", 2, Sum, 0..100, 100, Compute(us(5)), Stream(ms(1)), 100;
    "stream of 0.1 or 5 ms, gaps of 20 µs", 2, Sum, 0..100, 100, Compute(us(50)), Stream(us(20)), 120;
    "stream of 0.1 or 5 ms, gaps of 200 µs", 2, Sum, 0..100, 100, Compute(us(50)), Stream(us(200)), 120;
    "stream of 0.1 or 5 ms, gaps of 1 ms", 2, Sum, 0..100, 100, Compute(us(50)), Stream(ms(1)), 120;
}
