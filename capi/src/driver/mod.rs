//! Runs the C library's loops on the scheduler. Their bodies take ranges of indices and return codes.
//!
//! A plain loop or a reduction is an ordinary `LoopBody`. An operation of the two-level form is one metered call, whose
//! loops are over its subtasks.

mod accumulators;
#[cfg(not(freestanding))]
mod contention;
mod nesting;
mod operation;
mod ranges;
mod reduce;
mod site;
mod subtasks;
#[cfg(test)]
mod tests;

pub(crate) use self::accumulators::Bytes;
pub(crate) use self::operation::{Operation, Prepared, Version, prepare};
pub(crate) use self::ranges::{Code, for_ranges};
pub(crate) use self::reduce::{OutOfMemory, Reducer, reduce, reduce_reproducibly};
pub(crate) use self::site::SiteState;
pub(crate) use self::subtasks::Schedule;
