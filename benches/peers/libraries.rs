//! Lets one source be compiled against Granule and against rayon.

/// Compiles the `source.rs` beside the caller as `$module::source`, which finds the import in `super::library`.
macro_rules! compiled_with {
    ($module:ident, $($import:tt)*) => {
        #[path = "."]
        pub mod $module {
            mod library {
                pub use $($import)*;
            }
            pub mod source;
        }
    };
}

pub mod on_granule {
    use std::path::Path;

    pub use granule::{current_num_threads, join, prelude::*, scope};

    /// A new pool, which loads and saves what it learns only if it is given a `store`.
    pub fn pool(threads: usize, store: Option<&Path>) -> granule::ThreadPool {
        let builder = granule::ThreadPoolBuilder::new().num_threads(threads);
        let builder = match store {
            Some(store) => builder.model_dir(store),
            None => builder.model_store(false),
        };
        builder.build().expect("starting a pool")
    }

    /// Gives the next job to whichever thread is free.
    pub fn as_queue(jobs: &[u64]) -> impl ParallelIterator<Item = &u64> {
        jobs.par_iter().with_schedule(granule::Schedule::Dynamic)
    }

    /// A sum at a site of its own. Named sites stand for the loops of a large program, which is slow to compile.
    pub fn named_sum(index: usize) -> impl Fn(&[u64]) -> u64 + Sync {
        let site = &*Box::leak(Box::new(granule::Site::new(format!("sum {index}").leak())));
        move |values| values.par_iter().with_site(site).sum()
    }
}

pub mod on_rayon {
    use std::path::Path;

    pub use rayon::{current_num_threads, join, prelude::*, scope};

    pub fn pool(threads: usize, _store: Option<&Path>) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("starting a pool")
    }

    /// Rayon has no schedules, but its bridge takes items in order.
    pub fn as_queue(jobs: &[u64]) -> impl ParallelIterator<Item = &u64> {
        jobs.iter().par_bridge()
    }

    pub fn named_sum(_index: usize) -> impl Fn(&[u64]) -> u64 + Sync {
        |values| values.par_iter().sum()
    }
}
