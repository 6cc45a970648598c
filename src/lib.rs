//! Parallel loops that measure themselves.
//!
//! ```
//! use granule::prelude::*;
//!
//! let x = vec![1.0_f32; 1_000_000];
//! let mut y = vec![2.0_f32; 1_000_000];
//! y.par_iter_mut().zip(x.par_iter()).for_each(|(y, x)| *y += 3.0 * x);
//! assert_eq!(y.par_iter().sum::<f32>(), 5_000_000.0);
//! ```
//!
//! Each loop learns what it costs, and runs inline, on a few threads or on all of them. There is no cutoff to
//! tune. Order is always kept, and a float [`sum`](iter::ParallelIterator::sum) has the same bits on any number of
//! threads, unless a `fold` comes before it.
//!
//! Loops run on the pool that is installed with `ThreadPool::install`, or else on a global one, which
//! starts on first use, by default with one thread for each CPU.
//!
//! | For | See |
//! |---|---|
//! | Loops and sorts | [`iter::ParallelIterator`], [`iter::ParallelIteratorExt`], [`mod@slice`] |
//! | Recursion and tasks | [`join`], `scope`, `spawn`, `broadcast` |
//! | Threads, and what they did | `ThreadPoolBuilder`, `profile` |
//! | Predicting costs, and keeping them between runs | [`model`] |
//! | Strided data, on the host and on devices | [`tensor`], `devices` |
//! | Chips, other systems, flash and allocators | [`embedded`] |
//! | The scheduler's algorithms by themselves | [`queue`], [`chunk`] |
//!
//! # Features
//!
//! - `std` (default): threads. Without it, loops run inline until a pool is given to [`embedded::set_pool`].
//! - `store` (default): saving what was learned, in files. Nothing is saved unless asked for.
//! - `opencl`, `cuda`: tasks on those devices, whose drivers are loaded at run time. `devices` has the host alone.
//! - `ndarray`: conversion between tensor views and `ndarray`'s.
//! - `alloc`: collections as sources and results, stable sorts, scans and `scope`, in the global allocator.
//! - `embedded-storage`: saving what was learned, on a flash driver of that crate's.
//! - `critical-section`: for chips without compare-and-swap.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

/// Makes pipelines parallel iterators. Each is listed: were it any `Pipeline`, the compiler could not rule out
/// that `Vec` is one.
macro_rules! parallel_iterators {
    ($([$($generics:tt)*] $pipeline:ty,)*) => {$(
        impl<$($generics)*> $crate::iter::ParallelIterator for $pipeline
        where
            Self: granule_core::iter::Pipeline,
        {
            type Item = <Self as granule_core::iter::Pipeline>::Yielded;
        }
    )*};
}

/// Implements `IntoParallelIterator`. Each row reads: generics, the value's name and type, the iterator and its
/// item, and what it is made from.
macro_rules! into_parallel {
    ($([$($generics:tt)*] $value:ident: $from:ty => $iter:ty, $item:ty = $source:expr;)*) => {$(
        impl<$($generics)*> $crate::iter::IntoParallelIterator for $from {
            type Iter = $iter;
            type Item = $item;

            #[inline]
            fn into_par_iter(self) -> $iter {
                let $value = self;
                $source.into()
            }
        }
    )*};
}

#[cfg(feature = "std")]
mod builder;
mod current;
#[cfg(feature = "devices")]
pub mod devices;
pub mod embedded;
#[cfg(feature = "std")]
mod global;
pub mod iter;
#[cfg(doctest)]
mod manual;
#[cfg(doctest)]
mod misuse;
pub mod model;
#[cfg(feature = "store")]
mod persistence;
#[cfg(feature = "std")]
pub mod profile;
#[cfg(feature = "store")]
#[doc(hidden)]
pub mod raw;
pub mod slice;
mod tasks;
pub mod tensor;
#[cfg(feature = "std")]
mod thread_pool;

pub use granule_core::chunk::{self, Schedule};
pub use granule_core::iter::adapt::{CancelToken, Cancelled};
#[cfg(feature = "alloc")]
pub use granule_core::pool::BroadcastContext;
pub use granule_core::pool::{LearnedLoop, Scope, Site};
#[cfg(not(loom))]
pub use granule_core::queue;
#[cfg(feature = "std")]
pub use granule_runtime::{HostJob, ThreadPoolBuildError};

#[cfg(feature = "std")]
pub use self::builder::ThreadPoolBuilder;
pub use self::current::{current_num_threads, current_thread_index, max_num_threads};
#[cfg(feature = "std")]
pub use self::global::forbid_global_pool;
#[cfg(feature = "std")]
pub use self::tasks::{broadcast, spawn};
#[cfg(feature = "alloc")]
pub use self::tasks::{in_place_scope, scope};
pub use self::tasks::{join, scope_in};
#[cfg(feature = "std")]
pub use self::thread_pool::ThreadPool;

/// The traits that give `par_iter` and its kin.
pub mod prelude {
    #[cfg(feature = "alloc")]
    pub use crate::iter::ParallelExtend;
    pub use crate::iter::{
        FromParallelIterator, IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator,
        IntoParallelRefMutIterator, ParallelIterator, ParallelIteratorExt,
    };
    pub use crate::slice::{ParallelSlice, ParallelSliceMut};
}

/// Parallel iterators over arrays.
pub mod array {
    pub use granule_core::iter::source::ArrayIntoIter as IntoIter;
}

/// Parallel iterators over options and results.
pub mod option {
    pub use granule_core::iter::source::OptionIntoIter as IntoIter;
}

/// Parallel iterators over `start..end`.
pub mod range {
    /// A parallel iterator over a half-open range of integers.
    pub type Iter<T> = granule_core::iter::source::RangeIter<T, false>;
}

/// Parallel iterators over `start..=end`.
pub mod range_inclusive {
    /// A parallel iterator over an inclusive range of integers.
    pub type Iter<T> = granule_core::iter::source::RangeIter<T, true>;
}

/// Parallel iterators over vectors.
#[cfg(feature = "alloc")]
pub mod vec {
    pub use granule_core::iter::source::VecIntoIter as IntoIter;
}
