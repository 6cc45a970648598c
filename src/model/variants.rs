//! Running the fastest of several implementations.

use granule_store::raw::RawSharedModel;

use super::{Arch, MAX_IMPLEMENTATIONS, SharedModel, Work};

/// Picks among implementations of one operation by size, as [`Model::choose`](super::Model::choose) does.
/// Sizes within about a tenth of each other share their measurements, so they need not repeat exactly.
///
/// ```
/// use granule::model::{self, Kind, Variants};
///
/// let sorts = Variants::new(model::shared("sorts", Kind::History), 2);
/// let mut keys = vec![3, 1, 2];
/// sorts.run(keys.len(), |variant| match variant {
///     0 => keys.sort(),
///     _ => keys.sort_unstable(),
/// });
/// assert_eq!(keys, [1, 2, 3]);
/// ```
#[derive(Clone, Debug)]
pub struct Variants {
    model: SharedModel,
    count: usize,
}

impl Variants {
    /// Chooses among the implementations `0..count`, and keeps their times in `model`.
    ///
    /// # Panics
    ///
    /// If `count` is not from 1 to [`MAX_IMPLEMENTATIONS`].
    pub fn new(model: SharedModel, count: usize) -> Self {
        assert!((1..=MAX_IMPLEMENTATIONS).contains(&count), "there are 1 to 256 variants");
        Self { model, count }
    }

    /// Calls `op` with the number of the implementation to use, and times it.
    pub fn run<R>(&self, size: usize, op: impl FnOnce(usize) -> R) -> R {
        let work = class_of(size);
        let variant = self.model.choose(Arch::CPU, self.count, &work);
        // As if the task had been of its class's size.
        let scale = work.size().max(1) as f64 / size.max(1) as f64;
        self.model.time_scaled(Arch::CPU, variant, &work, scale, || op(variant))
    }

    /// The implementation that is expected to be fastest at `size`, or 0 if nothing is known. While the model is
    /// frozen, [`run`](Self::run) always uses this one.
    #[inline]
    pub fn choice(&self, size: usize) -> usize {
        self.model.fastest(Arch::CPU, self.count, &class_of(size)).unwrap_or(0)
    }

    /// The model, to freeze or query.
    pub fn model(&self) -> &SharedModel {
        &self.model
    }
}

/// Rounds to three significant bits, which gives four classes to an octave.
#[inline]
fn class_of(size: usize) -> Work {
    let size = size as u64;
    let step = 1 << (size | 4).ilog2() >> 2;
    Work::sized(size.saturating_add(step / 2) / step * step)
}
