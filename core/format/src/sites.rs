//! The sites of the loops in Granule's C library, devices and MPI library. Users' stores hold these names, so never
//! change one.

use granule_scheduler::Site;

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
