//! Blocks that suit the ranks' speeds.

use super::{Blocks, cuts};

impl Blocks {
    /// How long the slowest rank takes, given each one's cells per unit of time.
    pub(crate) fn time(&self, speeds: &[f64]) -> f64 {
        let cells = |rank| self.block(rank).iter().map(|range| range.len() as f64).product::<f64>();
        speeds.iter().enumerate().map(|(rank, speed)| cells(rank) / speed).fold(0.0, f64::max)
    }

    /// The same grid, with each axis in turn cut for the slowest rank of each of its slabs.
    pub(crate) fn for_speeds(&self, speeds: &[f64]) -> Self {
        let mut blocks = self.clone();
        for number in 0..self.axes.len() {
            let mut slabs = vec![f64::MAX; self.axes[number].parts()];
            for (rank, speed) in speeds.iter().enumerate() {
                let (mut slab, mut section) = (0, 1.0);
                for (other, (axis, part)) in blocks.coordinates(rank).enumerate() {
                    if other == number { slab = part } else { section *= axis.part(part).len().max(1) as f64 }
                }
                slabs[slab] = slabs[slab].min(speed / section);
            }
            blocks.axes[number].cuts = cuts(self.shape[number], &slabs);
        }
        blocks
    }
}
