//! Seeded comparisons with the standard library's iterators.

mod common;

use common::{Census, dawdle, numbers, property};
use granule::prelude::*;

#[test]
fn collect_keeps_order() {
    property(60, |random| {
        let values = numbers(random);
        let expected: Vec<_> = values.iter().map(u64::to_string).enumerate().collect();
        assert_eq!(
            values.par_iter().map(|&value| dawdle(value).to_string()).enumerate().collect::<Vec<_>>(),
            expected
        );
        assert_eq!(values.par_iter().copied().map(dawdle).collect::<Vec<_>>(), values);
        assert_eq!(expected.par_iter().cloned().collect::<Vec<_>>(), expected);
        assert_eq!(
            values.clone().into_par_iter().map(|value| _ = dawdle(value)).collect::<Vec<()>>().len(),
            values.len()
        );
    });
}

#[test]
fn reduce_and_fold_keep_order() {
    let concatenate = |mut left: Vec<u64>, right: Vec<u64>| {
        left.extend(right);
        left
    };
    property(60, |random| {
        let values = numbers(random);
        assert_eq!(values.par_iter().map(|&value| vec![dawdle(value)]).reduce(Vec::new, concatenate), values);
        let runs = || values.par_iter().fold(Vec::new, |run, &value| concatenate(run, vec![dawdle(value)]));
        assert_eq!(runs().reduce(Vec::new, concatenate), values);
        assert_eq!(runs().collect::<Vec<_>>().concat(), values);
        assert_eq!(runs().map(|run| run.len()).fold(|| 0, |sum, len| sum + len).sum::<usize>(), values.len());
    });
}

#[test]
fn large_and_overaligned_accumulators_reduce() {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Bins([u64; 1_000]);
    property(6, |random| {
        let values = numbers(random);
        let count = |mut bins: Bins, &value: &u64| {
            bins.0[dawdle(value) as usize] += 1;
            bins
        };
        let add = |left: Bins, right: Bins| Bins(std::array::from_fn(|bin| left.0[bin] + right.0[bin]));
        let empty = Bins([0; 1_000]);
        assert_eq!(
            values.par_iter().fold(|| empty, count).reduce(|| empty, add).0,
            values.iter().fold(empty, count).0
        );
    });
}

#[test]
fn zip_stops_at_the_shorter_side_and_drops_the_rest() {
    property(60, |random| {
        let (left, right, census) = (numbers(random), numbers(random), Census::default());
        let pairs = census.make_all(&left).into_par_iter().zip(census.make_all(&right));
        let products: u64 = pairs.map(|(left, right)| dawdle(*left.value) * *right.value).sum();
        assert_eq!(products, left.iter().zip(&right).map(|(left, right)| left * right).sum());
        census.assert_all_dropped();
    });
}

#[test]
fn mutable_items_and_chunks_match() {
    property(60, |random| {
        let (mut ours, size) = (numbers(random), random.usize(1..40));
        let mut plain = ours.clone();
        assert!(ours.par_chunks(size).collect::<Vec<_>>().into_iter().eq(plain.chunks(size)));
        assert!(ours.par_chunks_exact(size).collect::<Vec<_>>().into_iter().eq(plain.chunks_exact(size)));
        assert_eq!(ours.par_chunks_exact(size).remainder(), plain.chunks_exact(size).remainder());
        assert_eq!(
            ours.par_chunks_exact_mut(size).into_remainder(),
            plain.chunks_exact_mut(size).into_remainder()
        );

        let stamp = |(index, chunk): (usize, &mut [u64])| {
            chunk.rotate_left(dawdle(index as u64) as usize % chunk.len())
        };
        ours.par_chunks_mut(size).enumerate().for_each(stamp);
        plain.chunks_mut(size).enumerate().for_each(stamp);
        ours.par_chunks_exact_mut(size).enumerate().for_each(stamp);
        plain.chunks_exact_mut(size).enumerate().for_each(stamp);
        ours.par_iter_mut().zip(5..500_u64).for_each(|(value, step)| *value += dawdle(step));
        plain.iter_mut().zip(5..500_u64).for_each(|(value, step)| *value += step);
        assert_eq!(ours, plain);
    });
}

#[test]
fn arrays_move_their_elements() {
    property(3, |_| {
        let census = Census::default();
        let array = || std::array::from_fn::<_, 100, _>(|value| census.make(value as u64));
        assert_eq!(array().into_par_iter().map(|item| dawdle(*item.value)).sum::<u64>(), 4_950);
        assert_eq!(
            array().into_par_iter().zip([1, 2]).map(|(item, _)| *item.value).collect::<Vec<_>>(),
            [0, 1]
        );
        drop(array().into_par_iter());
        drop(Vec::from(array()).into_par_iter());
        census.assert_all_dropped();
    });
}

#[test]
fn length_limits_bound_each_accumulator() {
    property(100, |random| {
        let (values, limit) = (numbers(random), random.usize(1..300));
        let count = |len: usize, &value: &u64| len + usize::from(dawdle(value) == value);
        let at_least: Vec<usize> = values.par_iter().with_min_len(limit).fold(|| 0, count).collect();
        assert!(at_least.iter().all(|&len| len >= limit.min(values.len())), "{at_least:?}, at least {limit}");
        let at_most: Vec<usize> = values.par_iter().with_max_len(limit).fold(|| 0, count).collect();
        assert!(at_most.iter().all(|&len| len <= limit), "{at_most:?}, at most {limit}");
        assert_eq!([at_least.iter().sum::<usize>(), at_most.iter().sum()], [values.len(); 2]);
        let both = values.par_iter().with_min_len(limit).with_max_len(random.usize(0..300));
        assert_eq!(both.copied().map(dawdle).collect::<Vec<_>>(), values);
    });
}

#[test]
fn nested_loops_match() {
    property(20, |random| {
        let rows: Vec<Vec<u64>> = (0..random.usize(..12)).map(|_| numbers(random)).collect();
        let inner = |row: &Vec<u64>| {
            row.par_chunks(300).map(|part| part.par_iter().copied().map(dawdle).sum::<u64>()).sum::<u64>()
        };
        assert!(
            rows.par_iter()
                .map(inner)
                .collect::<Vec<_>>()
                .into_iter()
                .eq(rows.iter().map(|row| row.iter().sum()))
        );
    });
}

#[test]
#[should_panic(expected = "chunk_size must not be zero")]
fn empty_chunks_are_refused() {
    let _ = [1].par_chunks(0);
}

#[test]
fn pieces_keep_to_both_bounds_under_every_schedule() {
    use granule::Schedule::{Auto, Dynamic, Static};
    property(60, |random| {
        let (len, min) = (random.usize(1..5_000), random.usize(1..60));
        let (max, schedule) = (random.usize(1..300), [Auto, Static, Dynamic][random.usize(..3)]);
        let items = (0..len).into_par_iter().with_min_len(min).with_max_len(max).with_schedule(schedule);
        let count = |count, n| count + usize::from(dawdle(n as u64) == n as u64);
        let pieces: Vec<usize> = items.fold(|| 0, count).collect();
        let allowed = min.min(len)..=max.max(2 * min - 1);
        assert!(pieces.iter().all(|piece| allowed.contains(piece)), "{min} to {max}: {pieces:?}");
        assert_eq!(pieces.iter().sum::<usize>(), len);
    });
}

#[test]
fn inner_loops_are_collected_in_order_whichever_thread_begins_them() {
    common::property(20, |random| {
        let (len, cut) = (random.u64(..40), random.u64(..4));
        let shared =
            |items: std::ops::Range<u64>| items.into_par_iter().with_schedule(granule::Schedule::Dynamic);
        // The first side is often empty, and has a length only in `halves`.
        let halves = |n: u64| shared(4 * n..4 * n + cut).chain(shared(4 * n + cut..4 * n + 4));
        let kept = |n: u64| shared(4 * n..4 * n + cut).filter(|_| true).chain(shared(4 * n + cut..4 * n + 4));
        let folded = |n: u64| halves(n).fold(Vec::new, |run, n| [run, vec![n]].concat()).flatten();
        let expected = Vec::from_iter(0..16 * len);
        let outer = || shared(0..len).map(common::dawdle);
        assert_eq!(outer().flat_map(halves).flat_map(kept).collect::<Vec<_>>(), expected);
        assert_eq!(outer().flat_map(|n| kept(n).flat_map(halves)).collect::<Vec<_>>(), expected);
        assert_eq!(outer().flat_map(|n| halves(n).flat_map(folded)).collect::<Vec<_>>(), expected);
    });
}

/// The fold of the empty side makes an item, and takes long enough for another thread to finish the other side first.
#[test]
fn folds_of_inner_chains_with_an_empty_side_keep_their_order() {
    let folds = |outer: u32| {
        let caller = std::thread::current().id();
        let identity = move || {
            if std::thread::current().id() == caller {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            outer
        };
        (0..0).into_par_iter().chain(0..1).fold(identity, |outer, _| outer)
    };
    let items: Vec<_> =
        common::pool(2).install(|| (0..8).into_par_iter().with_min_len(8).flat_map(folds).collect());
    assert!(items.len() >= 8 && items.is_sorted(), "{items:?}");
}
