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

    pub use granule::{current_num_threads, join, prelude::*};

    /// A new pool, which loads and saves what it learns only if it is given a `store`.
    pub fn pool(threads: usize, store: Option<&Path>) -> granule::ThreadPool {
        let builder = granule::ThreadPoolBuilder::new().num_threads(threads);
        let builder = match store {
            Some(store) => builder.model_dir(store),
            None => builder.model_store(false),
        };
        builder.build().expect("starting a pool")
    }
}

pub mod on_rayon {
    use std::path::Path;

    pub use rayon::{current_num_threads, join, prelude::*};

    pub fn pool(threads: usize, _store: Option<&Path>) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("starting a pool")
    }
}
