//! A pool on the portable platform.

use std::sync::Barrier;
use std::thread::Builder;

use granule_core::iter::consume::ForEach;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::raw::HeapPool;
use granule_platform_std::{StdPlatform, Workers};

#[test]
fn a_pool_makes_do_with_the_threads_that_started() {
    let thread_for =
        |index| if index < 3 { Builder::new() } else { Builder::new().stack_size(usize::MAX / 4) };
    let (workers, refusal) = Workers::start(HeapPool::new(StdPlatform::new(), 8), thread_for);
    assert!(refusal.is_some());
    assert_eq!(workers.pool().threads(), 3);

    // They have time to fall asleep, and the loop ends only if both are woken.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let all_three = Barrier::new(3);
    RangeIter::from(0..3).drive(CallSite::here(&workers.pool()), ForEach(|_| _ = all_three.wait()));
}
