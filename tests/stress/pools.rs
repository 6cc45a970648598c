//! The kinds of pool that programs run on.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use fastrand::Rng;
use granule::{ThreadPool, ThreadPoolBuilder};
use granule_core::raw::{HeapPool, in_pool};
use granule_platform_std::Workers;

use crate::hostile::{BARRIERS, CLOCKS, Hostile};

pub enum AnyPool {
    /// On the system's own platform, with a store.
    Native(ThreadPool),
    Hostile(Workers, #[allow(dead_code, reason = "held for its drop")] Option<Lender>),
}

/// The threads that a host has lent. Dropping it joins them.
#[derive(Default)]
pub struct Lender(Arc<Mutex<Vec<JoinHandle<()>>>>);

impl Drop for Lender {
    fn drop(&mut self) {
        // A lent thread may ask for another.
        let next = || self.0.lock().unwrap().pop();
        while let Some(thread) = next() {
            thread.join().unwrap();
        }
    }
}

impl AnyPool {
    pub fn new(random: &mut Rng, model_dir: &Path) -> Self {
        let threads = random.choice([1, 2, 2, 3, 3, 4, 5, 8, 16, 33]).unwrap();
        let mut storage = HeapPool::new(
            Hostile::new(random.choice(CLOCKS).unwrap(), random.choice(BARRIERS).unwrap()),
            threads,
        );
        match random.u32(..4) {
            0 => {
                let pool = ThreadPoolBuilder::new().num_threads(threads).model_dir(model_dir);
                let hands_over = random.u32(..3) == 0;
                Self::Native(if hands_over { pool.stack_size(8 << 20) } else { pool }.build().unwrap())
            }
            1 => {
                let lender = Lender::default();
                let lent = Arc::clone(&lender.0);
                let workers = Workers::on_host(storage, move |job| {
                    if fastrand::u32(..4) > 0 {
                        let thread = thread::spawn(|| job.run());
                        let mut lent = lent.lock().unwrap();
                        lent.extract_if(.., |thread| thread.is_finished()).for_each(|t| t.join().unwrap());
                        lent.push(thread);
                    }
                });
                Self::Hostile(workers, Some(lender))
            }
            _ => {
                // The system refuses a stack of this size. A sanitizer may abort instead.
                let refused = random.usize(1..=3 * threads);
                let stack = move |index| if index == refused { usize::MAX / 4 } else { 8 << 20 };
                let factory = move |index| thread::Builder::new().stack_size(stack(index));
                if random.bool() {
                    storage.make_exclusive();
                }
                let (workers, refusal) = Workers::start(storage, factory);
                assert_eq!(refusal.is_some(), refused < threads);
                Self::Hostile(workers, None)
            }
        }
    }

    pub fn install<R: Send>(&self, op: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::Native(pool) => pool.install(op),
            Self::Hostile(workers, _) => in_pool(&workers.pool(), op),
        }
    }

    pub fn shut_down(&self) {
        match self {
            Self::Native(pool) => pool.shut_down(),
            Self::Hostile(workers, _) => workers.shut_down(),
        }
    }
}
