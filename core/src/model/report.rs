//! Writes Granule's model format, which `docs/model-format.md` describes. It needs only `core::fmt`, so that
//! firmware and the store write the same text.
//!
//! After its indent, each line starts with `"` or `{"`. The reader of logs relies on that to drop timestamps.

use core::fmt::{self, Display, Formatter};

use super::estimate::{Estimate, Moments};
use super::{Kind, Model, Row, Series, Stated, Storage};
use crate::pool::Pool;
use crate::raw::{BodyKey, KappaPrior, LoopKey, LoopPrior};
use crate::text::Quoted;

#[doc(hidden)]
pub const FORMAT: &str = "granule-model";
#[doc(hidden)]
pub const VERSION: u64 = 1;

#[doc(hidden)]
pub type SavedLoop<'a> = (LoopKey<'a>, LoopPrior);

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
    model: Option<&'a dyn Fields>,
    pool: Option<Pool<'a>>,
    loops: &'a [SavedLoop<'a>],
    kappa: KappaPrior,
}

impl<'a> Report<'a> {
    /// An empty report, of a model or program called `symbol`.
    pub fn new(symbol: &'a str) -> Self {
        Self { symbol, model: None, pool: None, loops: &[], kappa: KappaPrior::default() }
    }

    /// Includes `model`.
    pub fn model<S: Storage>(self, model: &'a Model<S>) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Includes the loops and kappas that `pool` has learned.
    pub fn pool(self, pool: Pool<'a>) -> Self {
        Self { pool: Some(pool), kappa: crate::raw::RawPool::of(&pool).kappa(), ..self }
    }

    #[doc(hidden)]
    pub fn saved(self, loops: &'a [SavedLoop<'a>], kappa: KappaPrior) -> Self {
        Self { loops, kappa, ..self }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{{\"format\": \"{FORMAT}\", \"version\": {VERSION},\n \"symbol\": {}",
            Quoted(self.symbol)
        )?;
        if let Some(model) = self.model {
            f.write_str(",\n \"model\": {")?;
            model.write(f)?;
            f.write_str("}")?;
        }
        if self.pool.is_some() || !self.loops.is_empty() {
            let live = self
                .pool
                .iter()
                .flat_map(Pool::learned)
                .map(|entry| (LoopKey::of(&entry), LoopPrior::from(&entry)));
            f.write_str(",\n \"loops\": ")?;
            write_lines(f, "  ", self.loops.iter().copied().chain(live), write_loop)?;
        }
        if self.kappa != KappaPrior::default() {
            let KappaPrior { awake, wake_latency, wake_cost } = self.kappa;
            write!(f, ",\n \"kappa\": {{\"awake_ns\": {awake}, \"wake_latency_ns\": {wake_latency}, ")?;
            write!(f, "\"wake_cost_ns\": {wake_cost}}}")?;
        }
        f.write_str("}")
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("symbol", &self.symbol).finish_non_exhaustive()
    }
}

/// An array of objects, one to a line.
fn write_lines<T>(
    f: &mut Formatter<'_>,
    indent: &str,
    items: impl Iterator<Item = T>,
    write_fields: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str("[")?;
    for (index, item) in items.enumerate() {
        write!(f, "{}\n{indent}{{", if index == 0 { "" } else { "," })?;
        write_fields(f, item)?;
        f.write_str("}")?;
    }
    f.write_str("]")
}

fn write_loop(f: &mut Formatter<'_>, (key, prior): SavedLoop<'_>) -> fmt::Result {
    match key {
        LoopKey::Name(name) => write!(f, "\"name\": {}", Quoted(name))?,
        LoopKey::Source { file, line, column, body } => {
            write!(
                f,
                "\"file\": {}, \"line\": {line}, \"column\": {column}, \"body\": {}",
                Quoted(file),
                Quoted(BodyKey::new(body))
            )?;
        }
    }
    let LoopPrior { log2_len, work, wide, halvings, threads, .. } = prior;
    write!(f, ", \"log2_len\": {log2_len}, \"work_ns\": {work}, \"wide_ns\": {wide}")?;
    write!(f, ", \"halvings\": {halvings}, \"threads\": {threads}")
}

trait Fields {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result;
}

impl<S: Storage> Fields for Model<S> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // A function cannot be written, but any rows from before it was set can.
        let kind = if self.kind().learns() { self.kind() } else { &Kind::History };
        write!(f, "\"kind\": \"{}\", ", kind.name())?;
        if let Kind::Multiple(terms) = kind {
            f.write_str("\"terms\": ")?;
            write_array(f, terms.exponents(), |f, term| {
                write_array(f, term.iter(), |f, power| power.fmt(f))
            })?;
            f.write_str(", ")?;
        }
        write!(f, "\"min_samples\": {}, \"series\": ", self.min_samples())?;
        write_lines(f, "  ", self.series().iter(), write_series)
    }
}

fn write_series<S: Storage>(f: &mut Formatter<'_>, series: &Series<S>) -> fmt::Result {
    write!(f, "\"arch\": \"{}\", \"implementation\": {}, ", series.arch, series.implementation)?;
    if let Some(stated) = &series.stated {
        write_stated(f, stated)?;
    }
    f.write_str("\"rows\": ")?;
    write_lines(f, "   ", series.rows().iter(), write_row)
}

fn write_stated(f: &mut Formatter<'_>, stated: &Stated) -> fmt::Result {
    let Stated {
        sums,
        samples,
        sizes: [least, greatest],
        power,
        power_plus_constant,
        coefficients,
        outdated,
    } = stated;
    write!(
        f,
        "\"starpu\": {{\"sums\": {}, \"samples\": {samples}, \"sizes\": [{least}, {greatest}], ",
        Reals(sums)
    )?;
    write!(f, "\"power\": {}, \"power_plus_constant\": {}, ", Reals(power), Reals(power_plus_constant))?;
    write!(f, "\"coefficients\": {}, \"outdated\": {outdated}}}, ", Reals(coefficients))
}

fn write_row(f: &mut Formatter<'_>, row: &Row) -> fmt::Result {
    let ((key, flops, parameters), Estimate { samples, level, streak, spikes }) =
        (row.work.parts(), row.estimate);
    write!(f, "\"size\": {}", row.work.size)?;
    if key != 0 {
        write!(f, ", \"key\": \"{key:016x}\"")?;
    }
    if flops != 0.0 {
        write!(f, ", \"flops\": {}", Real(flops))?;
    }
    if !parameters.is_empty() {
        write!(f, ", \"parameters\": {}", Reals(parameters))?;
    }
    write!(
        f,
        ", \"samples\": {samples}, \"mean\": {}, \"variance\": {}",
        Real(level.mean),
        Real(level.variance)
    )?;
    if level.weight != samples as f64 {
        write!(f, ", \"weight\": {}", Real(level.weight))?;
    }
    if spikes != 0.0 {
        write!(f, ", \"spikes\": {}", Real(spikes))?;
    }
    if streak.left != 0 {
        let Moments { weight, mean, variance } = streak.moments;
        write!(f, ", \"streak\": {{\"left\": {}, \"bar\": {}, ", streak.left, Real(streak.bar))?;
        write!(
            f,
            "\"weight\": {}, \"mean\": {}, \"variance\": {}}}",
            Real(weight),
            Real(mean),
            Real(variance)
        )?;
    }
    Ok(())
}

fn write_array<T>(
    f: &mut Formatter<'_>,
    items: impl Iterator<Item = T>,
    write_item: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str("[")?;
    for (index, item) in items.enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write_item(f, item)?;
    }
    f.write_str("]")
}

/// The shortest digits that read back the same. JSON has no others than finite numbers, so those are strings.
struct Real(f64);

impl Display for Real {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_finite() {
            return write!(f, "{:?}", self.0);
        }
        let sign = if self.0.is_sign_negative() { "-" } else { "" };
        write!(f, "\"{sign}{}\"", if self.0.is_nan() { "nan" } else { "inf" })
    }
}

struct Reals<'a>(&'a [f64]);

impl Display for Reals<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_array(f, self.0.iter(), |f, &value| Real(value).fmt(f))
    }
}
