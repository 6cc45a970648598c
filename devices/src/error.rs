//! What can go wrong.

use std::sync::Arc;
use std::{error, fmt};

use granule_core::tensor;

/// Why a call, a task or a transfer failed. Its text names the cause, with the compiler's log if there is one.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    text: String,
    /// What an implementation in C has returned, if that is the cause.
    code: Option<i32>,
}

/// The kinds of [`Error`]. A task that fails for another's sake has that one's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such driver or device, or none that can run the kernel.
    NoDevice,
    /// A node's memory, or its cap, is too small.
    OutOfMemory,
    /// A kernel's source did not compile.
    Compile,
    /// A CPU implementation returned an error or panicked.
    Kernel,
    /// A driver or the system refused a call.
    Driver,
    /// The data is acquired or partitioned, is read-only, was never written, or is named twice; or the scope was
    /// called from work that one of its own calls ran while waiting.
    Access,
    /// A shape, a layout or a grid does not fit.
    Layout,
    /// A device has stopped working for good, as a GPU does once a kernel has faulted. The text lists the data that
    /// was only there.
    DeviceLost,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, text: impl fmt::Display) -> Self {
        Self::with_code(kind, text, None)
    }

    pub(crate) fn with_code(kind: ErrorKind, text: impl fmt::Display, code: Option<i32>) -> Self {
        Self(Arc::new(Details { kind, text: text.to_string(), code }))
    }

    pub(crate) fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// The same failure, as the cause of `what`.
    pub(crate) fn during(&self, what: impl fmt::Display) -> Self {
        Self::with_code(self.kind(), format_args!("{what}: {self}"), self.code())
    }

    /// What kind of failure it was.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl From<tensor::Error> for Error {
    fn from(error: tensor::Error) -> Self {
        let is_memory = error.kind() == tensor::ErrorKind::OutOfMemory;
        Self::new(if is_memory { ErrorKind::OutOfMemory } else { ErrorKind::Layout }, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

// Unescaped, so that a compiler's log can be read when `main` returns it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl error::Error for Error {}

#[cfg(test)]
mod tests {
    use granule_core::tensor::{Order, Tensor};

    use super::*;

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn a_tensor_that_finds_no_memory_is_not_a_faulty_layout() {
        let kind = |shape: &[usize]| Error::from(Tensor::<u8>::zeroed(shape, Order::C).unwrap_err()).kind();
        assert_eq!((kind(&[1 << 62]), kind(&[1; 99])), (ErrorKind::OutOfMemory, ErrorKind::Layout));
    }
}
