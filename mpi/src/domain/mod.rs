//! One tensor, spread over the ranks.

mod halo;
mod relocate;

use std::fmt;
use std::hash::Hash;
use std::ops::Range;

use granule::tensor::{View, ViewMut};

pub use self::halo::Halo;
use self::relocate::{narrow, relocate};
use crate::blocks::Link;
use crate::error::ensure;
use crate::ranks::expect_sendable;
use crate::{Blocks, Error, ErrorKind, Payload, Ranks};

/// [`Blocks`] that the ranks have agreed on. See the [crate's example](crate).
///
/// It holds no cells, and serves any number of tensors. Each rank has a *local* tensor of
/// [`local_shape`](Self::local_shape), with any strides: its block, and the halo around it.
#[derive(Clone)]
pub struct Domain {
    ranks: Ranks,
    blocks: Blocks,
    block: Vec<Range<usize>>,
    local_shape: Vec<usize>,
    interior: Vec<Range<usize>>,
}

impl Ranks {
    /// Gives each rank its block. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, unless all gave equal blocks, one for each.
    pub fn decompose(&self, blocks: Blocks) -> Result<Domain, Error> {
        self.agree("decompose", &blocks, 0, self.expect_one_block_each(&blocks).err())?;
        let rank = self.rank();
        Ok(Domain {
            ranks: self.clone(),
            block: blocks.block(rank),
            local_shape: blocks.local_shape(rank),
            interior: blocks.interior(rank),

            blocks,
        })
    }

    pub(crate) fn expect_one_block_each(&self, blocks: &Blocks) -> Result<(), Error> {
        let size = self.size();
        ensure!(
            blocks.ranks() == size,
            InvalidArgument,
            "a grid of {:?} does not fit {size} ranks",
            blocks.grid()
        );
        Ok(())
    }
}

impl Domain {
    /// Every rank's block.
    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    /// The indices of the whole tensor that this rank owns.
    pub fn block(&self) -> &[Range<usize>] {
        &self.block
    }

    /// The shape of this rank's block with its halo.
    pub fn local_shape(&self) -> &[usize] {
        &self.local_shape
    }

    /// A local tensor without its halo.
    ///
    /// # Errors
    ///
    /// If it does not have the local shape.
    pub fn interior<'a, T: Payload + ?Sized>(&self, local: View<'a, T>) -> Result<View<'a, T>, Error> {
        self.expect_local(&local)?;
        narrow(local, &self.interior)
    }

    /// Like [`interior`](Self::interior), for writing.
    pub fn interior_mut<'a, T: Payload + ?Sized>(
        &self,
        local: ViewMut<'a, T>,
    ) -> Result<ViewMut<'a, T>, Error> {
        self.expect_local(&local.view())?;
        Ok(self
            .interior
            .iter()
            .enumerate()
            .try_fold(local, |view, (axis, range)| view.slice(axis, range.clone()))?)
    }

    /// Fills each rank's block from the `whole` tensor of rank `root`. The other ranks' `whole` is not used, and
    /// no halo is written. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, if one has a wrong shape, or another element size or root. Nothing is written then.
    pub fn scatter<T: Payload + ?Sized>(
        &self,
        root: usize,
        whole: Option<View<'_, T>>,
        local: &mut ViewMut<'_, T>,
    ) -> Result<(), Error> {
        let whole = whole.filter(|_| root == self.ranks.rank());
        let (all_blocks, own_block) = self.rooted("scatter", root, whole, local.view())?;
        relocate(&self.ranks, (whole, &all_blocks), (Some(self.interior_mut(local.view_mut())?), &own_block))
    }

    /// The inverse of [`scatter`](Self::scatter), which fails in the same cases. Collective.
    pub fn gather<T: Payload + ?Sized>(
        &self,
        root: usize,
        local: &View<'_, T>,
        whole: Option<ViewMut<'_, T>>,
    ) -> Result<(), Error> {
        let whole = whole.filter(|_| root == self.ranks.rank());
        let (all_blocks, own_block) =
            self.rooted("gather", root, whole.as_ref().map(ViewMut::view), *local)?;
        relocate(&self.ranks, (Some(self.interior(*local)?), &own_block), (whole, &all_blocks))
    }

    /// Copies a tensor from this domain's blocks to those of `target`, whose grid and halo may differ. Only
    /// cells that change their owner are sent, and no halo is written. Collective.
    ///
    /// # Errors
    ///
    /// As [`scatter`](Self::scatter), and unless both domains cut the same shape over the same [`Ranks`].
    pub fn redistribute<T: Payload + ?Sized>(
        &self,
        local: &View<'_, T>,
        target: &Self,
        target_local: &mut ViewMut<'_, T>,
    ) -> Result<(), Error> {
        let check = || {
            let (from, to) = (self.blocks.shape(), target.blocks.shape());
            ensure!(
                self.ranks.is_same(&target.ranks),
                InvalidArgument,
                "the domains belong to different `Ranks`"
            );
            ensure!(from == to, Shape, "a domain of shape {from:?} cannot fill one of shape {to:?}");
            self.expect_local(local)?;
            target.expect_local(&target_local.view())?;
            self.expect_element_size(local, &target_local.view())
        };
        self.agree("redistribute", &target.blocks, local.element_size(), check())?;
        relocate(
            &self.ranks,
            (Some(self.interior(*local)?), &target.blocks.overlaps(&self.block)),
            (Some(target.interior_mut(target_local.view_mut())?), &self.blocks.overlaps(&target.block)),
        )
    }

    /// Agrees on a scatter or gather, and gives the links of the whole tensor and of this rank's block.
    fn rooted<T: Payload + ?Sized>(
        &self,
        operation: &str,
        root: usize,
        whole: Option<View<'_, T>>,
        local: View<'_, T>,
    ) -> Result<(Vec<Link>, Vec<Link>), Error> {
        let (shape, is_root) = (self.blocks.shape(), root == self.ranks.rank());
        let check = || {
            self.ranks.expect_rank(root)?;
            self.expect_local(&local)?;
            ensure!(
                whole.is_some() == is_root,
                InvalidArgument,
                "the root, rank {root}, gave no whole tensor"
            );
            let Some(whole) = whole else { return Ok(()) };
            let given = whole.shape();
            ensure!(given == shape, Shape, "rank {root} gave shape {given:?} for a whole of shape {shape:?}");
            self.expect_element_size(&whole, &local)
        };
        self.agree(operation, root, local.element_size(), check())?;

        let everything: Vec<_> = shape.iter().map(|&len| 0..len).collect();
        let all_blocks = if is_root { self.blocks.overlaps(&everything) } else { Vec::new() };
        let own_block = self.blocks.overlaps(&self.block).into_iter().map(|link| Link { peer: root, ..link });
        Ok((all_blocks, own_block.collect()))
    }

    fn agree(
        &self,
        operation: &str,
        terms: impl Hash,
        size: usize,
        checked: Result<(), Error>,
    ) -> Result<(), Error> {
        let own_error = checked.and_then(|()| expect_sendable(size)).err();
        let sizes = self.ranks.agree(operation, (&self.blocks, terms), size as u64, own_error)?;
        sizes.iter().position(|&size| size != sizes[0]).map_or(Ok(()), |rank| {
            let (first, other) = (sizes[0], sizes[rank]);
            let message =
                format!("rank 0 has {first}-byte elements, but rank {rank} has {other}-byte elements");
            Err(ErrorKind::Shape.because(message))
        })
    }

    fn expect_local<T: Payload + ?Sized>(&self, local: &View<'_, T>) -> Result<(), Error> {
        let (rank, given, needed) = (self.ranks.rank(), local.shape(), self.local_shape());
        ensure!(
            given == needed,
            Shape,
            "rank {rank} gave shape {given:?} for a local tensor of shape {needed:?}"
        );
        Ok(())
    }

    /// Fails if the element sizes differ, as those of two untyped views can.
    fn expect_element_size<T: Payload + ?Sized>(
        &self,
        a: &View<'_, T>,
        b: &View<'_, T>,
    ) -> Result<(), Error> {
        let (rank, a, b) = (self.ranks.rank(), a.element_size(), b.element_size());
        ensure!(a == b, Shape, "rank {rank} gave both {a}-byte elements and {b}-byte elements");
        Ok(())
    }
}

impl fmt::Debug for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Domain")
            .field("ranks", &self.ranks)
            .field("blocks", &self.blocks)
            .finish_non_exhaustive()
    }
}
