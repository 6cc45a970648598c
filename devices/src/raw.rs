//! What the `granule` crate supplies to this one, and what the C library needs of it. It may change in any release.

use granule_core::model::Kind;
use granule_core::raw::RawPool;
use granule_store::SharedModel;

pub use crate::engine::Mode;
pub use crate::handle::RawHandle;
pub use crate::kernel::RawKernel;
pub use crate::node::{Native, Region};
pub use crate::open::{OpenScope, UserTensor};
pub use crate::request::Request;
use crate::{Error, ErrorKind, Node};

/// The node with this index, which a runtime may or may not have.
pub fn node(index: usize) -> Node {
    Node(index)
}

/// A failure that comes from a kernel's functions in C, and whose status there is `code`.
pub fn kernel_error(text: impl std::fmt::Display, code: i32) -> Error {
    Error::with_code(ErrorKind::Kernel, text, Some(code))
}

/// The code of the [`kernel_error`] that caused this error, if one did.
pub fn code_of(error: &Error) -> Option<i32> {
    error.code()
}

/// A thread pool, with the models that it saves. Only `granule::ThreadPool` implements this.
pub trait Threads: Sync {
    /// The pool on which CPU tasks run.
    fn pool(&self) -> RawPool<'_>;

    /// The pool's model of this name.
    fn model(&self, symbol: &str, kind: Kind) -> SharedModel;
}
