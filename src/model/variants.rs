//! Running the fastest of several implementations.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::Instant;
use std::vec::Vec;

use granule_store::raw::{RawSharedModel, micros_since, try_calibrate};

use super::{Arch, MAX_IMPLEMENTATIONS, Refused, SharedModel, Work};

/// Picks among implementations of one operation by size, as [`Model::choose`](super::Model::choose) does.
/// Sizes within about a tenth of each other share their measurements, so they need not repeat exactly.
///
/// ```
/// use granule::model::{self, Kind, Variants};
///
/// let sorts = Variants::named(model::shared("sorts", Kind::History), &["stable", "unstable"]);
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

    /// Like [`new`](Self::new), with an implementation for each of `names`. Tables and plots show the names.
    ///
    /// # Panics
    ///
    /// If there are not from 1 to [`MAX_IMPLEMENTATIONS`] names.
    pub fn named(model: SharedModel, names: &[impl AsRef<str>]) -> Self {
        let variants = Self::new(model, names.len());
        for (variant, name) in names.iter().enumerate() {
            variants.model.set_name(Arch::CPU, variant, name.as_ref());
        }
        variants
    }

    /// Calls `op` with the number of the implementation to use, and times it.
    pub fn run<R>(&self, size: usize, op: impl FnOnce(usize) -> R) -> R {
        let Ok(result) = self.try_run(size, |variant| Ok::<_, Infallible>(op(variant)));
        result
    }

    /// Measures every implementation at each of `sizes`, as [`SharedModel::calibrate`] does. Before each call of `op`,
    /// `prepare` makes an input of the size. Only `op` is timed.
    ///
    /// ```
    /// use granule::model::{self, Kind, Variants};
    ///
    /// let sorts = Variants::named(model::shared("sorts", Kind::History), &["stable", "unstable"]);
    /// let descending = |len| (0..len).rev().collect::<Vec<_>>();
    /// sorts.calibrate([10, 1_000], descending, |variant, keys| match variant {
    ///     0 => keys.sort(),
    ///     _ => keys.sort_unstable(),
    /// })?;
    /// # Ok::<(), model::Refused>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model has no room.
    ///
    /// # Panics
    ///
    /// On a target that has no clock.
    pub fn calibrate<T, R>(
        &self,
        sizes: impl IntoIterator<Item = usize>,
        mut prepare: impl FnMut(usize) -> T,
        mut op: impl FnMut(usize, &mut T) -> R,
    ) -> Result<(), Refused> {
        self.try_calibrate(sizes, |size| Ok(prepare(size)), |variant, input| Ok(op(variant, input)))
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

/// [`Variants`] with implementations that can fail. A call that fails is not recorded.
pub trait RawVariants {
    /// As [`Variants::run`].
    fn try_run<R, E>(&self, size: usize, op: impl FnOnce(usize) -> Result<R, E>) -> Result<R, E>;

    /// As [`Variants::calibrate`], until the first failure.
    fn try_calibrate<T, R, E: From<Refused>>(
        &self,
        sizes: impl IntoIterator<Item = usize>,
        prepare: impl FnMut(usize) -> Result<T, E>,
        op: impl FnMut(usize, &mut T) -> Result<R, E>,
    ) -> Result<(), E>;
}

impl RawVariants for Variants {
    fn try_run<R, E>(&self, size: usize, op: impl FnOnce(usize) -> Result<R, E>) -> Result<R, E> {
        let work = class_of(size);
        let variant = self.model.choose(Arch::CPU, self.count, &work);
        self.model.time_scaled(Arch::CPU, variant, &work, scale_to_class(size), || op(variant))
    }

    fn try_calibrate<T, R, E: From<Refused>>(
        &self,
        sizes: impl IntoIterator<Item = usize>,
        mut prepare: impl FnMut(usize) -> Result<T, E>,
        mut op: impl FnMut(usize, &mut T) -> Result<R, E>,
    ) -> Result<(), E> {
        let (sizes, tasks): (Vec<_>, Vec<_>) = sizes.into_iter().map(|size| (size, class_of(size))).unzip();
        let work_of = |_, task| &tasks[task];
        try_calibrate(&self.model, Arch::CPU, self.count, tasks.len(), work_of, |variant, task| {
            let mut input = prepare(sizes[task])?;
            let started = Instant::now();
            // Nothing uses the result, so the compiler could otherwise leave the work out.
            let _result = black_box(op(variant, black_box(&mut input))?);
            Ok(micros_since(started) * scale_to_class(sizes[task]))
        })
    }
}

/// Rounds to three significant bits, which gives four classes to an octave.
#[inline]
fn class_of(size: usize) -> Work {
    let size = size as u64;
    let step = 1 << (size | 4).ilog2() >> 2;
    Work::sized(size.saturating_add(step / 2) / step * step)
}

/// The factor that turns a task's time into that of a task of its class's size.
#[inline]
fn scale_to_class(size: usize) -> f64 {
    class_of(size).size().max(1) as f64 / size.max(1) as f64
}
