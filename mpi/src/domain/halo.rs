//! The exchange of halos.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use granule::tensor::{Layout, View, ViewMut};

use super::Domain;
use crate::blocks::Link;
use crate::error::ensure;
use crate::threads::expect_running;
use crate::transfer::{Exchange, message_limit};
use crate::{Error, ErrorKind, Payload};

/// A plan to fill the halos of a [`Domain`]'s local tensors that have one element size.
///
/// The ranks compare their tensors once, in [`Domain::halo`], so an exchange sends nothing but cells. One plan
/// serves any number of tensors, and is fastest while their strides stay the same.
///
/// ```
/// use granule::tensor::{Order, Tensor};
/// # use granule_mpi::{Blocks, Ranks, mpi};
/// # let universe = mpi::initialize().unwrap();
/// # let ranks = Ranks::new(&universe.world())?;
///
/// let domain = ranks.decompose(Blocks::new(&[100], ranks.size())?.with_halo(&[2])?.periodic(&[true])?)?;
/// let mut local = Tensor::<u32>::zeroed(domain.local_shape(), Order::C)?;
/// local.as_mut_slice()[2..].iter_mut().zip(domain.block()[0].clone()).for_each(|(cell, x)| *cell = x as u32);
///
/// let mut halo = domain.halo(&local.view())?;
/// let first = halo.exchange_while(&mut local.view_mut(), |interior| interior[[0]])?;
/// assert_eq!(local.as_slice()[1], (first + 99) % 100);
/// # Ok::<(), granule_mpi::Error>(())
/// ```
pub struct Halo {
    /// The plan for tensors with `layout`. It is dropped first, since its datatypes are MPI's.
    exchange: Exchange,
    layout: Layout,
    element_size: usize,
    /// The axes in the order that cells are sent, slowest first.
    order: Vec<usize>,
    domain: Domain,
}

impl Domain {
    /// Plans the exchange of halos for local tensors like this one. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, if one has a wrong shape or another element size.
    pub fn halo<T: Payload + ?Sized>(&self, local: &View<'_, T>) -> Result<Halo, Error> {
        let (layout, element_size) = (*local.layout(), local.element_size());
        self.agree("halo", (), element_size, self.expect_local(local))?;

        // Cells go in the order of rank 0's memory, which is likely to be every rank's.
        let mut order: Vec<_> = (0..layout.rank()).collect();
        order.sort_by_key(|&axis| Reverse(layout.strides()[axis].unsigned_abs()));
        let digits = order.iter().rev().fold(0, |digits, &axis| digits << 4 | axis as u64);
        let digits = self.ranks.agree("halo", (), digits, None)?[0];
        let order: Vec<_> = (0..layout.rank()).map(|place| (digits >> (4 * place)) as usize % 16).collect();

        let exchange = self.plan_exchange(&layout, element_size, &order);
        Ok(Halo { exchange, layout, element_size, order, domain: self.clone() })
    }

    fn plan_exchange(&self, local: &Layout, element_size: usize, order: &[usize]) -> Exchange {
        let rank = self.ranks.rank();
        let in_order = |layout: Layout| layout.permute(order).expect("each axis is named once");
        let sorted = |within: Layout, links: Vec<Link>| {
            let (mut messages, mut own) = (Vec::new(), Vec::new());
            for link in links {
                let cells = in_order(part(within, &link.cells));
                if link.peer == rank {
                    own.push(cells);
                } else if element_size > 0 {
                    let row = self.row(&link.cells, order) * element_size;
                    let most = message_limit(cells.len() * element_size, row) / element_size;
                    cut(cells, most.max(1), &mut |piece| {
                        messages.push((self.ranks.halo_address(link.peer), piece))
                    });
                }
            }
            (messages, own)
        };
        let (sends, from) = sorted(part(*local, &self.interior), self.blocks.halo_readers(rank));
        let (receives, to) = sorted(*local, self.blocks.halo_sources(rank));
        let copies: Vec<_> = from.into_iter().zip(to).map(Into::into).collect();
        Exchange::new(&sends, &receives, &copies, element_size)
    }

    /// How many of a link's cells follow each other in a dense local tensor. Both ends get the same.
    fn row(&self, cells: &[Range<usize>], order: &[usize]) -> usize {
        let padded = order.iter().rposition(|&axis| self.interior[axis].start > 0);
        order[padded.unwrap_or(0)..].iter().map(|&axis| cells[axis].len()).product()
    }
}

impl Halo {
    /// Fills the halo with the cells that it stands for. Cells beyond the end of an axis that is not periodic
    /// stay as they are, as does all the halo of an empty block. Collective, but a rank waits only for those
    /// that it shares cells with.
    ///
    /// # Errors
    ///
    /// If this rank, or one that it reads from, gave a tensor of another shape or element size than was planned.
    /// That rank's cells are neither read nor written, and all others are exchanged.
    pub fn exchange<T: Payload + ?Sized>(&mut self, local: &mut ViewMut<'_, T>) -> Result<(), Error> {
        self.prepare(&local.view())?;
        // SAFETY: it is prepared, and the tensor is borrowed until this returns.
        unsafe { self.run(local.as_mut_ptr(), || ()) }
    }

    /// Like [`exchange`](Self::exchange), but calls `op` with the [interior](Domain::interior) once the cells
    /// are on their way.
    ///
    /// # Panics
    ///
    /// If `op` does. The exchange is finished first, or else the job is aborted, as in a [scope](crate::Ranks::scope).
    pub fn exchange_while<T: Payload + ?Sized, R>(
        &mut self,
        local: &mut ViewMut<'_, T>,
        op: impl FnOnce(View<'_, T>) -> R,
    ) -> Result<R, Error> {
        self.prepare(&local.view())?;
        let (first, interior) = (local.as_mut_ptr(), self.domain.interior(local.view())?);
        // SAFETY: as in `exchange`. `op` can read only the interior, which is not written.
        unsafe { self.run(first, || op(interior)) }
    }

    fn prepare<T: Payload + ?Sized>(&mut self, local: &View<'_, T>) -> Result<(), Error> {
        expect_running()?;
        if *local.layout() == self.layout && local.element_size() == self.element_size {
            return Ok(());
        }
        if local.shape() != self.layout.shape() || local.element_size() != self.element_size {
            self.exchange.decline(self.domain.ranks.engine())?;
            return Err(ErrorKind::Shape.because(format_args!(
                "rank {} gave shape {:?} of {}-byte elements, but its halo was planned for shape {:?} of {}-byte elements",
                self.domain.ranks.rank(),
                local.shape(),
                local.element_size(),
                self.layout.shape(),
                self.element_size
            )));
        }
        self.exchange = self.domain.plan_exchange(local.layout(), self.element_size, &self.order);
        self.layout = *local.layout();
        Ok(())
    }

    /// # Safety
    ///
    /// `first` is the address of a mutable view of `Payload` that `prepare` has just accepted. Until this
    /// returns, nothing else writes it or reads its halo.
    unsafe fn run<R>(&mut self, first: *mut u8, op: impl FnOnce() -> R) -> Result<R, Error> {
        let tensor = first.wrapping_sub(self.layout.offset().wrapping_mul(self.element_size));
        // SAFETY: the boxes are parts of the view: those to send within its interior, and those to fill
        // disjoint parts of its halo.
        let (result, declined) = unsafe { self.exchange.run(self.domain.ranks.engine(), tensor, op) }?;
        ensure!(
            declined.is_none(),
            Shape,
            "rank {} did not give a tensor of shape {:?} and {}-byte elements, as its halo was planned for",
            declined.unwrap_or_default(),
            self.domain.blocks.local_shape(declined.unwrap_or_default()),
            self.element_size
        );
        Ok(result)
    }
}

impl fmt::Debug for Halo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Halo")
            .field("domain", &self.domain)
            .field("element_size", &self.element_size)
            .finish_non_exhaustive()
    }
}

fn part(layout: Layout, cells: &[Range<usize>]) -> Layout {
    let part =
        cells.iter().enumerate().try_fold(layout, |part, (axis, range)| part.slice(axis, range.clone()));
    part.expect("a link lies within the local shape")
}

/// Cuts a box evenly along its slowest axes, into boxes of at most `most` cells. That depends on its shape alone.
fn cut(cells: Layout, most: usize, visit: &mut impl FnMut(Layout)) {
    let Some(axis) = cells.shape().iter().position(|&len| len > 1).filter(|_| cells.len() > most) else {
        return visit(cells);
    };
    let len = cells.shape()[axis];
    let step = len.div_ceil(len.div_ceil((most / (cells.len() / len)).max(1)));
    for start in (0..len).step_by(step) {
        cut(cells.slice(axis, start..len.min(start + step)).expect("it is within the axis"), most, visit);
    }
}
