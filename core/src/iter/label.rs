//! Names for Granule's own loops, which users' model stores hold. Never rename one, nor this module.
//!
//! A saved loop is known by its place in the user's source and by the user's types. Where one call runs several loops,
//! those are alike, so such a loop has one of the types here in the type of its body. A loop whose place is in
//! Granule's source has one of the sites here, because that place moves from release to release.

use crate::pool::Site;
use crate::raw::{CallSite, Options, PoolLocator};

/// A loop whose items are loops.
pub(crate) enum Outer {}
/// One of several loops that feed one consumer: a side of a `chain`, or an item of a `flat_map`.
pub(crate) enum Part {}
/// The second pass of a prefix scan.
#[cfg(feature = "alloc")]
pub(crate) enum Carry {}
/// A histogram's loop that counts in atomic bins.
#[cfg(feature = "alloc")]
pub(crate) enum SharedBins {}
/// A histogram's loop that adds up the threads' own bins.
#[cfg(feature = "alloc")]
pub(crate) enum AddBins {}

/// The loop over the vectors that a `collect` without indices concatenates.
#[cfg(feature = "alloc")]
pub(crate) static CONCATENATE: Site = Site::new("granule: joining collected runs");
/// The loop that moves the items of one of those vectors.
#[cfg(feature = "alloc")]
pub(crate) static MOVE_ITEMS: Site = Site::new("granule: moving a collected run");
/// The C library's tensor copies.
pub static C_COPY: Site = Site::new("granule: copying a tensor for C");
/// The copy of a device's data into a new tensor.
pub static DEVICE_READ: Site = Site::new("granule: copying registered data");
/// Packing data on its way to a device.
pub static DEVICE_PACK: Site = Site::new("granule: packing for a device");
/// Unpacking data on its way from a device.
pub static DEVICE_UNPACK: Site = Site::new("granule: unpacking from a device");
/// The copy of the cells that stay on their MPI rank.
pub static RANK_COPY: Site = Site::new("granule: copying a rank's own cells");
/// Packing an MPI message.
pub static MESSAGE_PACK: Site = Site::new("granule: packing a message");
/// Unpacking an MPI message.
pub static MESSAGE_UNPACK: Site = Site::new("granule: unpacking a message");
/// Packing the cells of a neighbour's halo.
pub static HALO_PACK: Site = Site::new("granule: packing a halo");
/// The copy to a periodic halo from the same rank's block.
pub static HALO_COPY: Site = Site::new("granule: copying a rank's own halo");
/// Unpacking the cells of a halo.
pub static HALO_UNPACK: Site = Site::new("granule: unpacking a halo");

/// A loop on `pool` that is learned and saved as `site`.
#[inline]
#[track_caller]
pub fn named<H: PoolLocator>(pool: H, site: &'static Site) -> CallSite<H> {
    CallSite::here(pool).with(Options { site: Some(site), ..Options::NONE })
}
