//! What a pool has learned: the cost of each site, and the measurements behind its kappas.

#![forbid(unsafe_code)]

mod calibration;
mod prior;
mod site;
mod snapshot;
mod table;

pub(crate) use self::{calibration::*, table::*};
pub use self::{prior::*, site::*, snapshot::*};
