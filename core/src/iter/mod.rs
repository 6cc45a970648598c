//! Parallel iterators: sources, adapters and consumers. The `granule` crate gives them rayon's spelling, and supplies
//! the [`PoolLocator`] that names the pool. Only what that crate exports is kept from release to release.
//!
//! A *chain* is a source and its adapters, and implements [`Pipeline`]. Driving it wraps the final [`Consumer`] in one
//! *layer* for each adapter, down to the last [`Indexed`] stage, whose items the scheduler then takes by index. A
//! *range* is consecutive indices that one thread folds into one partial result, a *chunk* at a time.
//!
//! Each module imports only from those in later rows:
//!
//! | Module | Holds |
//! |---|---|
//! | [`consume`] | The consumers that end a chain |
//! | [`adapt`] | The adapters |
//! | [`source`] | The sources |
//! | `drive` | The loop bodies that join a source to a consumer |
//! | `layer` | The parts that layers share |
//! | `stage`, `fallible`, `noalias`, [`label`] | The traits, and helpers without dependencies |

#[macro_use]
mod stage;
#[macro_use]
mod layer;

pub mod adapt;
pub mod consume;
mod drive;
mod fallible;
pub mod label;
mod noalias;
pub mod source;

pub(crate) use self::drive::drive_indexed;
pub use self::fallible::Try;
pub(crate) use self::layer::stoppable;
pub(crate) use self::noalias::exclusively;
pub(crate) use self::stage::share_with;
pub use self::stage::{Consumer, Indexed, Pipeline, Sharing};
pub use crate::chunk::Limits;
pub use crate::raw::{CallSite, Flow, Options, PoolLocator};
