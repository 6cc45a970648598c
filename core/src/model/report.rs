//! Writes Granule's model format, which `docs/model-format.md` describes. It needs only `core::fmt`, so that
//! firmware and the store write the same text.
//!
//! After its indent, each line starts with `"` or `{"`. The reader of logs relies on that to drop timestamps.

use core::fmt::{self, Display, Formatter};

use granule_format::{loops_json, write_file};

use super::estimate::{Estimate, Streak};
use super::fit::StarpuFits;
use super::kind::kind_name;
use super::labels::unit_name;
use super::work::RawWork;
use super::{Kind, Model, Row, Series, Storage, Unit};
use crate::pool::Pool;
use crate::raw::{KappaPrior, LoopKey, LoopPrior, RawPool};
use crate::text::json::Style::Spaced;
use crate::text::json::{Quoted, Writer};

/// What a program has learned, as the text of a model file. It allocates nothing, so firmware can print it, and
/// `granule model show` finds it among the other lines of a log.
///
/// ```
/// # use granule_core as granule;
/// use granule::model::{Arch, InlineModel, Kind, Report, Work};
///
/// let mut fft = InlineModel::<1, 4>::new(Kind::History);
/// fft.record(Arch::CPU, 0, &Work::sized(1024), 85.0)?;
/// println!("{}", Report::new("fft").model(&fft));
/// # Ok::<(), granule::model::Refused>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "a report does nothing until it is formatted"]
pub struct Report<'a> {
    symbol: &'a str,
    /// Behind a pointer, so that a report of loops alone links no code for floats.
    model: Option<&'a dyn ModelFields>,
    pool: Option<Pool<'a>>,
    kappa: KappaPrior,
}

impl<'a> Report<'a> {
    /// An empty report, of a model or program called `symbol`.
    pub fn new(symbol: &'a str) -> Self {
        Self { symbol, model: None, pool: None, kappa: KappaPrior::default() }
    }

    /// Includes `model`.
    pub fn model<S: Storage>(self, model: &'a Model<S>) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Includes the loops and kappas that `pool` has learned.
    pub fn pool(self, pool: Pool<'a>) -> Self {
        Self { pool: Some(pool), kappa: RawPool::of(&pool).kappa(), ..self }
    }
}

impl Display for Report<'_> {
    #[inline]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = self.model.map(|model| Spaced.object(|object| model.write_fields(object)));
        let loops = self.pool.as_ref().map(|pool| {
            loops_json(|| {
                pool.learned().map(|entry| (LoopKey::of(&entry), LoopPrior::of(&entry, crate::raw::digest)))
            })
        });
        let (model, loops) = (model.as_ref().map(as_dyn), loops.as_ref().map(as_dyn));
        write_file(f, self.model.map_or(1, ModelFields::version), self.symbol, model, loops, self.kappa)
    }
}

impl fmt::Debug for Report<'_> {
    #[inline]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("symbol", &self.symbol).finish_non_exhaustive()
    }
}

fn as_dyn(value: &impl Display) -> &dyn Display {
    value
}

/// The JSON text of the field `model`.
pub fn model_json<S: Storage>(model: &Model<S>) -> impl Display {
    Spaced.object(|object| model.write_fields(object))
}

/// Like [`model_json`], with other rows: `rows` passes the text of each row of a series to the function that it is given.
pub fn model_json_with<S: Storage>(
    model: &Model<S>,
    rows: impl Fn(&Series<S>, &mut dyn FnMut(&dyn Display)),
) -> impl Display {
    Spaced.object(move |object| write_model(object, model, &rows))
}

/// The JSON text of a row.
#[inline]
pub fn row_json(row: &Row) -> impl Display {
    Spaced.object(|object| write_row(object, row))
}

/// The earliest version of the format that can hold `model`. Writing that one lets earlier releases share a store.
pub fn model_version<S: Storage>(model: &Model<S>) -> u64 {
    let is_new = |series: &Series<S>| {
        !series.name.is_empty() || series.rows.iter().any(|row| row.estimate.retries != 0)
    };
    if model.series().iter().any(is_new) || model.unit != Unit::Microseconds || !model.size_unit.is_empty() {
        2
    } else {
        1
    }
}

/// A model with any storage.
trait ModelFields {
    fn version(&self) -> u64;
    fn write_fields(&self, object: &mut Writer<'_>);
}

impl<S: Storage> ModelFields for Model<S> {
    fn version(&self) -> u64 {
        model_version(self)
    }

    fn write_fields(&self, object: &mut Writer<'_>) {
        write_model(object, self, &|series, write| {
            series.rows().iter().for_each(|row| write(&row_json(row)))
        });
    }
}

fn write_model<S: Storage>(
    object: &mut Writer<'_>,
    model: &Model<S>,
    rows: &impl Fn(&Series<S>, &mut dyn FnMut(&dyn Display)),
) {
    // A cost function cannot be written, but any rows from before it was set can.
    let kind = if model.kind().learns() { model.kind() } else { &Kind::History };
    object.field("kind", &Quoted(kind_name(kind)));
    if let Kind::Multiple(terms) = kind {
        let terms = Spaced.array(|array| terms.exponents().for_each(|term| array.item(&integers(term))));
        object.field("terms", &terms);
    }
    if model.unit != Unit::Microseconds {
        object.field("unit", &Quoted(unit_name(model.unit)));
    }
    if let Some(unit) = model.size_unit() {
        object.field("size_unit", &Quoted(unit));
    }
    object.field("min_samples", &model.min_samples());
    let series = Spaced.array(|array| {
        for series in model.series() {
            array.new_line("  ").item(&Spaced.object(|object| write_series(object, series, rows)));
        }
    });
    object.field("series", &series);
}

fn write_series<S: Storage>(
    object: &mut Writer<'_>,
    series: &Series<S>,
    rows: &impl Fn(&Series<S>, &mut dyn FnMut(&dyn Display)),
) {
    object.field("arch", &Quoted(series.arch));
    object.field("implementation", &series.implementation);
    if let Some(name) = series.name() {
        object.field("name", &Quoted(name));
    }
    if let Some(fits) = series.starpu_fits.first() {
        object.field("starpu", &Spaced.object(|object| write_starpu_fits(object, fits)));
    }
    let rows = Spaced.array(|array| rows(series, &mut |row| array.new_line("   ").item(row)));
    object.field("rows", &rows);
}

#[inline]
fn write_starpu_fits(object: &mut Writer<'_>, fits: &StarpuFits) {
    object.field("sums", &reals(&fits.sums));
    object.field("samples", &fits.samples);
    object.field("sizes", &integers(&fits.sizes));
    object.field("power", &reals(&fits.power));
    object.field("power_plus_constant", &reals(&fits.power_plus_constant));
    object.field("coefficients", &reals(&fits.coefficients));
    object.field("outdated", &fits.outdated);
}

#[inline]
fn write_row(object: &mut Writer<'_>, row: &Row) {
    let (key, flops, parameters) = row.work.parts();
    let Estimate { samples, level, streak, spikes, retries } = row.estimate;
    object.field("size", &row.work.size);
    if key != 0 {
        object.field("key", &format_args!("\"{key:016x}\""));
    }
    if flops != 0.0 {
        object.field("flops", &Real(flops));
    }
    if !parameters.is_empty() {
        object.field("parameters", &reals(parameters));
    }
    object.field("samples", &samples);
    object.field("mean", &Real(level.mean));
    object.field("variance", &Real(level.variance));
    if level.weight != samples as f64 {
        object.field("weight", &Real(level.weight));
    }
    if spikes != 0.0 {
        object.field("spikes", &Real(spikes));
    }
    if retries != 0 {
        object.field("retries", &retries);
    }
    if streak.left != 0 {
        object.field("streak", &Spaced.object(|object| write_streak(object, &streak)));
    }
}

#[inline]
fn write_streak(object: &mut Writer<'_>, streak: &Streak) {
    object.field("left", &streak.left);
    object.field("bar", &Real(streak.bar));
    object.field("weight", &Real(streak.moments.weight));
    object.field("mean", &Real(streak.moments.mean));
    object.field("variance", &Real(streak.moments.variance));
}

fn integers(values: &[impl Display]) -> impl Display {
    Spaced.array(|array| values.iter().for_each(|value| array.item(value)))
}

fn reals(values: &[f64]) -> impl Display {
    Spaced.array(|array| values.iter().for_each(|&value| array.item(&Real(value))))
}

/// A float with the fewest digits that read back the same. JSON has only finite numbers, so any other is a string.
struct Real(f64);

impl Display for Real {
    #[inline]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_finite() {
            return write!(f, "{:?}", self.0);
        }
        let sign = if self.0.is_sign_negative() { "-" } else { "" };
        write!(f, "\"{sign}{}\"", if self.0.is_nan() { "nan" } else { "inf" })
    }
}
