//! The one way in which loops, joins and the C library's operations are predicted, timed and learned.
//!
//! A call that is known to be tiny takes the [`FastPath`]. Any other gets a [`Meter`]. Both only read the clock and the
//! pool's state, pass that to the policy, and store what it returns.

#![forbid(unsafe_code)]

mod call;
mod fast_path;
mod surprise;
mod timer;

pub use self::call::Meter;
pub use self::fast_path::FastPath;
pub(crate) use self::timer::WorkTimer;
