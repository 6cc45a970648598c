//! What the `granule` crate supplies to this one. It may change in any release.

use granule_core::model::Kind;
use granule_core::raw::RawPool;
use granule_store::SharedModel;

/// A thread pool, with the models that it saves. Only `granule::ThreadPool` implements this.
pub trait Threads: Sync {
    /// The pool on which CPU tasks run.
    fn pool(&self) -> RawPool<'_>;

    /// The pool's model of this name.
    fn model(&self, symbol: &str, kind: Kind) -> SharedModel;
}
