//! Writes StarPU's format 45, its unversioned one, and the text of its display tool.

use std::fmt::{self, Write};

use granule_core::model::raw::{Device, ExportFits, RawArch, RawWork, StarpuFits};
use granule_core::model::{Arch, Kind, Model, Row, Storage};
use granule_cost_store::{FileError, RawFileError};

/// Debian's builds of StarPU keep this many implementations.
const DISPLAYED_IMPLEMENTATIONS: usize = 4;

/// Appends a line to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => { _ = writeln!($text, $($format)*) };
}

/// A number as C's `%e` prints it: with the formatter's precision, or else all the digits that it needs.
struct Real(f64);

impl fmt::Display for Real {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match f.precision() {
            Some(precision) => format!("{:.precision$e}", self.0),
            None => format!("{:e}", self.0),
        };
        let text = match digits.split_once('e') {
            Some((mantissa, exponent)) => {
                let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
                format!("{mantissa}e{sign}{exponent:0>2}")
            }
            None if self.0.is_nan() => if self.0.is_sign_negative() { "-nan" } else { "nan" }.into(),
            None => digits,
        };
        write!(f, "{text:<0$}", f.width().unwrap_or(0))
    }
}

/// The part of a file for one implementation on one architecture.
struct Block<'a> {
    fits: StarpuFits,
    rows: &'a [Row],
}

/// The blocks of each architecture, in order of first sight. Gaps among the implementations are empty blocks.
fn combinations<S: Storage>(model: &Model<S>) -> Vec<(Arch, Vec<Block<'_>>)> {
    let (mut fitting, mut combinations) = (model.clone(), Vec::<(Arch, Vec<Block<'_>>)>::new());
    for (index, series) in model.series().iter().enumerate() {
        let position =
            combinations.iter().position(|(arch, _)| *arch == series.arch()).unwrap_or_else(|| {
                combinations.push((series.arch(), Vec::new()));
                combinations.len() - 1
            });
        let blocks = &mut combinations[position].1;
        let len = blocks.len().max(series.implementation() + 1);
        blocks.resize_with(len, || Block { fits: StarpuFits::NONE, rows: &[] });
        blocks[series.implementation()] = Block { fits: fitting.fits_to_export(index), rows: series.rows() };
    }
    combinations
}

/// StarPU counts in 32 bits.
fn count(samples: u64) -> u32 {
    samples.try_into().unwrap_or(u32::MAX)
}

#[inline]
fn put_blocks(text: &mut String, blocks: &[Block<'_>], is_45: bool) {
    put!(text, "# implementations\n{}", blocks.len());
    for (implementation, Block { fits, rows }) in blocks.iter().enumerate() {
        put!(text, "# implementation {implementation}: rows\n{}", rows.len());
        let ([x, xx, y, xy], [alpha, beta]) = (fits.sums.map(Real), fits.power.map(Real));
        let ([least, greatest], samples) = (fits.sizes, count(fits.samples));
        put!(text, "# sumlnx sumlnx2 sumlny sumlnxlny alpha beta n minx maxx");
        put!(text, "{x}\t{xx}\t{y}\t{xy}\t{alpha}\t{beta}\t{samples}\t{least}\t{greatest}");
        let [a, b, c] = fits.power_plus_constant.map(Real);
        put!(text, "# a b c\n{a}\t{b}\t{c}");
        if is_45 {
            let values: String =
                fits.coefficients.iter().map(|&value| format!("\t{}", Real(value))).collect();
            put!(
                text,
                "# multiple regression: count, then coefficients\n{}{values}",
                fits.coefficients.len()
            );
        }
        put!(text, "# footprint size {}mean dev sum sum2 n", if is_45 { "flops " } else { "" });
        for row in rows.iter().rev() {
            let (work, mean, dev, samples) =
                (row.work(), row.micros().unwrap_or(0.0), row.spread().unwrap_or(0.0), count(row.samples()));
            let flops = if is_45 { format!("{}\t", Real(work.parts().1)) } else { String::new() };
            let n = f64::from(samples);
            let [mean, dev, sum, sum2] = [mean, dev, n * mean, n * (mean * mean + dev * dev)].map(Real);
            put!(
                text,
                "{:08x}\t{}\t{flops}{mean}\t{dev}\t{sum}\t{sum2}\t{samples}",
                work.footprint(),
                work.size()
            );
        }
        text.push('\n');
    }
}

fn cannot_hold(format: &str, what: impl fmt::Display) -> FileError {
    FileError::unsupported(format!("StarPU's {format} cannot hold {what}"))
}

pub(crate) fn write_45<S: Storage>(model: &Model<S>) -> Result<String, FileError> {
    let (combinations, mut text) = (combinations(model), String::new());
    put!(text, "# A StarPU performance model, written by Granule. Version:\n45\n");
    put!(text, "# combinations\n{}", combinations.len());
    for (arch, blocks) in &combinations {
        put!(text, "# {arch}: devices\n{}", arch.devices().count());
        for Device { kind, id, cores } in arch.devices() {
            if kind > Device::SYCL {
                return Err(cannot_hold("format 45", format_args!("the architecture {arch}")));
            }
            put!(text, "# type\n{kind}\n# number\n{id}\n# cores\n{cores}");
        }
        put_blocks(&mut text, blocks, true);
    }
    Ok(text)
}

pub(crate) fn write_2012<S: Storage>(model: &Model<S>) -> Result<String, FileError> {
    const NAME: &str = "unversioned format";
    const SECTIONS: [usize; 4] = [Device::CPU, Device::CUDA, Device::OPENCL, Device::GORDON];
    if let Kind::Multiple(_) = model.kind() {
        return Err(cannot_hold(NAME, "a multiple regression"));
    }
    let combinations = combinations(model);
    let mut sections: [Vec<&[Block<'_>]>; 4] = Default::default();
    for (arch, blocks) in &combinations {
        let place = match arch.devices().collect::<Vec<_>>()[..] {
            [Device { kind: Device::CPU, id: 0, cores }] => cores.checked_sub(1).map(|slot| (0, slot)),
            [Device { kind, id, cores: 1 }] if kind != Device::CPU => {
                SECTIONS.iter().position(|&section| section == kind).map(|section| (section, id))
            }
            _ => None,
        };
        let (section, slot) =
            place.ok_or_else(|| cannot_hold(NAME, format_args!("the architecture {arch}")))?;
        let slots = &mut sections[section];
        slots.resize(slots.len().max(slot + 1), &[]);
        slots[slot] = blocks;
    }
    let mut text = String::from("# A StarPU performance model, written by Granule.\n");
    for (kind, slots) in SECTIONS.into_iter().zip(sections) {
        put!(text, "# {} slots\n{}", Device { kind, id: 0, cores: 1 }.name(), slots.len());
        slots.into_iter().for_each(|blocks| put_blocks(&mut text, blocks, false));
    }
    Ok(text)
}

pub(crate) fn display<S: Storage>(model: &Model<S>) -> String {
    let mut text = String::new();
    for (number, (arch, blocks)) in combinations(model).iter().enumerate() {
        let name: String = arch.devices().map(|device| format!("{}{}_", device.name(), device.id)).collect();
        for (implementation, Block { fits, rows }) in
            blocks.iter().enumerate().take(DISPLAYED_IMPLEMENTATIONS)
        {
            if fits.samples > 0 || !rows.is_empty() {
                put!(text, "# performance model for {name}impl{implementation} (Comb{number})");
            }
            display_fits(&mut text, fits);
            if !rows.is_empty() {
                put!(text, "# hash\t\tsize\t\tflops\t\tmean (us or J)\tstddev (us or J)\t\tn");
            }
            for row in *rows {
                let (footprint, size, samples) =
                    (row.work().footprint(), row.work().size(), count(row.samples()));
                let [flops, mean, dev] =
                    [row.work().parts().1, row.micros().unwrap_or(0.0), row.spread().unwrap_or(0.0)]
                        .map(Real);
                put!(text, "{footprint:08x}\t{size:<15}\t{flops:15.6}\t{mean:15.6}\t{dev:15.6}\t{samples}");
            }
        }
    }
    text
}

#[inline]
fn display_fits(text: &mut String, fits: &StarpuFits) {
    if fits.samples == 0 {
        return;
    }
    put!(text, "\tRegression : #sample = {}", count(fits.samples));
    let [least, greatest] = fits.sizes.map(u128::from);
    let is_shown = |fit: &[f64]| least < 9 * greatest / 10 && !fit.iter().any(|value| value.is_nan());
    if is_shown(&fits.power) {
        let [alpha, beta] = fits.power.map(Real);
        put!(text, "\tLinear: y = alpha size ^ beta\n\t\talpha = {alpha:.6}\n\t\tbeta = {beta:.6}");
    }
    if is_shown(&fits.power_plus_constant) {
        let [a, b, c] = fits.power_plus_constant.map(Real);
        put!(text, "\tNon-Linear: y = a size ^b + c\n\t\ta = {a:.6}\n\t\tb = {b:.6}\n\t\tc = {c:.6}");
    }
}
