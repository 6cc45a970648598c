//! The public view of one entry in a pool's table of costs.

use core::ops::RangeInclusive;
use core::panic::Location;
use core::time::Duration;

use super::key::LoopKey;
use super::key::Origin;
use super::prior::LoopPrior;
use crate::platform::Nanos;

/// What a pool has learned about one loop, at lengths within one power of two.
#[derive(Clone, Copy, Debug)]
pub struct LearnedLoop {
    pub(crate) origin: Origin,
    pub(crate) least_len: usize,
    pub(crate) work: Nanos,
    pub(crate) wide: Nanos,
    pub(crate) halvings: u8,
    pub(crate) threads: usize,
    pub(crate) pool_threads: usize,
}

impl LearnedLoop {
    /// The call that runs the loop, such as its `for_each` or `sum`; for a named site, one such call.
    pub fn location(&self) -> &'static Location<'static> {
        self.origin.location
    }

    /// The name of its [`Site`](super::Site), if it was given one.
    pub fn name(&self) -> Option<&'static str> {
        self.origin.name()
    }

    /// The numbers of items that this entry covers.
    pub fn lengths(&self) -> RangeInclusive<usize> {
        self.least_len..=self.least_len | (self.least_len - 1)
    }

    /// How long `len` items are expected to take on one thread, their inner loops included. The estimate
    /// rises at once and falls gradually, so it errs on the high side.
    pub fn cost(&self, len: usize) -> Duration {
        Duration::from_nanos(crate::chunk::Rate::new(self.least_len, self.work).time_for(len))
    }

    /// How many threads took part in the last call that was timed. 1 means that it ran inline.
    pub fn threads(&self) -> usize {
        self.threads.max(1)
    }
}

impl LoopKey<'static> {
    /// The key by which a later run finds `learned`.
    pub fn of(learned: &LearnedLoop) -> Self {
        learned.origin.lasting_key()
    }
}

impl From<&LearnedLoop> for LoopPrior {
    fn from(learned: &LearnedLoop) -> Self {
        Self {
            digest: LoopKey::of(learned).digest(),
            log2_len: learned.least_len.ilog2() as u8,
            work: learned.work,
            wide: learned.wide,
            halvings: learned.halvings,
            threads: learned.pool_threads as u32,
        }
    }
}
