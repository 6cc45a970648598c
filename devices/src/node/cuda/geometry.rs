//! Cuts a grid into blocks, within the limits that NVIDIA's programming guide lists for every compute capability.

#![forbid(unsafe_code)]

use std::ffi::c_uint;

use crate::node::Grid;
use crate::{Error, ErrorKind};

const MOST_BLOCKS: [usize; 3] = Grid::MOST_GROUPS;
const MOST_THREADS: usize = 1024;
/// Of a block's threads, along the third axis.
const MOST_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) struct Geometry {
    pub(super) blocks: [c_uint; 3],
    /// In each block.
    pub(super) threads: [c_uint; 3],
}

impl Geometry {
    pub(super) fn of(grid: Grid) -> Result<Self, Error> {
        let (size, threads) =
            (grid.size, grid.group_within(MOST_THREADS, [MOST_THREADS, MOST_THREADS, MOST_DEPTH]));
        let blocks = [0, 1, 2].map(|axis| size[axis].div_ceil(threads[axis]));
        let text = if threads.into_iter().fold(1, usize::saturating_mul) > MOST_THREADS
            || threads[2] > MOST_DEPTH
        {
            format!(
                "a group of {threads:?} is beyond CUDA's {MOST_THREADS} members, {MOST_DEPTH} along axis 2"
            )
        } else if let Some(axis) = (0..3).find(|&axis| blocks[axis] > MOST_BLOCKS[axis]) {
            format!(
                "a grid of {size:?} has {} groups of {threads:?} along axis {axis}, where CUDA allows {}",
                blocks[axis], MOST_BLOCKS[axis]
            )
        } else {
            return Ok(Self {
                blocks: blocks.map(|len| len as c_uint),
                threads: threads.map(|len| len as c_uint),
            });
        };
        Err(Error::new(ErrorKind::Layout, text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_open_group_takes_the_shape_that_fits() {
        for (size, blocks, threads) in [
            ([1000, 1, 1], [4, 1, 1], [256, 1, 1]),
            ([3, 5, 1000], [1, 1, 125], [4, 8, 8]),
            ([256, 65_535, 1], [1, 65_535, 1], [256, 1, 1]),
            ([256, 65_536, 1], [2, 32_768, 1], [128, 2, 1]),
            ([256, 200_000, 70_000], [8, 50_000, 35_000], [32, 4, 2]),
            ([9, 256 * 65_535, 1], [9, 65_535, 1], [1, 256, 1]),
            ([9, 1, 64 * 65_535], [3, 1, 65_535], [4, 1, 64]),
        ] {
            assert_eq!(Geometry::of(Grid::new(size)).unwrap(), Geometry { blocks, threads });
        }
    }

    #[test]
    fn what_cannot_fit_is_refused_with_the_limit() {
        for (grid, limit) in [
            (Grid::new([1, 256 * 65_535 + 1]), "axis 1, where CUDA allows 65535"),
            (Grid::new([1, 1, 64 * 65_535 + 1]), "axis 2, where CUDA allows 65535"),
            (Grid::new([usize::MAX; 3]), "where CUDA allows"),
            (Grid::grouped([8, 4 * 65_535 + 1], [8, 4]), "axis 1, where CUDA allows 65535"),
            (Grid::grouped([1 << 31], [1]), "axis 0, where CUDA allows 2147483647"),
            (Grid::grouped([64, 64], [64, 32]), "1024 members"),
            (Grid::grouped([1, 1, 65], [1, 1, 65]), "64 along axis 2"),
        ] {
            let error = Geometry::of(grid).unwrap_err();
            assert!(error.to_string().contains(limit), "{error}");
        }
    }
}
