//! The queues that stand alone give each entry to one thread.

#![cfg(not(loom))]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{iter, thread};

use granule_core::queue::{Deque, RangeQueue};

#[test]
fn each_entry_of_a_deque_is_taken_once() {
    const ENTRIES: usize = 20_000;
    let (mut deque, is_done) = (Deque::<4>::new(), AtomicBool::new(false));
    let (mut owner, stealer) = deque.split(thread::yield_now);
    let mut taken = thread::scope(|scope| {
        let steal =
            || iter::repeat_with(|| stealer.steal()).take_while(|it| it.is_some() || !is_done.load(SeqCst));
        let thieves = [(); 2].map(|()| scope.spawn(move || steal().flatten().collect::<Vec<_>>()));
        let (mut random, mut popped) = (fastrand::Rng::with_seed(1), Vec::new());
        for entry in 0..ENTRIES {
            popped.extend(owner.push(entry).err());
            popped.extend(random.bool().then(|| owner.pop()).flatten());
        }
        is_done.store(true, SeqCst);
        popped.extend(thieves.into_iter().flat_map(|thief| thief.join().unwrap()));
        popped
    });
    taken.extend(iter::from_fn(|| owner.pop()));
    taken.sort_unstable();
    assert!(taken.into_iter().eq(0..ENTRIES));
}

#[test]
fn the_claims_tile_any_length_even_if_a_thread_never_comes() {
    for len in [0, 1, 2, 7, 10_000, usize::MAX] {
        let queue = &RangeQueue::<4>::new(len);
        let mut claims: Vec<_> = thread::scope(|scope| {
            let claim_all = |number| {
                let mut claimer = queue.claimer(number).unwrap();
                scope.spawn(move || iter::from_fn(|| claimer.claim(len / 1_000)).collect::<Vec<_>>())
            };
            [0, 1, 3].map(claim_all).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        claims.sort_by_key(|claim| claim.start);
        assert_eq!(
            claims.iter().try_fold(0, |end, it| (it.start == end && it.end > end).then_some(it.end)),
            Some(len)
        );
        assert!(queue.claimer(1).is_none() && queue.claimer(4).is_none());
    }
}
