//! The shapes of the loop benchmark, at any amount of work.

use granule_core::iter::adapt::{Apply, Mapped};
use granule_core::iter::consume::{ForEach, Reduce, histogram};
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::raw::{self, RawPool};

use crate::costs::*;
use crate::machine::work;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Map,
    Sum,
    Triangle,
    /// Rows that are expensive in the middle of the picture and cheap outside, as Mandelbrot's are.
    Rows,
    /// An outer loop of this many items around a map.
    Nested(usize),
    Histogram,
    /// A balanced tree of `join`s.
    Tree,
}

pub const SHAPES: [Shape; 9] = {
    use Shape::*;
    [Map, Sum, Triangle, Rows, Nested(1), Nested(3), Nested(64), Histogram, Tree]
};

const ITEM: Time = 20 * NS;

fn for_each(pool: &RawPool<'_>, len: Time, body: impl Fn(Time) + Sync) {
    RangeIter::from(0..len).drive(CallSite::here(pool), ForEach(body));
}

fn tree(pool: &RawPool<'_>, total: Time) {
    if total <= 2 * US {
        return work(total);
    }
    raw::join(CallSite::here(pool), || tree(pool, total / 2), || tree(pool, total - total / 2));
}

impl Shape {
    /// Does `total` work, to within rounding, and gives the exact amount.
    pub fn run(self, pool: &RawPool<'_>, total: Time) -> Time {
        // A square picture whose pixels take 20 ns on average.
        let side = (total / ITEM).isqrt();
        let uneven = |cost: &(dyn Fn(Time) -> Time + Sync)| {
            for_each(pool, side, |row| work(cost(row)));
            (0..side).map(cost).sum()
        };
        match self {
            Self::Map => for_each(pool, total / ITEM, |_| work(ITEM)),
            Self::Sum => {
                let ones = Mapped::new(RangeIter::from(0..total / ITEM), Apply(|_| (work(ITEM), 1).1));
                assert_eq!(ones.drive(CallSite::here(pool), Reduce(|| 0, |a, b| a + b)), total / ITEM);
            }
            Self::Triangle => return uneven(&|row| 2 * row * ITEM),
            Self::Rows => return uneven(&|row| side * ITEM * if 3 * row / side == 1 { 26 } else { 2 } / 10),
            Self::Nested(outer) => {
                let inner = total / ITEM / outer as Time;
                for_each(pool, outer as Time, |_| for_each(pool, inner, |_| work(ITEM)));
                return inner * outer as Time * ITEM;
            }
            Self::Histogram => {
                // One simulated key stands for a run of real ones, which spares the host's time.
                const KEY: Time = 500 * NS;
                let keys = Mapped::new(
                    RangeIter::from(0..total / KEY),
                    Apply(|key| (work(KEY), key as usize % 256).1),
                );
                assert_eq!(
                    histogram(keys, 256, CallSite::here(pool)).iter().sum::<usize>() as Time,
                    total / KEY
                );
            }
            Self::Tree => tree(pool, total),
        }
        total
    }
}
