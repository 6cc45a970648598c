//! Packing and unpacking on a device, for a buffer of the user's whose strides no rectangle fits.

use std::ops::Range;
use std::sync::LazyLock;

use super::code::Code;
use super::grid::Grid;
use super::memory::Region;

/// The kernel, in the part of C that OpenCL and CUDA share.
pub const SCATTER_SOURCE: &str = include_str!("scatter.cl");

/// The size of a group. It is fixed, since some drivers compile a kernel again for each size.
const GROUP: usize = 64;

/// One call of the kernel.
pub(crate) struct Scatter<'a> {
    /// A dense buffer with room for the elements, from its start.
    pub(crate) packed: &'a Region,
    pub(crate) strided: &'a Region,
    /// Which elements of `strided` to move, counted in C order.
    pub(crate) indices: Range<usize>,
    /// Whether the elements go from `strided` to `packed`.
    pub(crate) gathers: bool,
}

impl Scatter<'_> {
    pub(super) fn code() -> &'static Code {
        static CODE: LazyLock<Code> = LazyLock::new(|| Code::new(SCATTER_SOURCE, "granule_scatter"));
        &CODE
    }

    pub(super) fn grid(&self) -> Grid {
        Grid::grouped([self.indices.len()], [GROUP])
    }

    /// The kernel's `granule_range`.
    pub(super) fn value(&self) -> [i64; 5] {
        let Region { memory, element_size, .. } = self.strided;
        let by_words = (element_size | memory.address.addr()).is_multiple_of(4);
        [self.indices.start, self.indices.len(), *element_size, self.gathers.into(), by_words.into()]
            .map(|field| field as i64)
    }
}
