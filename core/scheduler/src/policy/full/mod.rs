//! The policy for machines with caches and an operating system. What this module exports is a policy's whole interface,
//! and `small` has the same.

mod chunks;
mod kappa;
mod planner;
mod spin;
mod width;

pub(crate) use self::{chunks::*, kappa::*, planner::*, spin::*, width::*};
