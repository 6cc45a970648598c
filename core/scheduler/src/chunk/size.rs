//! Sizes chunks by how long the last one took.

use crate::platform::Nanos;

/// A measured speed, kept as a fraction so that neither cheap nor expensive items lose precision.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    items: usize,
    nanos: Nanos,
}

impl Rate {
    /// `items` took `nanos`. Zeros count as 1.
    pub fn new(items: usize, nanos: Nanos) -> Self {
        Self { items: items.max(1), nanos: nanos.max(1) }
    }

    /// How long `items` would take.
    pub fn time_for(self, items: usize) -> Nanos {
        scale(self.nanos, items as u64, self.items as u64)
    }

    /// How many items would take `nanos`.
    pub fn items_in(self, nanos: Nanos) -> usize {
        scale(self.items as u64, nanos, self.nanos).try_into().unwrap_or(usize::MAX)
    }
}

/// `value * numerator / denominator`, approximate or saturated where the product overflows.
fn scale(value: u64, numerator: u64, denominator: u64) -> u64 {
    match value.checked_mul(numerator) {
        Some(product) => product / denominator,
        None => (value.max(numerator) / denominator).saturating_mul(value.min(numerator)),
    }
}

/// How many items one thread takes at a time.
#[derive(Clone, Copy, Debug)]
pub struct ChunkSize {
    /// Items in a full chunk.
    full: usize,
    /// Items too few to be worth leaving for a thief.
    min: usize,
}

impl ChunkSize {
    /// A chunk grows at most this much at a time, since a few cheap items prove little about the next.
    const GROWTH: usize = 4;

    /// The size while nothing is known of the items.
    pub const ONE_ITEM: Self = Self { full: 1, min: 1 };

    /// Chunks of `target` at `rate`, where a steal costs about `steal_cost`.
    pub fn new(rate: Rate, target: Nanos, steal_cost: Nanos) -> Self {
        Self { full: rate.items_in(target).max(1), min: rate.items_in(steal_cost).max(1) }
    }

    /// Chunks of about `items`, where a steal costs about half of one.
    pub(crate) fn fixed(items: usize) -> Self {
        Self { full: items.max(1), min: (items / 2).max(1) }
    }

    /// Moves to `measured`: down at once, up by steps.
    pub fn towards(self, measured: Self) -> Self {
        let step = |old: usize, new: usize| new.min(old.saturating_mul(Self::GROWTH));
        Self { full: step(self.full, measured.full), min: step(self.min, measured.min) }
    }

    /// The smaller of two sizes.
    pub fn min(self, other: Self) -> Self {
        Self { full: self.full.min(other.full), min: self.min.min(other.min) }
    }

    /// Items in a full chunk.
    pub fn full(self) -> usize {
        self.full
    }

    /// How many of the `claimed` items to run next. A claim is whole blocks, which can be far longer than a chunk
    /// should be, and a loop can only stop between chunks.
    pub fn next_chunk(self, claimed: usize) -> usize {
        if claimed / 2 > self.full { self.full } else { claimed }
    }

    /// How many of a range's `left` items to claim. Half stays for thieves, until that is too little to steal.
    pub fn claim(self, left: usize) -> usize {
        let claim = self.full.min(left.div_ceil(2)).max(self.min);
        if left.saturating_sub(claim) <= self.min / 2 { left } else { claim }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_survive_extreme_counts() {
        assert_eq!(Rate::new(1_000, 250).time_for(4_000), 1_000);
        assert_eq!(Rate::new(1, 1 << 40).time_for(1 << 30), u64::MAX);
        assert_eq!(Rate::new(1 << 30, 1 << 40).time_for(1 << 31), 1 << 41);
        assert_eq!(Rate::new(0, 0).items_in(5), 5);
    }

    #[test]
    fn chunks_shrink_at_once_and_grow_by_steps() {
        let fast = ChunkSize::new(Rate::new(1_000, 1_000), 2_000, 500);
        assert_eq!(ChunkSize::ONE_ITEM.towards(fast).full(), 4);
        assert_eq!(fast.towards(ChunkSize::new(Rate::new(1, 100_000), 2_000, 500)).full(), 1);
    }

    #[test]
    fn a_claim_leaves_half_unless_that_is_not_worth_stealing() {
        let size = ChunkSize::new(Rate::new(1, 1), 2_000, 500);
        assert_eq!(size.claim(100_000), 2_000);
        assert_eq!(size.claim(3_000), 1_500);
        assert_eq!(size.claim(700), 700);
        assert_eq!(ChunkSize::ONE_ITEM.claim(2), 1);
    }
}
