//! The public view of one entry in a pool's table of costs.

use core::ops::RangeInclusive;
use core::panic::Location;
use core::time::Duration;

use super::prior::{Digest, LoopPrior};
use super::site::Origin;

/// What a pool has learned about one loop, at lengths within one power of two.
#[derive(Clone, Copy, Debug)]
pub struct LearnedLoop {
    pub(crate) origin: Origin,
    /// Its digest is not filled in.
    pub(crate) prior: LoopPrior,
    pub(crate) threads: usize,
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
        1 << self.prior.log2_len..=usize::MAX >> (usize::BITS - 1 - u32::from(self.prior.log2_len))
    }

    /// How long `len` items are expected to take on one thread, their inner loops included. The estimate
    /// rises at once and falls gradually, so it errs on the high side.
    pub fn cost(&self, len: usize) -> Duration {
        Duration::from_nanos(crate::chunk::Rate::new(1 << self.prior.log2_len, self.prior.work).time_for(len))
    }

    /// How many threads took part in the last call that was timed, or 1 if the loop has since proved too small to share.
    pub fn threads(&self) -> usize {
        self.threads.max(1)
    }
}

impl From<&LearnedLoop> for Origin {
    fn from(learned: &LearnedLoop) -> Self {
        learned.origin
    }
}

impl LoopPrior {
    /// What a later run needs, to start where `learned` is.
    pub fn of(learned: &LearnedLoop, digest: Digest) -> Self {
        Self { digest: digest(learned.origin), ..learned.prior }
    }
}
