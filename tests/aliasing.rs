//! Mutable items stay valid after the chunk that made them, and on other threads during it. The loops mark each chunk
//! `noalias`, so these tests are small enough for Miri, which checks that claim.

mod common;

use std::sync::mpsc;
use std::thread;

use common::pool;
use granule::Schedule;
use granule::prelude::*;
use granule::tensor::{Layout, ViewMut};

/// Runs `test` on a pool that never shares and on one that does.
fn on_small_pools(test: impl Fn() + Sync) {
    [1, 3].into_iter().for_each(|threads| pool(threads).install(&test));
}

fn in_small_chunks<I: IndexedParallelIterator>(items: I) -> impl IndexedParallelIterator<Item = I::Item> {
    items.with_max_len(2).with_schedule(Schedule::Dynamic)
}

#[test]
fn items_outlive_their_loop() {
    on_small_pools(|| {
        let (mut a, mut b) = ([0_u32; 12], [0_u32; 12]);
        let pairs = in_small_chunks(a.par_iter_mut().rev().zip(b.par_chunks_mut(1)));
        let kept: Vec<_> = pairs.map(|(a, b)| (*a += 1, b[0] += 1, (a, b)).2).collect();
        kept.into_iter().for_each(|(a, b)| (*a, b[0]) = (*a + 1, b[0] + 2));
        assert_eq!((a, b), ([2; 12], [3; 12]));

        let view = ViewMut::new(&mut a, Layout::c(&[3, 4]).unwrap()).unwrap();
        let kept: Vec<_> = in_small_chunks(view.into_par_iter()).collect();
        kept.into_iter().for_each(|a| *a += 1);
        assert_eq!(a, [3; 12]);
    });
}

#[test]
fn items_of_earlier_chunks_are_used_in_later_ones() {
    on_small_pools(|| {
        let mut numbers = [1_u32; 12];
        let add_to_first = |first: &'_ mut u32, later: &mut u32| *first += std::mem::take(later);
        numbers.par_iter_mut().reduce_with(|first, later| (add_to_first(first, later), first).1);
        assert_eq!((numbers[0], numbers[1..].iter().sum()), (12, 0));
    });
}

#[test]
fn another_thread_writes_items_while_their_chunk_ends() {
    on_small_pools(|| {
        let mut numbers = [0_u32; 12];
        let (sender, receiver) = mpsc::channel::<&mut u32>();
        thread::scope(|scope| {
            scope.spawn(|| receiver.into_iter().for_each(|number| *number += 1));
            in_small_chunks(numbers.par_iter_mut()).for_each_with(sender, |sender, number| {
                *number += 1;
                sender.send(number).unwrap();
            });
        });
        assert_eq!(numbers, [2; 12]);
    });
}
