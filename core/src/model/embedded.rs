//! Models, loop costs and kappas as constants, which `granule model embed` writes.
//!
//! ```
//! # use granule_core as granule;
//! use granule::model::embedded::{Table, kappa, model, row, series};
//! use granule::model::{Arch, InlineModel, Kind, Work};
//!
//! // Usually `include!("models.rs");`.
//! const MODELS: Table = Table::new(
//!     &[model("fft", Kind::History, 10, &[series("cpu0", 0, &[], &[], &[row(0, 1024, 0.0, &[], 12, 85.0, 4.0)])])],
//!     &[],
//!     kappa(0, 0, 0),
//! );
//!
//! let mut fft = InlineModel::<1, 4>::new(Kind::History);
//! assert_eq!(MODELS.load("fft", &mut fft), Ok(true));
//! assert_eq!(fft.predict(Arch::CPU, 0, &Work::sized(1024)).micros(), Some(85.0));
//! ```
//!
//! Generated files call the functions of this module, whose arguments are therefore fixed for good.

use super::estimate::Estimate;
use super::fit::{Coefficients, StarpuFits};
use super::row::RawRow;
use super::series::RawSeries;
use super::work::RawWork;
use super::{Kind, Model, RawModel, Refused, Row, Storage, Work};
use crate::pool::Pool;
use crate::raw::RawPool;
#[doc(inline)]
pub use crate::raw::{KappaPrior as SavedKappa, LoopPrior as SavedLoop};

/// What earlier runs learned.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    models: &'static [SavedModel],
    pub(super) loops: &'static [SavedLoop],
    kappa: SavedKappa,
}

impl Table {
    /// The loops are in order of digest, then length.
    pub const fn new(models: &'static [SavedModel], loops: &'static [SavedLoop], kappa: SavedKappa) -> Self {
        Self { models, loops, kappa }
    }

    /// `pool`, with each of the table's loops starting from its saved cost. Use the result everywhere, for
    /// workers too, and call [`set_kappa`](Self::set_kappa) once.
    #[inline]
    #[must_use]
    pub const fn with_loops<'a>(&self, pool: Pool<'a>) -> Pool<'a> {
        RawPool::of(&pool).with_priors(self.loops, crate::raw::digest).into_pool()
    }

    /// Starts `pool` from the saved kappas.
    #[inline]
    pub fn set_kappa(&self, pool: &Pool<'_>) {
        RawPool::of(pool).set_kappa(self.kappa);
    }

    /// The models' symbols.
    pub fn symbols(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.models.iter().map(|model| model.symbol)
    }

    /// Gives `model` the kind and the samples saved under `symbol`. Returns whether there is such a symbol.
    ///
    /// # Errors
    ///
    /// If `model` is too small, with what fitted loaded.
    pub fn load<S: Storage>(&self, symbol: &str, model: &mut Model<S>) -> Result<bool, Refused> {
        let Some(saved) = self.models.iter().find(|model| model.symbol == symbol) else { return Ok(false) };
        model.set_kind(saved.kind);
        model.set_min_samples(saved.min_samples);
        for saved in saved.series {
            let arch = saved.arch.parse().map_err(|_| Refused::Sample)?;
            let series = model.series_mut(arch, saved.implementation)?;
            if let Some(starpu_fits) = saved.starpu_fits() {
                series.set_starpu_fits(starpu_fits);
            }
            for row in saved.rows {
                let work = Work::from_parts(row.key, row.size, row.flops, row.parameters);
                let estimate = Estimate::from_summary(row.samples, row.mean, row.variance);
                series.merge_row(&Row::from_parts(work, estimate))?;
            }
        }
        Ok(true)
    }
}

/// A model in a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct SavedModel {
    symbol: &'static str,
    kind: Kind,
    min_samples: u64,
    series: &'static [SavedSeries],
}

/// One implementation on one architecture, in a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct SavedSeries {
    arch: &'static str,
    implementation: usize,
    curve: &'static [f64],
    coefficients: &'static [f64],
    rows: &'static [SavedRow],
}

impl SavedSeries {
    #[inline]
    fn starpu_fits(&self) -> Option<StarpuFits> {
        let starpu_fits =
            StarpuFits { coefficients: Coefficients::new(self.coefficients)?, ..StarpuFits::NONE };
        if let [a, b, c, least, greatest, samples] = *self.curve {
            let (sizes, samples) = ([least as u64, greatest as u64], samples as u64);
            return Some(StarpuFits { power_plus_constant: [a, b, c], sizes, samples, ..starpu_fits });
        }
        let is_starpus = |row: &SavedRow| {
            let identity = Work::from_parts(row.key, row.size, 0.0, &[]).identity();
            identity == identity.in_starpu() && (row.key != 0 || row.flops != 0.0)
        };
        (!self.coefficients.is_empty() || self.rows.iter().any(is_starpus)).then_some(starpu_fits)
    }
}

/// One task in a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct SavedRow {
    key: u64,
    size: u64,
    flops: f64,
    parameters: &'static [f64],
    samples: u64,
    mean: f64,
    variance: f64,
}

/// A model.
pub const fn model(
    symbol: &'static str,
    kind: Kind,
    min_samples: u64,
    series: &'static [SavedSeries],
) -> SavedModel {
    SavedModel { symbol, kind, min_samples, series }
}

/// A series. `curve` and `coefficients` are empty unless StarPU fitted them; `curve` is then `a`, `b`, `c`, the
/// least and greatest size, and the number of samples.
pub const fn series(
    arch: &'static str,
    implementation: usize,
    curve: &'static [f64],
    coefficients: &'static [f64],
    rows: &'static [SavedRow],
) -> SavedSeries {
    SavedSeries { arch, implementation, curve, coefficients, rows }
}

/// A task, with its mean and variance in microseconds.
pub const fn row(
    key: u64,
    size: u64,
    flops: f64,
    parameters: &'static [f64],
    samples: u64,
    mean: f64,
    variance: f64,
) -> SavedRow {
    SavedRow { key, size, flops, parameters, samples, mean, variance }
}

/// A loop of `2^log2_len` items, with its nanoseconds on one thread and on all useful ones of `threads`.
pub const fn loop_cost(
    digest: u64,
    log2_len: u8,
    work: u64,
    wide: u64,
    halvings: u8,
    threads: u32,
) -> SavedLoop {
    SavedLoop { digest, log2_len, work, wide, halvings, threads }
}

/// The least work worth sharing with threads that are awake, the delay of a wake, and its cost to the waker. They
/// are in nanoseconds, and 0 where unmeasured.
pub const fn kappa(awake: u64, wake_latency: u64, wake_cost: u64) -> SavedKappa {
    SavedKappa { awake, wake_latency, wake_cost }
}
