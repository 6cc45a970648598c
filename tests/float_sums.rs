//! A float sum's bits depend on its terms alone.

mod common;

use std::ops::Add;

use common::{dawdle, property};
use granule::prelude::*;

/// The documented tree: the longest power of two on the left, and the rest on the right.
fn pairwise<T: Copy + Add<Output = T>>(terms: &[T]) -> T {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
    pairwise(left) + pairwise(right)
}

#[test]
fn sums_follow_one_tree_whatever_the_threads_and_timing() {
    property(80, |random| {
        let most = 1 << random.u32(0..17);
        // Magnitudes far apart, so that any other grouping rounds differently.
        let terms: Vec<f64> = (0..random.usize(1..=most))
            .map(|_| (random.f64() - 0.5) * 10_f64.powi(random.i32(-6..6)))
            .collect();
        let narrow: Vec<f32> = terms.iter().map(|&term| term as f32).collect();
        let (pace, limit) = (random.u64(..), random.usize(1..50));
        let slowly = |(index, term): (usize, &f32)| {
            dawdle(index as u64 ^ pace);
            *term
        };
        assert_eq!(terms.par_iter().sum::<f64>().to_bits(), pairwise(&terms).to_bits());
        assert_eq!(
            narrow.par_iter().enumerate().map(slowly).sum::<f32>().to_bits(),
            pairwise(&narrow).to_bits()
        );
        assert_eq!(narrow.par_iter().with_max_len(limit).sum::<f32>().to_bits(), pairwise(&narrow).to_bits());
    });
}

/// The rows of the manual's table that promise fixed bits.
#[test]
fn every_chain_that_promises_fixed_bits_has_them() {
    let term = |n: u64| (dawdle(n) as f64).sin() * 10_f64.powi((n % 13) as i32);
    let sums = || {
        let numbers = || (0..3_000_u64).into_par_iter();
        let sums: [f64; 6] = [
            numbers().filter(|n| n % 3 > 0).map(term).sum(),
            numbers().zip(numbers().rev()).map(|(a, b)| term(a) - term(b) / 3.0).sum(),
            numbers().chain(7..900).map(term).sum(),
            numbers().flat_map(|n| n..n + n % 5).map(term).sum(),
            numbers().flat_map_iter(|n| n..n + n % 5).map(term).sum(),
            numbers().reproducible().fold(|| 0.0, |sum, n| sum + term(n)).sum(),
        ];
        sums.map(f64::to_bits)
    };
    let alone = common::pool(1).install(sums);
    property(5, |_| assert_eq!(sums(), alone));
}

#[test]
fn edge_values_are_as_in_a_plain_sum() {
    for terms in [&[][..], &[-0.0], &[-0.0; 40], &[0.0, -0.0], &[f32::INFINITY, 1.0], &[f32::MAX; 3]] {
        assert_eq!(terms.par_iter().sum::<f32>().to_bits(), terms.iter().sum::<f32>().to_bits(), "{terms:?}");
    }
    assert!([1.0, f64::NAN, 2.0].par_iter().sum::<f64>().is_nan());
}

#[test]
fn a_long_sum_keeps_its_precision() {
    // A plain `f32` sum of these is over 100,900.
    assert!(((0..1_000_000).into_par_iter().map(|_| 0.1_f32).sum::<f32>() - 100_000.0).abs() < 0.1);
}

#[test]
fn a_deque_s_sum_does_not_depend_on_where_it_wraps() {
    let terms: Vec<f32> = (1..1_000_u16).map(|n| 1.0 / f32::from(n)).collect();
    for front in [1, 300, 777] {
        let mut deque = std::collections::VecDeque::with_capacity(terms.len());
        deque.extend(&terms[front..]);
        terms[..front].iter().rev().for_each(|&term| deque.push_front(term));
        assert_eq!(deque.par_iter().sum::<f32>().to_bits(), pairwise(&terms).to_bits());
    }
}

#[test]
fn short_sums_follow_the_tree_on_any_threads() {
    let terms: Vec<f64> = (0..130).map(|n| f64::from(n).sin() * 10_f64.powi(n % 13)).collect();
    common::on_each_pool(|| {
        for terms in (1..terms.len()).map(|len| &terms[..len]) {
            let shared = terms.par_iter().with_schedule(granule::Schedule::Dynamic);
            assert_eq!(shared.sum::<f64>().to_bits(), pairwise(terms).to_bits());
            assert_eq!(terms.par_iter().sum::<f64>().to_bits(), pairwise(terms).to_bits());
        }
    });
}

#[test]
fn a_recursion_through_a_short_float_sum_takes_little_more_stack_than_through_an_integer_sum() {
    /// The sum is the address of the innermost frame.
    macro_rules! stack_of_20_levels {
        ($sum:ty) => {{
            fn descend(levels: u32) -> $sum {
                if levels == 0 {
                    return (std::ptr::from_ref(std::hint::black_box(&levels)).addr()) as $sum;
                }
                [Some(levels - 1), None].into_par_iter().map(|item| item.map_or(0 as $sum, descend)).sum()
            }
            (descend(1) as f64 - descend(21) as f64).abs()
        }};
    }
    let (float, integer) = common::pool(1).install(|| (stack_of_20_levels!(f64), stack_of_20_levels!(u64)));
    assert!(float < 2.0 * integer, "{float} bytes against {integer}");
}
