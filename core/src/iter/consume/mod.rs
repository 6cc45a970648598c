//! The ends of chains.

mod bins;
mod collect;
mod fallible;
#[cfg(feature = "alloc")]
mod histogram;
mod in_allocator;
mod reduce;
#[cfg(feature = "alloc")]
mod scan;
#[cfg(feature = "alloc")]
mod segments;
#[cfg(feature = "alloc")]
mod split;

#[cfg(feature = "alloc")]
pub use self::collect::extend_vec;
pub use self::fallible::{Find, FirstFailure, TryForEach, TryReduce};
#[cfg(feature = "alloc")]
pub use self::histogram::histogram;
pub use self::in_allocator::{histogram_in, prefix_scan_in};
pub use self::reduce::{ForEach, Product, Reduce, ReduceWith, Sum};
#[cfg(feature = "alloc")]
pub use self::scan::prefix_scan;
#[cfg(feature = "alloc")]
pub use self::split::{partition, unzip};
