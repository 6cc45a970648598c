//! What a pool has learned: the cost of each site, and the measurements behind its kappas.

#![forbid(unsafe_code)]

mod body_key;
mod calibration;
mod key;
mod prior;
mod snapshot;
mod table;

pub use self::body_key::BodyKey;
pub(crate) use self::calibration::SharedCalibration;
pub use self::key::{LoopKey, Origin, Site};
pub(crate) use self::prior::Priors;
pub use self::prior::{KappaPrior, LoopPrior};
pub use self::snapshot::LearnedLoop;
pub(crate) use self::table::{CostEntry, CostTable};
