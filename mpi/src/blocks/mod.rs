//! Block decompositions, as plain values.

#![forbid(unsafe_code)]

mod cuts;
mod links;
mod shares;

use std::ops::Range;

use granule::tensor::Layout;

pub(crate) use self::cuts::cuts;
pub(crate) use self::links::Link;
use crate::Error;
use crate::error::ensure;

/// The widest halo, far beyond any stencil's reach. There is a limit because a halo can wrap round a short axis,
/// and each turn is a transfer.
const MAX_HALO: usize = 4096;

/// How a tensor is cut into one block for each rank. It needs no MPI; [`Ranks::decompose`](crate::Ranks::decompose)
/// puts it to use.
///
/// The blocks form a grid, which the ranks fill in C order. Where an axis has more parts than indices, some blocks
/// are empty. A rank stores its block with a *halo* of other cells on both sides of each axis.
///
/// ```
/// use granule_mpi::Blocks;
///
/// let blocks = Blocks::on_grid(&[90, 40], &[2, 2])?.with_shares(0, &[2.0, 1.0])?.with_halo(&[1, 1])?;
/// assert_eq!(blocks.block(3), [60..90, 20..40]);
/// assert_eq!(blocks.local_shape(3), [32, 22]);
/// # Ok::<(), granule_mpi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Blocks {
    shape: Vec<usize>,
    axes: Vec<Axis>,
    corners: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Axis {
    /// Where each part starts, and then the axis's length.
    cuts: Vec<usize>,
    halo: usize,
    periodic: bool,
}

impl Axis {
    fn parts(&self) -> usize {
        self.cuts.len() - 1
    }

    fn part(&self, index: usize) -> Range<usize> {
        self.cuts[index]..self.cuts[index + 1]
    }
}

impl Blocks {
    /// Even blocks for `ranks` ranks, on a grid that keeps them near to cubes. There is no halo.
    ///
    /// # Errors
    ///
    /// As [`on_grid`](Self::on_grid).
    pub fn new(shape: &[usize], ranks: usize) -> Result<Self, Error> {
        expect_rank_count(ranks)?;
        ensure!(!shape.is_empty(), InvalidArgument, "a tensor with no axis cannot be cut into blocks");
        let mut grid = vec![1; shape.len()];
        for factor in prime_factors(ranks).into_iter().rev() {
            // Of equal sides the first is cut, since in C order its faces are the densest.
            let longest = (0..shape.len()).rev().max_by_key(|&axis| shape[axis].div_ceil(grid[axis]));
            grid[longest.unwrap_or(0)] *= factor;
        }
        Self::on_grid(shape, &grid)
    }

    /// Even blocks, with each axis cut into as many parts as `grid` says. There is no halo.
    ///
    /// # Errors
    ///
    /// If the shape cannot be a tensor's, or `grid` lacks a positive entry for each axis.
    pub fn on_grid(shape: &[usize], grid: &[usize]) -> Result<Self, Error> {
        Layout::c(shape)?;
        expect_one_each("grid sizes", grid.len(), shape.len())?;
        expect_rank_count(grid.iter().fold(1, |ranks, &parts| parts.saturating_mul(ranks)))?;
        let axis = |(&len, &parts)| Axis { cuts: cuts(len, &vec![1.0; parts]), halo: 0, periodic: false };
        Ok(Self { shape: shape.to_vec(), axes: shape.iter().zip(grid).map(axis).collect(), corners: true })
    }

    /// Gives each axis a halo of this many cells on both sides. It may be wider than a block.
    ///
    /// # Errors
    ///
    /// Unless there is a width of at most 4,096 for each axis.
    pub fn with_halo(mut self, widths: &[usize]) -> Result<Self, Error> {
        expect_one_each("halo widths", widths.len(), self.axes.len())?;
        for (axis, &width) in self.axes.iter_mut().zip(widths) {
            ensure!(width <= MAX_HALO, InvalidArgument, "a halo of {width} is over the limit of {MAX_HALO}");
            axis.halo = width;
        }
        Ok(self)
    }

    /// Says which axes wrap round. On the others, halo cells beyond the tensor's ends are the application's.
    ///
    /// # Errors
    ///
    /// Unless there is an entry for each axis.
    pub fn periodic(mut self, axes: &[bool]) -> Result<Self, Error> {
        expect_one_each("periodic flags", axes.len(), self.axes.len())?;
        self.axes.iter_mut().zip(axes).for_each(|(axis, &periodic)| axis.periodic = periodic);
        Ok(self)
    }

    /// Leaves the halo's edges and corners out of an exchange, for a stencil that reads along axes only.
    pub fn faces_only(self) -> Self {
        Self { corners: false, ..self }
    }

    /// Cuts `axis` in proportion to `weights`. If it has an index for each part, none is left empty.
    ///
    /// # Errors
    ///
    /// Unless the axis exists, and there is a positive, finite weight for each of its parts.
    pub fn with_shares(mut self, axis: usize, weights: &[f64]) -> Result<Self, Error> {
        let ndim = self.axes.len();
        ensure!(axis < ndim, InvalidArgument, "there is no axis {axis} among {ndim} axes");
        let parts = self.axes[axis].parts();
        ensure!(
            weights.len() == parts && weights.iter().all(|weight| *weight > 0.0 && weight.is_finite()),
            InvalidArgument,
            "axis {axis} needs {parts} positive, finite weights, but got {weights:?}"
        );
        self.axes[axis].cuts = cuts(self.shape[axis], weights);
        Ok(self)
    }

    /// The whole tensor's shape.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of parts on each axis.
    pub fn grid(&self) -> Vec<usize> {
        self.axes.iter().map(Axis::parts).collect()
    }

    /// The number of blocks.
    pub fn ranks(&self) -> usize {
        self.axes.iter().map(Axis::parts).product()
    }

    /// The indices of the whole tensor that `rank` owns.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    pub fn block(&self, rank: usize) -> Vec<Range<usize>> {
        self.coordinates(rank).map(|(axis, part)| axis.part(part)).collect()
    }

    /// The shape of a rank's block with its halo. It panics as [`block`](Self::block) does.
    pub fn local_shape(&self, rank: usize) -> Vec<usize> {
        self.coordinates(rank).map(|(axis, part)| axis.part(part).len() + 2 * axis.halo).collect()
    }

    /// Where a rank's block lies within its local tensor.
    pub(crate) fn interior(&self, rank: usize) -> Vec<Range<usize>> {
        self.coordinates(rank).map(|(axis, part)| axis.halo..axis.halo + axis.part(part).len()).collect()
    }

    /// Each axis, with the part of it that `rank` has.
    fn coordinates(&self, rank: usize) -> impl Iterator<Item = (&Axis, usize)> {
        let mut stride = self.ranks();
        assert!(rank < stride, "there is no rank {rank} among {stride} blocks");
        self.axes.iter().map(move |axis| {
            stride /= axis.parts();
            (axis, rank / stride % axis.parts())
        })
    }
}

fn expect_one_each(of: &str, given: usize, ndim: usize) -> Result<(), Error> {
    ensure!(given == ndim, InvalidArgument, "{given} {of} given for {ndim} axes");
    Ok(())
}

fn expect_rank_count(ranks: usize) -> Result<(), Error> {
    let most = mpi::Rank::MAX as usize;
    ensure!((1..=most).contains(&ranks), InvalidArgument, "there must be 1 to {most} blocks, not {ranks}");
    Ok(())
}

/// The prime factors, in ascending order.
fn prime_factors(mut number: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    while number > 1 {
        let factor = (2..=number.isqrt()).find(|&factor| number.is_multiple_of(factor)).unwrap_or(number);
        factors.push(factor);
        number /= factor;
    }
    factors
}
