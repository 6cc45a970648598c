//! What threads do when they have no work: look for some, spin, park, and wake each other. This layer knows work only
//! as a `Job`.

mod search;
mod steal;
mod threads;
mod wake;

pub(crate) use self::{search::*, steal::*, wake::*};
