//! Every decision about speed, as pure functions of measurements; `chunk` has the arithmetic for some. Nothing here can
//! affect a result.
//!
//! A call is shared only if its predicted work exceeds a measured threshold, as in oracle-guided scheduling (Acar,
//! Charguéraud and Rainey, 2011) and Futhark's multicore scheduler, which both call that threshold *kappa*.
//!
//! Times are multiples of the platform's *hand-off*, 2 µs by default, so that they suit a microcontroller too. The
//! figures in brackets are for that default.

#![forbid(unsafe_code)]
#![allow(
    dead_code,
    unused_imports,
    reason = "both policies are compiled, so both are checked, but one is used"
)]

mod call;
mod cost;
mod full;
mod idle;
mod if_watches;
mod outside;
mod push;
mod small;
mod surprise;
mod tuner;
mod watch;

pub use self::call::{Kind, UNKNOWN_WORK};
pub(crate) use self::{
    call::*, cost::*, idle::*, if_watches::IfWatches, outside::*, push::*, surprise::*, tuner::Tuner,
    watch::*,
};

// The one place where the policy is chosen. It depends on the target alone, so that no crate can change it by switching
// on a feature. The `cfg` flag lets tests and loom run the small policy on a desktop.
core::cfg_select! {
    any(all(target_os = "none", target_pointer_width = "32"), granule_small_policy) => {
        pub(crate) use self::small::*;
    }
    _ => {
        pub(crate) use self::full::*;
    }
}
