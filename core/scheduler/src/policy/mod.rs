//! Every decision about speed, as pure functions of measurements. Nothing here can affect a result.
//!
//! A call is shared only if its predicted work exceeds a measured threshold, as in oracle-guided scheduling (Acar,
//! Charguéraud and Rainey, 2011) and Futhark's multicore scheduler, which both call that threshold *kappa*.
//!
//! Times are multiples of the platform's *hand-off*, 2 µs by default, so that they suit a microcontroller too. The
//! figures in brackets are for that default.

#![forbid(unsafe_code)]
#![allow(dead_code, reason = "both policies are compiled, so that both are checked, but only one is used")]

mod call;
mod chunks;
mod cost;
mod full;
mod interface;
mod small;
mod spawn;
mod thresholds;
mod tuner;
mod width;

pub(crate) use self::call::{Availability, Call, History, Measurement, Outcome};
pub use self::call::{Kind, Plan, UNKNOWN_WORK};
pub(crate) use self::chunks::{needs_help, next_chunk_size};
pub(crate) use self::cost::{Cost, TimeBudget, class};
pub(crate) use self::interface::{Policy, Step};
pub(crate) use self::spawn::{SpawnBudget, WAKING_JOBS};
pub(crate) use self::thresholds::Calibration;
pub(crate) use self::tuner::Tuner;
pub(crate) use self::width::grown_width;

// The one place where the policy is chosen. It depends on the target alone, so that no crate can change it by switching
// on a feature. The `cfg` flag lets tests and loom run the small policy on a host.
core::cfg_select! {
    any(all(target_os = "none", target_pointer_width = "32"), granule_small_policy) => {
        pub(crate) use self::small::Small as Selected;
    }
    _ => {
        pub(crate) use self::full::Full as Selected;
    }
}
