//! Shares in proportion to each rank's learned speed.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::time::{Duration, Instant};

use granule::model::{self, Arch, Kind, SharedModel, Work};

use crate::blocks::cuts;
use crate::{Blocks, Error, Ranks};

/// Cells move only to save this part of a step, so that noise in the speeds does not move them to and fro.
const LEAST_GAIN: f64 = 0.05;

/// Learns how fast each rank does one kind of work, and shares the work out to match.
///
/// ```
/// use granule::tensor::{Order, Tensor};
/// use granule_mpi::{Balancer, Blocks, Ranks, mpi};
///
/// # let universe = mpi::initialize().unwrap();
/// # let ranks = Ranks::new(&universe.world())?;
/// let balancer = Balancer::new(&ranks, "decay");
/// let mut domain = ranks.decompose(Blocks::new(&[10_000], ranks.size())?)?;
/// let mut local = Tensor::filled(domain.local_shape(), Order::C, 1.0_f32)?;
/// for step in 0..100 {
///     let cells = local.as_mut_slice();
///     balancer.time(cells.len(), || cells.iter_mut().for_each(|cell| *cell *= 0.99));
///     if step % 20 == 0 && let Some(blocks) = balancer.rebalance(domain.blocks())? {
///         let target = ranks.decompose(blocks)?;
///         let mut moved = Tensor::zeroed(target.local_shape(), Order::C)?;
///         domain.redistribute(&local.view(), &target, &mut moved.view_mut())?;
///         (domain, local) = (target, moved);
///     }
/// }
/// # Ok::<(), granule_mpi::Error>(())
/// ```
///
/// A speed is a performance model's mean time for one item. It is known after ten samples, ignores a rare
/// spike, and follows a clear and lasting change after eight. With a model folder, the next run starts from it.
#[derive(Clone, Debug)]
pub struct Balancer {
    ranks: Ranks,
    model: SharedModel,
    /// The model's description of one item on this rank. It is tagged with the rank, since a host's ranks save to
    /// one file and may be bound to unlike cores.
    item: Work,
}

impl Balancer {
    /// Keeps this rank's speed in the global pool's model called `symbol`.
    pub fn new(ranks: &Ranks, symbol: &str) -> Self {
        Self::with_model(ranks, model::shared(symbol, Kind::History))
    }

    /// Keeps it in a model of another pool's, or of none.
    pub fn with_model(ranks: &Ranks, model: SharedModel) -> Self {
        Self { ranks: ranks.clone(), model, item: Work::sized(1).with_tag(ranks.index_on_host() as u64) }
    }

    /// Calls `op`, and records that it did `items` items. It should not wait for other ranks, or their slowness
    /// counts as this one's.
    pub fn time<R>(&self, items: usize, op: impl FnOnce() -> R) -> R {
        let started = Instant::now();
        let result = op();
        self.record(items, started.elapsed());
        result
    }

    /// Records that `items` items took `time` on this rank, unless either is zero.
    pub fn record(&self, items: usize, time: Duration) {
        // The model refuses what is zero or not finite.
        let _ = self.model.record(arch(), 0, &self.item, time.as_secs_f64() * 1e6 / items as f64);
    }

    /// Each rank's items a second, where known. Collective.
    ///
    /// # Errors
    ///
    /// If another rank called something else.
    pub fn speeds(&self) -> Result<Vec<Option<f64>>, Error> {
        self.compare("speeds", (), None)
    }

    /// Cuts `0..items` into each rank's range. A rank whose speed is unknown counts as an average one, and none
    /// is left without an item if there are enough. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, unless all gave the same number.
    pub fn shares(&self, items: usize) -> Result<Vec<Range<usize>>, Error> {
        let speeds = guess_unknown(&self.compare("shares", items, None)?);
        Ok(cuts(items, &speeds).windows(2).map(|pair| pair[0]..pair[1]).collect())
    }

    /// Blocks on the same grid that suit the ranks' speeds, where an item is a cell; or `None` if they would
    /// save less than 5% of a step. Collective, and all ranks get the same answer.
    ///
    /// Cuts run through the whole tensor, so on a grid of several axes a slow rank's neighbours shrink with it.
    ///
    /// # Errors
    ///
    /// As [`Ranks::decompose`].
    pub fn rebalance(&self, blocks: &Blocks) -> Result<Option<Blocks>, Error> {
        let own_error = self.ranks.expect_one_block_each(blocks).err();
        let speeds = guess_unknown(&self.compare("rebalance", blocks, own_error)?);
        let better = blocks.for_speeds(&speeds);
        Ok((better.time(&speeds) < (1.0 - LEAST_GAIN) * blocks.time(&speeds)).then_some(better))
    }

    fn compare(
        &self,
        operation: &str,
        terms: impl std::hash::Hash,
        own_error: Option<Error>,
    ) -> Result<Vec<Option<f64>>, Error> {
        let speed = self.model.predict(arch(), 0, &self.item).micros().map_or(0.0, |micros| 1e6 / micros);
        let speeds = self.ranks.agree(operation, terms, speed.to_bits(), own_error)?;
        Ok(speeds
            .into_iter()
            .map(|bits| Some(f64::from_bits(bits)).filter(|speed| speed.is_normal()))
            .collect())
    }
}

/// The architecture under which a rank's speed is kept. It differs with the number of threads.
fn arch() -> Arch {
    Arch::cores(granule::current_num_threads())
}

fn guess_unknown(speeds: &[Option<f64>]) -> Vec<f64> {
    let known = speeds.iter().flatten();
    let mean = match known.clone().count() {
        0 => 1.0,
        count => known.sum::<f64>() / count as f64,
    };
    speeds.iter().map(|speed| speed.unwrap_or(mean)).collect()
}
