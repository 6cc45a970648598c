//! Names for Granule's own loops, which users' model stores hold. Never rename one, nor this module.
//!
//! A saved loop is known by its place in the user's source and by the user's types. Where one call runs several loops,
//! those are alike, so such a loop has one of the types here in the type of its body. A loop whose place is in
//! Granule's source has one of the sites here, because that place moves from release to release.

pub use granule_format::sites::*;

use crate::pool::Site;
use crate::raw::{CallSite, Options, PoolLocator};

/// A loop whose items are loops.
pub(crate) enum Outer {}
/// One of several loops that feed one consumer: a side of a `chain`, or an item of a `flat_map`.
pub(crate) enum Part {}
/// The second pass of a prefix scan.
pub(crate) enum Carry {}
/// A histogram's loop that counts in atomic bins.
#[cfg(feature = "alloc")]
pub(crate) enum SharedBins {}
/// A histogram's loop that adds up the threads' own bins.
pub(crate) enum AddBins {}

/// The loop over the vectors that a `collect` without indices concatenates.
#[cfg(feature = "alloc")]
pub(crate) static CONCATENATE: Site = Site::new("granule: joining collected runs");
/// The loop that moves the items of one of those vectors.
#[cfg(feature = "alloc")]
pub(crate) static MOVE_ITEMS: Site = Site::new("granule: moving a collected run");

/// A loop on `pool` that is learned and saved as `site`.
#[inline]
#[track_caller]
pub fn named<H: PoolLocator>(pool: H, site: &'static Site) -> CallSite<H> {
    CallSite::here(pool).with(Options { site: Some(site), ..Options::NONE })
}
