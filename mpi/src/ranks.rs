//! A group of ranks, and blocking transfers within it.

#![forbid(unsafe_code)]

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use bytemuck::Pod;
use granule::tensor::{View, ViewMut};
use mpi::traits::Communicator;

use crate::error::ensure;
use crate::host::HostShare;
use crate::threads::Permit;
use crate::transfer::{self, Address, Channel, Engine, MAX_ELEMENT_SIZE, Route};
use crate::{Error, Payload};

/// The ranks of a communicator, as a place to send views. A clone is another handle to the same.
///
/// ```
/// use granule::tensor::{Layout, View, ViewMut};
/// use granule_mpi::{Ranks, mpi};
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let ranks = Ranks::new(&universe.world())?;
/// let mut matrix = [1.0, 2.0, 3.0, 4.0];
/// if ranks.rank() == 0 {
///     let column = View::new(&matrix, Layout::c(&[2, 2])?)?.select(1, 1)?;
///     (1..ranks.size()).try_for_each(|rank| ranks.send(&column, rank, 7))?;
/// } else {
///     let mut row = ViewMut::new(&mut matrix, Layout::c(&[2, 2])?)?.select(0, 0)?;
///     ranks.receive(&mut row, 0, 7)?;
///     assert_eq!(matrix, [2.0, 4.0, 3.0, 4.0]);
/// }
/// # Ok::<(), granule_mpi::Error>(())
/// ```
///
/// It stays on the thread that made it, so a parallel loop's body cannot call MPI through it:
///
/// ```compile_fail,E0277
/// # fn misuse(ranks: granule_mpi::Ranks) {
/// granule::join(|| ranks.rank(), || ());
/// # }
/// ```
#[derive(Clone)]
pub struct Ranks(Rc<Shared>);

struct Shared {
    rank: usize,
    size: usize,
    host_share: HostShare,
    max_tag: mpi::Tag,
    /// Carries the headers of the user's transfers.
    tagged: Channel,
    /// Carries all pieces, and under tag 0 the headers of collective functions.
    internal: Channel,
    halos: Channel,
    engine: Rc<Engine>,
    /// Dropped last, since freeing a channel calls MPI.
    _permit: Permit,
}

impl Ranks {
    /// Works on copies of `communicator`, so that no message can be confused with the application's. Collective.
    ///
    /// Unless Granule's global pool has been used or built, this starts it with [`pool_builder`](crate::pool_builder).
    ///
    /// # Errors
    ///
    /// If MPI is not running, if its thread level does not let this thread call it, or for an
    /// inter-communicator. At the `Serialized` level, only one thread at a time can have `Ranks`.
    pub fn new(communicator: &(impl Communicator + ?Sized)) -> Result<Self, Error> {
        let permit = Permit::new()?;
        let host_share = HostShare::find(communicator, &permit)?;
        // A pool that exists is as the application wants it.
        let _ = host_share.pool_builder().build_global();
        Ok(Self(Rc::new(Shared {
            rank: communicator.rank() as usize,
            size: communicator.size() as usize,
            host_share,
            max_tag: transfer::max_tag(),
            tagged: Channel::copy_of(communicator),
            internal: Channel::copy_of(communicator),
            halos: Channel::copy_of(communicator),
            engine: Engine::of_this_thread(),
            _permit: permit,
        })))
    }

    /// This process's number, as in the communicator.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Sends a view to a [`receive`](Self::receive) with the same tag, whose view may have any strides.
    ///
    /// As with `MPI_Send`, this may wait for that receive, and transfers with one source, destination and tag
    /// keep their order. Two ranks that send to each other should do so in a [`scope`](Self::scope).
    ///
    /// # Errors
    ///
    /// If there is no such rank or tag, or one element is over 1 GiB. Nothing is sent then.
    pub fn send<T: Payload + ?Sized>(
        &self,
        view: &View<'_, T>,
        to: usize,
        tag: mpi::Tag,
    ) -> Result<(), Error> {
        self.scope(|scope| scope.send(*view, to, tag).map(drop))
    }

    /// Fills each index of a view with the element that rank `from` has at that index of the view it sends.
    ///
    /// # Errors
    ///
    /// If there is no such rank or tag; or if the shapes or element sizes differ, when the transfer is used up
    /// and the sender goes on. Nothing is written in either case.
    pub fn receive<T: Payload + ?Sized>(
        &self,
        view: &mut ViewMut<'_, T>,
        from: usize,
        tag: mpi::Tag,
    ) -> Result<(), Error> {
        let view = view.view_mut();
        self.scope(|scope| scope.receive(view, from, tag).map(drop))
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn index_on_host(&self) -> usize {
        self.0.host_share.index
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn expect_rank(&self, rank: usize) -> Result<(), Error> {
        ensure!(rank < self.size(), InvalidArgument, "there is no rank {rank} among {} ranks", self.size());
        Ok(())
    }

    pub(crate) fn route(&self, peer: usize, tag: mpi::Tag) -> Result<Route, Error> {
        self.expect_rank(peer)?;
        let max_tag = self.0.max_tag;
        ensure!((0..=max_tag).contains(&tag), InvalidArgument, "tag {tag} is not between 0 and {max_tag}");
        Ok(Route { header: self.address(&self.0.tagged, peer, tag), ..self.collective_route(peer) })
    }

    pub(crate) fn collective_route(&self, peer: usize) -> Route {
        let address = self.address(&self.0.internal, peer, 0);
        Route { header: address, pieces: address, max_tag: self.0.max_tag }
    }

    pub(crate) fn halo_address(&self, peer: usize) -> Address {
        self.address(&self.0.halos, peer, 0)
    }

    fn address(&self, channel: &Channel, peer: usize, tag: mpi::Tag) -> Address {
        let peer = peer as mpi::Rank;
        channel.address(peer, tag, self.0.host_share.neighbours.binary_search(&peer).is_ok())
    }

    /// Gives every rank the same outcome: an error if any has its `own_error`, or they differ on the `terms` of
    /// `operation`, and otherwise each rank's `value`.
    pub(crate) fn agree(
        &self,
        operation: &str,
        terms: impl Hash,
        value: u64,
        own_error: Option<Error>,
    ) -> Result<Vec<u64>, Error> {
        // This hasher's keys are fixed, so ranks of one build get the same hash.
        let mut hasher = DefaultHasher::new();
        (operation, terms).hash(&mut hasher);
        let entries = self.all_gather([hasher.finish(), value, own_error.is_some().into()])?;
        if let Some(rank) = entries.iter().position(|&[.., has_error]| has_error != 0) {
            let errors = self.all_gather(own_error.map_or([0; Error::ENCODED], |error| error.encode()))?;
            return Err(Error::decode(&errors[rank]));
        }
        let differing = entries.iter().position(|entry| entry[0] != entries[0][0]);
        ensure!(
            differing.is_none(),
            Disagreement,
            "ranks 0 and {} did not both call `{operation}` with the same arguments",
            differing.unwrap_or_default()
        );
        Ok(entries.iter().map(|entry| entry[1]).collect())
    }

    fn all_gather<T: Pod>(&self, own: T) -> Result<Vec<T>, Error> {
        let all = self.engine().all_gather(&self.0.internal, bytemuck::bytes_of(&own))?;
        Ok(all.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }
}

pub(crate) fn expect_sendable(element_size: usize) -> Result<(), Error> {
    ensure!(
        element_size <= MAX_ELEMENT_SIZE,
        InvalidArgument,
        "an element of {element_size} bytes is over the limit of {MAX_ELEMENT_SIZE}"
    );
    Ok(())
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ranks")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
