//! Reads the field `model` of a file.

use std::ops::Range;

use granule_core::model::raw::{
    Coefficients, Estimate, RawModel, RawRow, RawSeries, RawWork, StarpuFits, Streak, kind_name, unit_name,
};
use granule_core::model::{
    Arch, HeapModel, Kind, MAX_PARAMETERS, MAX_SERIES, MAX_TERMS, Refused, Row, Terms, Unit, Work,
};
use granule_cost_store::MAX_ROWS;
use granule_cost_store::json::{Outcome, Value, require, unknown_field};
use granule_cost_store::text::excerpt;

/// Takes a file's rows. They may come before the fields that say which series they belong to.
pub(crate) trait RowSink {
    /// Takes a row, and its place in the text.
    fn add(&mut self, row: &Row, place: Range<usize>) -> Result<(), Refused>;

    /// Says which series of `model` the rows since the last call belong to.
    fn end_series(&mut self, model: &mut HeapModel, arch: Arch, implementation: usize)
    -> Result<(), Refused>;
}

/// Keeps rows in a spare series, whose tables are then moved, since copying a large model's rows is slow.
struct Spare(HeapModel);

impl RowSink for Spare {
    #[inline]
    fn add(&mut self, row: &Row, _: Range<usize>) -> Result<(), Refused> {
        self.0.series_mut(Arch::CPU, 0)?.merge_row(row)
    }

    #[inline]
    fn end_series(
        &mut self,
        model: &mut HeapModel,
        arch: Arch,
        implementation: usize,
    ) -> Result<(), Refused> {
        let mut spare = std::mem::replace(&mut self.0, HeapModel::new(Kind::History));
        model.series_mut(arch, implementation)?.take_rows(spare.series_mut(Arch::CPU, 0)?)
    }
}

#[inline]
pub(crate) fn read_model(value: Value<'_, '_>) -> Outcome<HeapModel> {
    read_model_into(value, &mut Spare(HeapModel::new(Kind::History)))
}

/// Reads a model, and leaves it to `sink` what becomes of its rows.
pub(crate) fn read_model_into(value: Value<'_, '_>, sink: &mut impl RowSink) -> Outcome<HeapModel> {
    let (mut model, mut kind, mut terms, mut rows) =
        (HeapModel::new(Kind::History), "".into(), Vec::new(), 0);
    value.record("a model", &["kind", "min_samples", "series"], &mut |name, field| {
        match name {
            "kind" => kind = field.text()?,
            "unit" => model.set_unit(read_unit(field)?),
            "size_unit" => model.set_size_unit(&field.text()?).map_err(|full| full.to_string())?,
            "min_samples" => model.set_min_samples(field.u64()?),
            "series" => {
                field.items(MAX_SERIES, &mut |series| read_series(series, &mut model, sink, &mut rows))?
            }
            "terms" => terms = field.list(MAX_TERMS, |term| term.list(MAX_PARAMETERS, |power| power.u8()))?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    let terms = Terms::new(&terms.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let kinds = [Kind::History, Kind::Power, Kind::PowerPlusConstant, Kind::Multiple(terms)];
    let known = kinds.iter().find(|known| kind_name(known) == kind);
    model.set_kind(*known.ok_or_else(|| format!("unknown kind {}", excerpt(kind.as_bytes())))?);
    model.retry_early();
    Ok(model)
}

#[inline]
fn read_unit(value: Value<'_, '_>) -> Outcome<Unit> {
    let name = value.text()?;
    let known = [Unit::Microseconds, Unit::Joules].into_iter().find(|&unit| unit_name(unit) == name);
    known.ok_or_else(|| format!("unknown unit {}", excerpt(name.as_bytes())))
}

/// Adds a series to `model`, and its number of rows to `all_rows`.
fn read_series(
    value: Value<'_, '_>,
    model: &mut HeapModel,
    sink: &mut impl RowSink,
    all_rows: &mut usize,
) -> Outcome {
    let refused = |refused: Refused| refused.to_string();
    let (mut arch, mut implementation, mut label, mut fits) = ("".into(), 0, None, None);
    value.record("a series", &["arch", "implementation", "rows"], &mut |name, field| {
        match name {
            "arch" => arch = field.text()?,
            "implementation" => implementation = field.u8()?,
            "name" => label = Some(field.text()?),
            "starpu" => fits = Some(read_starpu_fits(field)?),
            "rows" => field.items(MAX_ROWS, &mut |row| {
                *all_rows += 1;
                if *all_rows > MAX_ROWS {
                    return Err(format!("more than the limit of {MAX_ROWS} rows"));
                }
                let (row, place) = row.with_place(read_row)?;
                sink.add(&row, place).map_err(refused)
            })?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    let arch = arch.parse().map_err(|error| format!("{error}, found {}", excerpt(arch.as_bytes())))?;
    if let Some(label) = label {
        model.set_name(arch, implementation.into(), &label).map_err(refused)?;
    }
    let series = model.series_mut(arch, implementation.into()).map_err(refused)?;
    if let Some(fits) = fits {
        series.set_starpu_fits(fits);
    }
    sink.end_series(model, arch, implementation.into()).map_err(refused)
}

#[inline]
fn read_starpu_fits(value: Value<'_, '_>) -> Outcome<StarpuFits> {
    let required = ["sums", "samples", "sizes", "power", "power_plus_constant", "coefficients", "outdated"];
    let mut fits = StarpuFits::NONE;
    let real = |item: Value<'_, '_>| item.real();
    value.record("StarPU's fits", &required, &mut |name, field| {
        match name {
            "sums" => fits.sums = field.array(real)?,
            "samples" => fits.samples = field.u64()?,
            "sizes" => fits.sizes = field.array(|size| size.u64())?,
            "power" => fits.power = field.array(real)?,
            "power_plus_constant" => fits.power_plus_constant = field.array(real)?,
            "coefficients" => {
                let values = field.list(MAX_TERMS + 1, real)?;
                fits.coefficients = Coefficients::new(&values).ok_or("too many coefficients")?;
            }
            "outdated" => fits.outdated = field.boolean()?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    Ok(fits)
}

#[inline]
pub(crate) fn read_row(value: Value<'_, '_>) -> Outcome<Row> {
    let (mut key, mut size, mut flops, mut parameters) = (0, 0, 0.0, Vec::new());
    let (mut estimate, mut weight) = (Estimate::default(), None);
    value.record("a row", &["size", "samples", "mean", "variance"], &mut |name, field| {
        match name {
            "size" => size = field.u64()?,
            "key" => {
                key = u64::from_str_radix(&field.text()?, 16).map_err(|_| "a key must be hexadecimal")?
            }
            "flops" => flops = field.real()?,
            "parameters" => parameters = field.list(MAX_PARAMETERS, |parameter| parameter.number())?,
            "samples" => estimate.samples = field.u64()?,
            "mean" => estimate.level.mean = field.number()?,
            "variance" => estimate.level.variance = field.number()?,
            "weight" => weight = Some(field.number()?),
            "spikes" => estimate.spikes = field.number()?,
            "retries" => estimate.retries = field.u8()?,
            "streak" => estimate.streak = read_streak(field)?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    estimate.level.weight = weight.unwrap_or(estimate.samples as f64);
    estimate.check()?;
    Ok(Row::from_parts(Work::from_parts(key, size, flops, &parameters), estimate))
}

#[inline]
fn read_streak(value: Value<'_, '_>) -> Outcome<Streak> {
    let mut streak = Streak::default();
    value.record("a streak", &["left", "bar", "weight", "mean", "variance"], &mut |name, field| {
        match name {
            "left" => streak.left = field.u8()?,
            "bar" => streak.bar = field.number()?,
            "weight" => streak.moments.weight = field.number()?,
            "mean" => streak.moments.mean = field.number()?,
            "variance" => streak.moments.variance = field.number()?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    require(streak.left > 0, "a streak must have begun, and not ended").map(|()| streak)
}
