//! A model as a record in firmware's store, after its symbol. `docs/model-format.md` describes the fields.

use super::arch::{Device, RawArch};
use super::estimate::{Estimate, Moments, Streak};
use super::fit::{Coefficients, StarpuFits};
use super::row::RawRow;
use super::series::RawSeries;
use super::work::RawWork;
use super::{Arch, Kind, MAX_PARAMETERS, MAX_TERMS, Model, RawModel, Refused, Row, Storage, Terms, Work};
use crate::store::{Sink, Source};

/// A model with any storage.
pub(crate) trait Encode {
    fn encode(&self, sink: &mut dyn Sink);
}

impl<S: Storage> Encode for Model<S> {
    fn encode(&self, sink: &mut dyn Sink) {
        encode_settings(sink, self.kind(), self.min_samples());
        sink.u32(self.series().len() as u32);
        for series in self.series() {
            encode_arch(sink, series.arch);
            sink.put(&[series.implementation, series.starpu_fits.len() as u8]);
            series.starpu_fits.iter().for_each(|fits| encode_starpu_fits(sink, fits));
            sink.u32(series.rows().len() as u32);
            series.rows().iter().for_each(|row| encode_row(sink, row));
        }
    }
}

/// Reads the start of the record: the kind, and how many samples calibrate a task.
#[inline]
pub(crate) fn decode_settings(source: &mut dyn Source) -> Option<(Kind, u64)> {
    let kind = match source.u8()? {
        0 => Kind::History,
        1 => Kind::Power,
        2 => Kind::PowerPlusConstant,
        3 => {
            let (mut exponents, len) = ([[0; MAX_PARAMETERS]; MAX_TERMS], usize::from(source.u8()?));
            source.take(exponents.get_mut(..len)?.as_flattened_mut())?;
            Kind::Multiple(Terms::new(&exponents.each_ref().map(|term| &term[..])[..len]))
        }
        _ => return None,
    };
    Some((kind, source.u64()?))
}

/// Adds the samples in the rest of the record to `model`. It gives `None` for a record that is damaged.
pub(crate) fn decode_samples<S: Storage>(
    source: &mut dyn Source,
    model: &mut Model<S>,
) -> Option<Result<(), Refused>> {
    for _ in 0..source.u32()? {
        let (arch, [implementation, has_fits]) = (decode_arch(source)?, source.array()?);
        let Ok(series) = model.series_mut(arch, implementation.into()) else {
            return Some(Err(Refused::Full));
        };
        if has_fits != 0 {
            series.set_starpu_fits(decode_starpu_fits(source)?);
        }
        for _ in 0..source.u32()? {
            if let Err(refused) = series.merge_row(&decode_row(source)?) {
                return Some(Err(refused));
            }
        }
    }
    Some(Ok(()))
}

#[inline]
fn encode_settings(sink: &mut dyn Sink, kind: &Kind, min_samples: u64) {
    match kind {
        // A cost function cannot be written, but any rows from before it was set can.
        Kind::History | Kind::Common(_) | Kind::PerArch(_) => sink.put(&[0]),
        Kind::Power => sink.put(&[1]),
        Kind::PowerPlusConstant => sink.put(&[2]),
        Kind::Multiple(terms) => {
            sink.put(&[3, terms.exponents().len() as u8]);
            for term in terms.exponents() {
                sink.put(term);
                sink.put(&[0; MAX_PARAMETERS][term.len()..]);
            }
        }
    }
    sink.u64s(&[min_samples]);
}

#[inline]
fn encode_arch(sink: &mut dyn Sink, arch: Arch) {
    sink.put(&[arch.devices().count() as u8]);
    for Device { kind, id, cores } in arch.devices() {
        sink.put(&[kind as u8]);
        sink.u32((cores << 16 | id) as u32);
    }
}

#[inline]
fn decode_arch(source: &mut dyn Source) -> Option<Arch> {
    let (mut devices, len) = ([Device { kind: 0, id: 0, cores: 0 }; 4], usize::from(source.u8()?));
    for device in devices.get_mut(..len)? {
        let (kind, word) = (source.u8()?.into(), source.u32()? as usize);
        *device = Device { kind, id: word & 0xffff, cores: word >> 16 };
    }
    Arch::from_devices(devices.into_iter().take(len))
}

#[inline]
fn encode_starpu_fits(sink: &mut dyn Sink, fits: &StarpuFits) {
    sink.f64s(&fits.sums);
    sink.u64s(&[fits.samples, fits.sizes[0], fits.sizes[1]]);
    sink.f64s(&fits.power);
    sink.f64s(&fits.power_plus_constant);
    sink.put(&[fits.outdated.into(), fits.coefficients.len() as u8]);
    sink.f64s(&fits.coefficients);
}

#[inline]
fn decode_starpu_fits(source: &mut dyn Source) -> Option<StarpuFits> {
    let (sums, samples, sizes) = (source.f64s()?, source.u64()?, [source.u64()?, source.u64()?]);
    let (power, power_plus_constant, [outdated, len]) = (source.f64s()?, source.f64s()?, source.array()?);
    let mut values = [0.0; MAX_TERMS + 1];
    let values = values.get_mut(..len.into())?;
    source.fill_f64s(values)?;
    let coefficients = Coefficients::new(values)?;
    Some(StarpuFits {
        sums,
        samples,
        sizes,
        power,
        power_plus_constant,
        coefficients,
        outdated: outdated != 0,
    })
}

#[inline]
fn encode_row(sink: &mut dyn Sink, row: &Row) {
    let (key, flops, parameters) = row.work.parts();
    let Estimate { samples, level, streak, spikes, retries: _ } = row.estimate;
    sink.u64s(&[key, row.work.size, samples]);
    sink.f64s(&[flops, level.weight, level.mean, level.variance, spikes]);
    sink.put(&[parameters.len() as u8, streak.left]);
    sink.f64s(parameters);
    if streak.left > 0 {
        sink.f64s(&[streak.bar, streak.moments.weight, streak.moments.mean, streak.moments.variance]);
    }
}

#[inline]
fn decode_row(source: &mut dyn Source) -> Option<Row> {
    let (key, size, samples) = (source.u64()?, source.u64()?, source.u64()?);
    let ([flops, weight, mean, variance, spikes], [len, left]) = (source.f64s()?, source.array()?);
    let mut work = Work::from_parts(key, size, flops, &[]);
    source.fill_f64s(work.parameters.get_mut(..len.into())?)?;
    let mut estimate =
        Estimate { samples, level: Moments { weight, mean, variance }, spikes, ..Estimate::default() };
    if left > 0 {
        let [bar, weight, mean, variance] = source.f64s()?;
        estimate.streak = Streak { left, bar, moments: Moments { weight, mean, variance } };
    }
    let is_sound = estimate.check().is_ok() && work.parameters.iter().all(|value| value.is_finite());
    is_sound.then(|| Row::from_parts(work, estimate))
}
