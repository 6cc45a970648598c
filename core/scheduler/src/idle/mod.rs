//! What threads do when they have no work: look for some, spin, park, watch, and wake each other. This layer knows work only
//! as a `Job`.

mod search;
mod steal;
mod threads;
mod wake;
mod watch;

pub(crate) use self::{search::*, steal::*, wake::*, watch::take_queue};
