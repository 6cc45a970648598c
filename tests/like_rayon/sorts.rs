use std::cell::Cell;
use std::cmp::Ordering;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::common::{Census, Counted, Meeting, catch, numbers, plant, pool, property};

/// Random keys, few or many, in one of several patterns; each with its first index.
fn keys(random: &mut fastrand::Rng) -> Vec<(u64, usize)> {
    let kinds = [2, 20, 1_000, 1_000][random.usize(..4)];
    let mut keys: Vec<u64> = numbers(random).iter().map(|n| n % kinds).collect();
    let part = random.usize(..=keys.len());
    match random.u8(..8) {
        0 => keys.sort_unstable(),
        1 => keys = (0..keys.len() as u64).rev().collect(),
        2 => keys.sort_unstable_by(|a, b| b.cmp(a)),
        3 => keys[..part].sort_unstable(),
        4 => keys.chunks_mut(part / 2 + 1).for_each(<[_]>::sort_unstable),
        5 => keys[part / 8..].sort_unstable(),
        _ => {}
    }
    if !keys.is_empty() && random.bool() {
        swap_some(&mut keys, part / 100, random);
    }
    keys.into_iter().zip(0..).collect()
}

fn swap_some<T>(items: &mut [T], swaps: usize, random: &mut fastrand::Rng) {
    (0..swaps).for_each(|_| items.swap(random.usize(..items.len()), random.usize(..items.len())));
}

fn after<T: Clone>(items: &[T], sort: impl FnOnce(&mut [T])) -> Vec<T> {
    let mut items = items.to_vec();
    sort(&mut items);
    items
}

#[test]
fn every_form_sorts() {
    property(40, |random| {
        let v = keys(random);
        let sorted = after(&v, <[_]>::sort);
        agree!(&sorted[..], after(&v, |v| v.par_sort()));
        agree!(&sorted[..], after(&v, |v| v.par_sort_by_key(|item| item.0)));
        agree!(&sorted[..], after(&v, |v| v.par_sort_by(|a, b| a.0.cmp(&b.0))));
        agree!(&sorted[..], after(&v, |v| v.par_sort_by_cached_key(|item| item.0)));
        agree!(&sorted[..], after(&v, |v| v.par_sort_unstable()));

        let only_keys = |items: &[[u64; 6]]| items.iter().map(|item| item[0]).collect::<Vec<_>>();
        let large: Vec<[u64; 6]> = v.iter().map(|item| [item.0; 6]).collect();
        let expected = || sorted.iter().map(|item| item.0).collect::<Vec<_>>();
        agree!(expected(), only_keys(&after(&large, |v| v.par_sort_unstable_by_key(|item| item[0]))));
        let small: Vec<u64> = v.iter().map(|item| item.0).collect();
        agree!(expected(), after(&small, |v| v.par_sort_unstable_by(u64::cmp)));
    });
}

#[test]
fn nearly_sorted_items_take_few_comparisons_and_keep_their_order() {
    use granule::prelude::*;
    const LEN: usize = 20_000;
    property(2, |random| {
        let ascending = Vec::from_iter(0..LEN);
        let shapes = [
            after(&ascending, |v| swap_some(v, 10, random)),
            after(&ascending, |v| v[LEN - 50..].fill_with(|| random.usize(..LEN))),
            after(&ascending, |v| v[..50].fill_with(|| random.usize(..LEN))),
            after(&ascending, |v| v.rotate_left(random.usize(..LEN))),
            after(&ascending, |v| v.iter_mut().for_each(|key| *key %= LEN / 2)),
            after(&ascending, |v| v.iter_mut().for_each(|key| *key = *key % (LEN / 2) / 20)),
            after(&ascending, |v| {
                v.reverse();
                swap_some(v, 10, random);
            }),
        ];
        for (shape, keys) in shapes.into_iter().enumerate() {
            let (items, comparisons) = (Vec::from_iter(keys.into_iter().zip(0..LEN)), AtomicUsize::new(0));
            let compare = |a: &(usize, usize), b: &(usize, usize)| {
                comparisons.fetch_add(1, Relaxed);
                a.0.cmp(&b.0)
            };
            assert_eq!(after(&items, |v| v.par_sort_by(compare)), after(&items, <[_]>::sort));
            // Random items take some 15 each. Many threads look at an item several times as they search for runs.
            let comparisons = comparisons.into_inner();
            let is_few = comparisons < 4 * LEN || granule::current_num_threads() > 3;
            assert!(is_few, "shape {shape} took {comparisons} comparisons");
        }
    });
}

#[test]
fn a_long_sort_uses_several_threads() {
    use granule::prelude::*;
    let mut random = fastrand::Rng::with_seed(1);
    let v: Vec<u32> = (0..70_000).map(|_| random.u32(..)).collect();
    for is_stable in [false, true] {
        let (meeting, comparisons) = (Meeting::default(), AtomicUsize::new(0));
        let compare = |a: &u32, b: &u32| {
            // Well after the first division.
            if (200_000..200_002).contains(&comparisons.fetch_add(1, Relaxed)) {
                meeting.wait_for(2);
            }
            a.cmp(b)
        };
        let sort =
            |v: &mut [u32]| if is_stable { v.par_sort_by(compare) } else { v.par_sort_unstable_by(compare) };
        assert_eq!(pool(3).install(|| after(&v, sort)), after(&v, <[_]>::sort_unstable));
    }
    [(); 1_000].par_sort();
}

#[test]
fn a_panic_or_a_false_order_loses_no_element_and_no_change_to_one() {
    use granule::prelude::*;
    property(80, |random| {
        let values = Vec::from_iter(keys(random).into_iter().map(|(key, _)| key));
        let most_comparisons = [2, 12][random.usize(..2)] * values.len();
        let (census, seed) = (Census::default(), random.u64(..));
        let mut items: Vec<_> = values.iter().map(|&value| (census.make(value), Cell::new(0))).collect();
        let (comparisons, last, is_false) =
            (AtomicUsize::new(0), random.usize(..=most_comparisons), random.bool());
        let compare = |a: &(Counted<'_>, Cell<usize>), b: &(Counted<'_>, Cell<usize>)| {
            a.1.set(a.1.get() + 1);
            match comparisons.fetch_add(1, Relaxed) {
                count if is_false && count % 97 == 0 => {
                    [Ordering::Less, Ordering::Greater][(seed as usize ^ count) % 2]
                }
                count if count == last => plant(0),
                _ => a.0.value.cmp(&b.0.value),
            }
        };
        let is_stable = random.bool();
        let sort =
            || if is_stable { items.par_sort_by(compare) } else { items.par_sort_unstable_by(compare) };
        // The standard library may panic at a false order.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| catch(sort)));
        let comparisons = comparisons.into_inner();
        assert!(is_false || outcome.unwrap().is_err() == (comparisons > last));
        if comparisons <= last && !is_false {
            assert_eq!(items.iter().map(|item| item.1.get()).sum::<usize>(), comparisons);
        }
        let left: Vec<u64> = items.into_iter().map(|item| *item.0.value).collect();
        assert_eq!(after(&left, <[_]>::sort_unstable), after(&values, <[_]>::sort_unstable));
        census.assert_all_dropped();
    });
}

#[test]
fn sorts_follow_less_than_where_cmp_disagrees() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
    struct Odd(u64);
    #[expect(clippy::derive_ord_xor_partial_ord)]
    impl Ord for Odd {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            other.0.cmp(&self.0)
        }
    }
    let mixed = || Vec::from_iter((0..5_000).map(|index| Odd(index * 7 % 5_000)));
    macro_rules! each_sorts {
        ($($method:ident($($key:expr)?)),*) => {$(
            agree!(Vec::from_iter((0..5_000).map(Odd)), {
                let mut items = mixed();
                items.$method($($key)?);
                items
            });
        )*};
    }
    each_sorts!(
        par_sort(),
        par_sort_unstable(),
        par_sort_by_key(|&odd| odd),
        par_sort_unstable_by_key(|&odd| odd)
    );
}
